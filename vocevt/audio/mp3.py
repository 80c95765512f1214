"""Encoding MP3 packets for FFmpeg to mux.

This takes the LAME of lameenc. At a constant bit rate PyAV's is three times slower, and from 128 kbit/s it fails to
flush its last packets.
"""

import io
import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import av
import lameenc  # type: ignore[import-not-found]
import numpy as np

from vocevt.arrays import Array, Samples
from vocevt.audio.pcm import to_floats
from vocevt.frames import SAMPLE_RATE

_CONSTANT_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 192, 224, 256, 320)
_USUAL_QUALITY, _QUICK_QUALITY = 3, 7
"""The first is LAME's default, and FFmpeg's."""
_PREVIEW_BIT_RATE = 28_000
_AVERAGE_BIT_RATE = 3
"""LAME's number for that mode."""


def preview_mp3(samples: Samples) -> bytes:
    """Make a small file quickly. Its header tells a browser how much padding to skip."""
    content = io.BytesIO()
    with av.open(content, "w", "mp3", container_options={"id3v2_version": "0"}) as output:
        stream = output.add_stream("libmp3lame", SAMPLE_RATE, layout="mono")
        stream.codec_context.bit_rate = _PREVIEW_BIT_RATE
        stream.metadata["encoder"] = "LAME"  # some players trust no other encoder's header
        output.start_encoding()
        output.mux(list(encode_mp3(stream, [samples], 0, _QUICK_QUALITY)))
    return content.getvalue()


def encode_mp3(
    stream: av.AudioStream, blocks: Iterable[Array], start: int, quality: int = _USUAL_QUALITY
) -> Iterator["av.Packet[Any]"]:
    """Yield the packets of the blocks, at the stream's rates. The first and the last say how much is padding."""
    context, n_samples = stream.codec_context, 0
    encoder, parser = _configure(context, quality), av.CodecContext.create("mp3", "r")
    skip = _sample_of_side_data(context)

    def encoded() -> Iterator[bytes | None]:
        nonlocal n_samples
        for block in blocks:
            n_samples += len(block)
            pcm = np.rint(np.clip(to_floats(block) * 32768, -32768, 32767)).astype("<i2")
            if content := bytes(encoder.encode(pcm.tobytes())):  # the parser takes no bytes for the end
                yield content
        yield from (bytes(encoder.flush()), None)

    at, frame_size, time_base = -context.initial_padding, context.frame_size, Fraction(1, context.sample_rate)
    for content in encoded():
        for packet in parser.parse(content):
            packet.stream, packet.time_base, packet.duration = stream, time_base, frame_size
            packet.pts = packet.dts = start + at
            n_before, at = context.initial_padding if at == -context.initial_padding else 0, at + frame_size
            is_last = at >= n_samples  # LAME lags behind its input, so this happens only after the flush
            if n_before or is_last:
                skip.update(struct.pack("<IIxx", n_before, max(0, at - n_samples)))
                packet.set_sidedata(skip)
            yield packet
            if is_last:
                return


def _configure(context: av.AudioCodecContext, quality: int) -> Any:
    encoder, kbps = lameenc.Encoder(), (context.bit_rate or 128_000) / 1000
    encoder.silence()
    encoder.set_channels(context.layout.nb_channels)
    encoder.set_in_sample_rate(context.sample_rate)
    encoder.set_out_sample_rate(context.sample_rate)
    encoder.set_quality(quality)
    if kbps in _CONSTANT_KBPS:
        encoder.set_bit_rate(round(kbps))
    else:
        encoder.set_vbr(_AVERAGE_BIT_RATE)
        encoder.set_vbr_mean_bitrate_kbps(round(kbps))
    return encoder


def _sample_of_side_data(context: av.AudioCodecContext) -> "av.packet.PacketSideData":
    """Get side data of the kind that marks padding, which PyAV cannot make, from a packet of the idle encoder."""
    frame = av.AudioFrame.from_ndarray(
        np.zeros((context.layout.nb_channels, 1), np.float32), "fltp", context.layout.name
    )
    frame.sample_rate = context.sample_rate
    first, *_ = *context.encode(frame), *context.encode(None)
    return first.get_sidedata("skip_samples")
