"""Writing a file like its source with FFmpeg: the same container, codec and bit rate, with its tags and pictures."""

import heapq
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import av
import numpy as np

from vocevt.arrays import Array
from vocevt.audio.ffmpeg import open_container
from vocevt.audio.files import open_audio
from vocevt.audio.mp3 import encode_mp3
from vocevt.audio.source import Source, is_cover
from vocevt.errors import InputError

_Packet: TypeAlias = "av.Packet[Any]"

_ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}
_SAME_NAME = ("aac", "ac3", "eac3", "mp2", "wmav1", "wmav2", "flac", "alac", "wavpack")
_LOSSLESS = ("flac", "alac", "wavpack")
_MUXERS = {"aac": "adts", "mov": "mp4", "mpeg": "vob"}
_MUXERS_BY_SUFFIX = {
    ("mov", ".mov"): "mov",
    ("mov", ".3gp"): "3gp",
    ("matroska", ".webm"): "webm",
    ("matroska", ".weba"): "webm",
}
_SAMPLE_FORMATS = {"int16": "s16", "int32": "s32", "float32": "flt", "float64": "dbl"}


def can_encode(source: Source) -> bool:
    is_known = source.codec in (*_ENCODERS, *_SAME_NAME) or source.codec.startswith("pcm_")
    return is_known and _muxer(source) in av.formats_available and source.container != "nistsphere"


def _muxer(source: Source) -> str:
    if (source.container, source.codec) == ("mp3", "mp2"):
        return "mp2"
    usual = _MUXERS.get(source.container, source.container)
    return _MUXERS_BY_SUFFIX.get((source.container, source.path.suffix.lower()), usual)


def _muxer_options(source: Source) -> dict[str, str]:
    """Keep an M4A's brand, and the older ID3 tags that some players need."""
    suffix = source.path.suffix.upper()
    if source.container == "mov" and suffix in (".M4A", ".M4B"):
        return {"brand": f"{suffix[1:]} "}
    with source.path.open("rb") as file:
        return {"id3v2_version": "3"} if _muxer(source) == "mp3" and file.read(4) != b"ID3\4" else {}


def write_container(path: Path, source: Source, rate: int, blocks: Iterator[Array]) -> None:
    """Encode blocks of (n_samples, n_channels). Raises OSError if the disk does not take them all.

    Covers are copied, and in a video so are the picture, the subtitles and the other audio tracks.
    """
    failure = None
    with (
        open_audio(source.path, source.track) as (file, parts, _),
        open_container(source.path, file, parts[0]) as original,
    ):
        try:
            with av.open(
                str(path.absolute()), "w", _muxer(source), container_options=_muxer_options(source)
            ) as output:
                _fill(output, original, source, rate, blocks)
        except (av.FFmpegError, ValueError) as error:
            failure = error  # raised out here, where it does not pass for a failure to read
    if isinstance(failure, OSError):
        raise failure
    if failure:
        raise InputError(
            f"{source.path} cannot be written again as {source.codec} ({getattr(failure, 'strerror', failure)}). "
            "Convert it to WAV or FLAC, and cut that."
        )


def _fill(
    output: "av.container.OutputContainer",
    original: "av.container.InputContainer",
    source: Source,
    rate: int,
    blocks: Iterator[Array],
) -> None:
    first, template = next(blocks), original.streams.audio[source.track - 1]
    copies = {}
    for stream in original.streams:
        if stream is template:
            added: av.stream.Stream = (encoder := _add_encoder(output, template, source, rate, first))
        elif _is_copied(stream, source):
            added = copies[stream.index] = output.add_stream_from_template(stream, opaque=True)
        else:
            continue
        added.metadata.update(stream.metadata)
        added.disposition = stream.disposition
    output.metadata.update(source.tags)
    output.set_chapters(list(source.chapters))
    copied = _copy_packets(original, copies)
    if not source.video:
        output.mux([packet for _, packet in zip(copies, copied, strict=False)])  # each cover is one packet
        copied = iter(())
    start_s = (original.start_time or 0) / av.time_base if source.video else 0.0
    encoded = encode(encoder, chain([first], blocks), round(start_s * rate))
    for packet in heapq.merge(encoded, copied, key=_time_s):
        output.mux_one(packet)


def _is_copied(stream: "av.stream.Stream", source: Source) -> bool:
    if source.video:
        return stream.type in ("video", "audio", "subtitle")
    return is_cover(stream) and source.container in ("mp3", "mov", "flac")


def _add_encoder(
    output: "av.container.OutputContainer", template: av.AudioStream, source: Source, rate: int, block: Array
) -> av.AudioStream:
    layout = template.codec_context.layout.name
    if template.codec_context.layout.nb_channels != block.shape[1] or layout.endswith("channels"):
        layout = f"{block.shape[1]}c"
    stream = output.add_stream(_ENCODERS.get(source.codec, source.codec), rate, layout=layout)
    assert isinstance(stream, av.AudioStream)
    context, wanted = stream.codec_context, _SAMPLE_FORMATS[block.dtype.name]
    formats = context.codec.audio_formats or []
    context.format = next((one for one in formats if one.packed.name == wanted), formats[0])
    context.time_base = Fraction(1, rate)
    if source.codec in _LOSSLESS:
        if wanted == "s32":
            context.bits_per_raw_sample = template.codec_context.bits_per_raw_sample or 24
            context.options = {"strict": "experimental"}  # as FFmpeg calls 32-bit FLAC
    elif source.bit_rate and not source.codec.startswith("pcm_"):
        context.bit_rate = source.bit_rate
        if source.codec == "opus":
            context.bit_rate = min(max(source.bit_rate, 6000), 256_000 * block.shape[1])
    return stream


def encode(stream: av.AudioStream, blocks: Iterable[Array], start: int = 0) -> Iterator[_Packet]:
    """Yield the packets of blocks of (n_samples, n_channels), whose first sample has the timestamp `start`."""
    if stream.codec_context.codec.name == "libmp3lame":
        yield from encode_mp3(stream, blocks, start)
        return
    for block in blocks:
        yield from stream.encode(_to_frame(block, stream.codec_context, start))
        start += len(block)
    yield from stream.encode(None)


def _to_frame(block: Array, context: av.AudioCodecContext, pts: int) -> av.AudioFrame:
    name, is_planar = _SAMPLE_FORMATS[block.dtype.name], context.format and context.format.is_planar
    values = np.ascontiguousarray(block.T if is_planar else block.reshape(1, -1))
    frame = av.AudioFrame.from_ndarray(values, f"{name}p" if is_planar else name, context.layout.name)
    frame.sample_rate, frame.pts, frame.time_base = context.sample_rate, pts, Fraction(1, context.sample_rate)
    return frame


def _copy_packets(original: "av.container.InputContainer", copies: dict[int, Any]) -> Iterator[_Packet]:
    for packet in original.demux(*(original.streams[index] for index in copies)) if copies else ():
        if packet.size:
            packet.stream = copies[packet.stream_index]
            yield packet


def _time_s(packet: _Packet) -> float:
    return (packet.dts or packet.pts or 0) * float(packet.time_base or 0)
