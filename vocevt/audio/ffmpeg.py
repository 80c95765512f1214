"""MP3, M4A, MP4, WebM and their like, through FFmpeg."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, cast

import av
import av.filter
import numpy as np

from vocevt.audio.pcm import Block, block_length, to_floats
from vocevt.errors import InputError
from vocevt.runtime.progress import log

# Containers that hold the audio itself. Playlists and the like, which name other files or URLs, are left out.
_CONTAINERS = "mp3,mov,matroska,ogg,aac,wav,w64,aiff,caf,flac,nistsphere,asf,avi,amr,mpeg,mpegts"
_SLACK_S = 0.1
"""A header's length may include an encoder's delay and padding."""


def decode_container(path: Path, file: BinaryIO) -> Iterator[tuple[int, Block]]:
    """Decode the first audio track into blocks, each with its sample rate."""
    if not file.seek(0, os.SEEK_END):
        raise InputError(f"{path} is empty.")
    try:
        with _open(file) as container:
            if not container.streams.audio:
                raise InputError(f"{path} has no audio track.")
            track = container.streams.audio[0]
            # In a video whose sound starts late, times are counted from the first picture.
            start_s = float((track.start_time or 0) * (track.time_base or 0))
            lead_s = start_s - (container.start_time or 0) / av.time_base
            for rate, block in _decode_track(path, file, track):
                for n_left in range(round(lead_s * rate), 0, -len(block)):
                    yield rate, np.zeros_like(block[:n_left])
                lead_s = 0.0
                yield rate, block
    except (av.FFmpegError, OSError, ValueError):
        raise InputError(f"{path} is damaged or is not audio of a known format.") from None


def _open(file: BinaryIO) -> "av.container.InputContainer":
    file.seek(0)
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    return av.open(file, "r", container_options=options)


def _decode_track(path: Path, file: BinaryIO, track: av.AudioStream) -> Iterator[tuple[int, Block]]:
    """Decode within FFmpeg up to any flaw (damage, or a change of rate or channels), then packet by packet."""
    block_samples = block_length(max(1, track.codec_context.channels if track.codec_context else 0))
    claimed_s = float((track.duration or 0) * (track.time_base or 0))
    n_done, done_s = 0, 0.0
    with suppress(av.FFmpegError):
        for frame in _decode_flawless(file, track.index, block_samples):
            n_done, done_s = n_done + frame.samples, done_s + frame.samples / frame.sample_rate
            yield frame.sample_rate, _to_block(frame)
        # In a filter graph, a failure to read looks like the file's end.
        if 0 < claimed_s < done_s + _SLACK_S or file.tell() == file.seek(0, os.SEEK_END):
            return
    with _open(file) as container:
        packets = container.demux(container.streams.audio[0])
        for frame in _gather(_decode_packets(path, packets), block_samples):
            if frame.samples > n_done:
                yield frame.sample_rate, _to_block(frame)[n_done:]
            n_done = max(0, n_done - frame.samples)


def _decode_flawless(file: BinaryIO, track_index: int, block_samples: int) -> Iterator[av.AudioFrame]:
    """Decode long frames in a filter graph, since a Python loop over packets would hold the GIL."""
    file.seek(0)
    graph = av.filter.Graph()
    graph.threads = 1
    options = f"fd={file.fileno()}:protocol_whitelist=fd:format_whitelist={_CONTAINERS}"
    source = graph.add(
        "amovie", filename="fd:", format_opts=options, streams=str(track_index), dec_threads="1"
    )
    cutter = graph.add("asetnsamples", nb_out_samples=str(block_samples), pad="0")
    sink = graph.add("abuffersink")
    graph.link_nodes(source, cutter, sink).configure()
    with suppress(av.EOFError):
        while True:
            yield cast(av.AudioFrame, sink.pull())


def _decode_packets(path: Path, packets: Iterable["av.Packet[av.AudioStream]"]) -> Iterator[av.AudioFrame]:
    """Decode each packet. A damaged one becomes silence as long as the last, so later times stay right."""
    frame, n_damaged, n_good = None, 0, 0
    for packet in packets:
        try:
            for frame in packet.decode():
                n_good += 1
                yield frame
        except av.InvalidDataError:
            n_damaged += 1
            if frame is not None:
                silence = av.AudioFrame(frame.format.name, frame.layout, frame.samples)
                silence.sample_rate = frame.sample_rate
                for plane in silence.planes:
                    plane.update(bytes(plane.buffer_size))
                yield silence
    if n_damaged > n_good:
        raise InputError(f"{path} is damaged: most of it cannot be decoded.")
    if n_damaged:
        log.warning("%s: %d damaged packets were taken as silence.", path, n_damaged)


def _gather(frames: Iterable[av.AudioFrame], block_samples: int) -> Iterator[av.AudioFrame]:
    """Join a codec's short frames into long ones."""
    waiting = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        try:
            waiting.write(frame)
        except ValueError:  # the rate or the channels have changed
            yield from filter(None, [waiting.read()])
            waiting = av.AudioFifo()
            waiting.write(frame)
        if waiting.samples >= block_samples:
            yield from filter(None, [waiting.read()])
    yield from filter(None, [waiting.read()])


def _to_block(frame: av.AudioFrame) -> Block:
    """Convert with numpy, since PyAV's converter would start a thread for each CPU."""
    values = to_floats(frame.to_ndarray())
    return values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
