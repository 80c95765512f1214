"""MP3, M4A, MP4, WebM and their like, through FFmpeg."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from vocevt.audio.pcm import Block, block_length, to_floats
from vocevt.errors import InputError
from vocevt.progress import log

# Containers that hold their own audio. Playlists and the like, which name other files or URLs, are left out.
_CONTAINERS = "mp3,mov,matroska,ogg,aac,wav,w64,aiff,caf,flac,nistsphere,asf,avi,amr,mpeg,mpegts"


def decode_container(path: Path, file: BinaryIO) -> Iterator[tuple[int, Block]]:
    """The first audio track as blocks of (n_samples, n_channels), each with its sample rate."""
    if not file.seek(0, os.SEEK_END):
        raise InputError(f"{path} is empty.")
    file.seek(0)
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    try:
        with av.open(file, "r", container_options=options, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise InputError(f"{path} has no audio track.")
            track = container.streams.audio[0]
            # In a video whose sound starts late, times are counted from the first picture.
            start_s = float((track.start_time or 0) * (track.time_base or 0))
            lead_s = start_s - (container.start_time or 0) / av.time_base
            for frame in _gather(_decode_packets(path, container.demux(track))):
                rate, block = frame.sample_rate, _to_block(frame)
                for n_left in range(round(lead_s * rate), 0, -len(block)):
                    yield rate, np.zeros_like(block[:n_left])
                lead_s = 0.0
                yield rate, block
    except (av.FFmpegError, OSError, ValueError):
        raise InputError(f"{path} is damaged or is not audio of a known format.") from None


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


def _gather(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """A codec's short frames as long ones."""
    waiting, n_wanted = av.AudioFifo(), 0
    for frame in frames:
        frame.pts = None
        try:
            waiting.write(frame)
        except ValueError:  # the rate or the channels have changed
            yield from filter(None, [waiting.read()])
            waiting, n_wanted = av.AudioFifo(), 0
            waiting.write(frame)
        n_wanted = n_wanted or block_length(frame.layout.nb_channels)
        if waiting.samples >= n_wanted:
            yield from filter(None, [waiting.read()])
    yield from filter(None, [waiting.read()])


def _to_block(frame: av.AudioFrame) -> Block:
    """FFmpeg's own converter would start a thread for each CPU."""
    values = to_floats(frame.to_ndarray())
    return values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
