"""MP3, M4A, MP4, WebM and their like, through FFmpeg."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import av
import av.filter
import numpy as np

from vocevt.audio.pcm import Block, block_length, to_floats
from vocevt.errors import InputError
from vocevt.runtime.progress import log

# Containers that hold their own audio. Playlists and the like, which name other files or URLs, are left out.
_CONTAINERS = "mp3,mov,matroska,ogg,aac,wav,w64,aiff,caf,flac,nistsphere,asf,avi,amr,mpeg,mpegts"
_SLACK_S = 0.1
"""A header's length may include an encoder's delay and padding."""


class _Track(NamedTuple):
    number: int
    block_samples: int
    claimed_s: float


def decode_container(path: Path, file: BinaryIO) -> Iterator[tuple[int, Block]]:
    """The first audio track as blocks, each with its sample rate."""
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
            n_channels = track.codec_context.channels if track.codec_context else 0
            length_s = (
                float(track.duration * track.time_base) if track.duration and track.time_base else math.inf
            )
            described = _Track(track.index, block_length(n_channels or 1), length_s)
        for rate, block in _decode_track(path, file, described):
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


def _decode_track(path: Path, file: BinaryIO, track: _Track) -> Iterator[tuple[int, Block]]:
    """A file is taken packet by packet only from its first flaw on: damage, or a change of rate or channels."""
    n_done, done_s = 0, 0.0
    with suppress(av.FFmpegError):
        for frame in _decode_flawless(file, track):
            n_done, done_s = n_done + frame.samples, done_s + frame.samples / frame.sample_rate
            yield frame.sample_rate, _to_block(frame)
        # There, a failure to read looks like the file's end.
        if done_s > track.claimed_s - _SLACK_S or file.tell() == file.seek(0, os.SEEK_END):
            return
    with _open(file) as container:
        packets = container.demux(container.streams.audio[0])
        for frame in _gather(_decode_packets(path, packets), track.block_samples):
            if frame.samples > n_done:
                yield frame.sample_rate, _to_block(frame)[n_done:]
            n_done = max(0, n_done - frame.samples)


def _decode_flawless(file: BinaryIO, track: _Track) -> Iterator[av.AudioFrame]:
    """Long frames, made without Python. Threads that pass packets through it fight over the GIL."""
    file.seek(0)
    graph = av.filter.Graph()
    graph.threads = 1
    options = f"fd={file.fileno()}:protocol_whitelist=fd:format_whitelist={_CONTAINERS}"
    source = graph.add(
        "amovie", filename="fd:", format_opts=options, streams=str(track.number), dec_threads="1"
    )
    cutter = graph.add("asetnsamples", nb_out_samples=str(track.block_samples), pad="0")
    sink = graph.add("abuffersink")
    graph.link_nodes(source, cutter, sink).configure()
    with suppress(av.EOFError):
        while True:
            yield cast(av.AudioFrame, sink.pull())


def _decode_packets(path: Path, packets: Iterable["av.Packet[av.AudioStream]"]) -> Iterator[av.AudioFrame]:
    """A damaged packet becomes silence as long as the one before it, so that later times stay right."""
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
    """A codec's short frames as long ones."""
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
    """PyAV's converter would start a thread for each CPU."""
    values = to_floats(frame.to_ndarray())
    return values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
