"""MP3, M4A, MP4, WebM and their like, through FFmpeg."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
from av.stream import Disposition

from vocevt.arrays import Array
from vocevt.audio.parts import Part, PartReader
from vocevt.audio.timeline import LONGEST_GAP_S, LONGEST_OVERLAP_S, Clock, lay_out
from vocevt.errors import InputError
from vocevt.runtime.progress import say_once

# Containers that hold the audio itself. Playlists and the like, which name other files or URLs, are left out.
_CONTAINERS = (
    "mp3,mov,matroska,ogg,aac,wav,w64,aiff,caf,flac,nistsphere,asf,avi,amr,mpeg,mpegts,flv,mxf,ac3,eac3,wv"
)
_READ_BYTES = 1 << 18
_SLACK_S = 0.015
_MOST_PADDING_S = 0.25


def decode_container(
    path: Path, file: BinaryIO, part: Part, track: int | None
) -> Iterator[tuple[int, Array]]:
    """Decode a track, counted from 1, or else the default one, into blocks that each have their sample rate."""
    with open_container(path, file, part) as container:
        stream = container.streams.audio[choose_among(path, container, track) - 1]
        yield from lay_out(path, _decode_packets(path, container, stream), _clock(container, stream))


def choose_track(path: Path, file: BinaryIO, part: Part, track: int | None) -> int:
    with open_container(path, file, part) as container:
        return choose_among(path, container, track)


def measure_container(path: Path, file: BinaryIO, part: Part, track: int | None) -> float:
    """Measure a part's seconds without decoding: by its index, or else by its packets, since headers may lie."""
    with open_container(path, file, part) as container:
        stream = container.streams.audio[choose_among(path, container, track) - 1]
        clock = _clock(container, stream)
        length_s = (stream.duration or 0) * clock.tick_s
        if not (length_s and container.format.name.startswith("mov")):
            played_s = _played_s(_packets(container, stream), clock.tick_s)
            length_s = length_s if 0 <= played_s - length_s < _MOST_PADDING_S else played_s
        return max(clock.lead_s, 0) + length_s


def _played_s(packets: Iterable["av.Packet[av.AudioStream]"], tick_s: float) -> float:
    """Sum the packets' durations and the gaps between them."""
    n_ticks, due = 0, None
    for packet in packets:
        n_ticks += (duration := packet.duration or 0)
        if (pts := packet.pts) is not None:
            if due is not None and -LONGEST_OVERLAP_S <= (pts - due) * tick_s <= LONGEST_GAP_S:
                n_ticks += pts - due
            due = pts + duration
    return n_ticks * tick_s


def is_one_unbroken_track(path: Path, file: BinaryIO, part: Part) -> bool:
    """Whether the file has a single audio track, whose packets fill its length. Nothing is decoded for this."""
    with open_container(path, file, part) as container:
        if len(container.streams.audio) != 1:
            return False
        stream = container.streams.audio[0]
        n_ticks = sum(packet.duration or 0 for packet in container.demux(stream))
        return ((stream.duration or 0) - n_ticks) * (stream.time_base or 0) < _SLACK_S


@contextmanager
def open_container(path: Path, file: BinaryIO, part: Part) -> Iterator["av.container.InputContainer"]:
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    if part.is_longer_than_header:
        options["ignore_length"] = "1"
    try:
        with av.open(
            PartReader(file, part), "r", container_options=options, buffer_size=_READ_BYTES
        ) as container:
            yield container
    except (av.FFmpegError, ValueError):
        raise InputError(f"{path} is damaged or is not audio of a known format.") from None


def choose_among(path: Path, container: "av.container.InputContainer", track: int | None) -> int:
    """Check the number of the track that was asked for, or find that of the one which a player would play."""
    streams = container.streams.audio
    if not streams:
        raise InputError(f"{path} has no audio track.")
    if track is not None:
        if not 1 <= track <= len(streams):
            raise InputError(f"{path} has no audio track {track} (it has {len(streams)}, counted from 1).")
        return track
    defaults = (
        number for number, stream in enumerate(streams, 1) if stream.disposition & Disposition.default
    )
    track = next(defaults, 1)
    if len(streams) > 1:
        say_once(
            f"{path} has {len(streams)} audio tracks, and only track {track}, its default, is read. "
            "Choose another with --track N, or with corpus.track in a config."
        )
    return track


def _clock(container: "av.container.InputContainer", stream: av.AudioStream) -> Clock:
    tick_s, lead_s = float(stream.time_base or 0), 0.0
    if stream.start_time is not None and container.start_time is not None:
        # In a video whose sound starts late, times are counted from the first picture.
        lead_s = stream.start_time * tick_s - container.start_time / av.time_base
    # FFmpeg can drop the last samples of Vorbis, which would add up over the links of a chain.
    return Clock(
        tick_s, lead_s, (stream.duration or 0) * tick_s if _is_ogg_vorbis(container, stream) else 0.0
    )


def _is_ogg_vorbis(container: "av.container.InputContainer", stream: av.AudioStream) -> bool:
    return container.format.name == "ogg" and stream.codec_context is not None and stream.name == "vorbis"


def _packets(
    container: "av.container.InputContainer", stream: av.AudioStream
) -> Iterator["av.Packet[av.AudioStream]"]:
    """Yield the track's packets, those on the first page of Ogg Vorbis without their timestamps.

    FFmpeg counts that page from 0 even in a recording of a broadcast, so the time before would pass for a gap.
    """
    packets = container.demux(stream)
    if _is_ogg_vorbis(container, stream):
        first_page = None
        for packet in packets:
            first_page = first_page or packet.pos
            if packet.pos != first_page:
                yield packet
                break
            packet.pts = packet.dts = None
            yield packet
    yield from packets


def _decode_packets(
    path: Path, container: "av.container.InputContainer", stream: av.AudioStream
) -> Iterator[av.AudioFrame]:
    """Decode each packet. A damaged one is passed over, which leaves a gap in the timestamps."""
    n_damaged, n_good = 0, 0
    for packet in _packets(container, stream):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            n_damaged += 1
        else:
            if n_damaged and frames and not n_good:
                yield _silent_sample(frames[0], stream.start_time)  # which the first gap is measured from
            n_good += len(frames)
            yield from frames
    if n_damaged > n_good:
        raise InputError(f"{path} is damaged: most of it cannot be decoded.")
    if n_damaged:
        say_once(f"{path}: {n_damaged} damaged packets were taken as silence.")


def _silent_sample(like: av.AudioFrame, pts: int | None) -> av.AudioFrame:
    frame = av.AudioFrame(like.format.name, like.layout, 1)
    frame.sample_rate, frame.pts = like.sample_rate, pts
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame
