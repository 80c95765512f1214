"""What must be known of a file to write another like it."""

from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vocevt.audio.files import open_audio

if TYPE_CHECKING:
    import av

_FOR_FFMPEG = {("FLAC", "PCM_16"), ("FLAC", "PCM_24"), ("OGG", "OPUS")}
"""libsndfile could write these too, but would lose their pictures and most tags, or their bit rate."""
_USUAL_FRAME_RATES = [
    *(Fraction(1000 * rate, 1001) for rate in (24, 30, 48, 60, 120)),
    *map(Fraction, (24, 25, 30, 48, 50, 60, 100, 120)),
]


class SoundFormat(NamedTuple):
    """In libsndfile's terms."""

    format: str
    subtype: str
    endian: str = "FILE"


class Video(NamedTuple):
    frame_rate: Fraction
    n_frames: int
    start_s: float
    """When the first picture is shown."""
    timecode: str
    """Of that picture; empty if the file gives none."""


class Source(NamedTuple):
    path: Path
    tags: dict[str, str]
    stated_s: float
    """The length that its header gives, which may be wrong; 0 if it gives none."""
    sound_format: SoundFormat | None = None
    """None if FFmpeg must write it."""
    track: int = 1
    container: str = ""
    codec: str = ""
    bit_rate: int = 0
    chapters: tuple[Any, ...] = ()
    """As PyAV lists them."""
    video: Video | None = None


def describe(path: Path, track: int | None = None) -> Source:
    """Find the format of a file's audio track, and of its picture if it is a video."""
    with open_audio(path, track) as (file, parts, sound):
        sound_format = sound and SoundFormat(sound.format, sound.subtype, sound.endian)
        if sound_format and sound_format[:2] in _FOR_FFMPEG:
            sound_format = None
        if sound and sound_format and sound.format != "OGG":
            return Source(path, sound.copy_metadata(), sound.frames / sound.samplerate, sound_format)
        from vocevt.audio.ffmpeg import choose_among, open_container

        with open_container(path, file, parts[0]) as container:
            track = choose_among(path, container, track)
            stream, name = container.streams.audio[track - 1], container.format.name.partition(",")[0]
            codec = stream.codec_context.codec.canonical_name if stream.codec_context else ""
            video, chapters = _find_video(container), tuple(container.chapters())
            if (name, codec) == ("ogg", "vorbis") and not video:  # for which PyAV has no good encoder
                sound_format = SoundFormat("OGG", "VORBIS")
            tags = dict(stream.metadata if name == "ogg" else container.metadata)
            return Source(
                path,
                tags,
                (container.duration or 0) / 1e6,
                sound_format,
                track,
                name,
                codec,
                _bit_rate(container, stream),
                chapters,
                video,
            )


def is_cover(stream: "av.stream.Stream") -> bool:
    return bool(stream.disposition & stream.disposition.attached_pic)


def _bit_rate(container: "av.container.InputContainer", stream: "av.AudioStream") -> int:
    """Take the stated bit rate, or measure it over the first ten minutes."""
    if stream.codec_context and (stated := stream.codec_context.bit_rate):
        # FFmpeg encodes only plain AAC, which needs about twice the bits of HE-AAC.
        return stated * (2 if (stream.codec_context.profile or "").startswith("HE-AAC") else 1)
    n_bytes, duration_s = 0, 0.0
    for packet in container.demux(stream):
        n_bytes, duration_s = (
            n_bytes + packet.size,
            duration_s + float((packet.duration or 0) * (stream.time_base or 0)),
        )
        if duration_s > 600:
            break
    return round(8 * n_bytes / duration_s) if duration_s else 0


def _find_video(container: "av.container.InputContainer") -> Video | None:
    stream = next((stream for stream in container.streams.video if not is_cover(stream)), None)
    if stream is None:
        return None
    rate = stream.guessed_rate or stream.average_rate or Fraction(25)
    if stream.average_rate and rate > 1.5 * stream.average_rate:  # as where a phone varies its rate
        rate = stream.average_rate
    nearest = min(_USUAL_FRAME_RATES, key=lambda usual: abs(usual - rate))
    rate = nearest if abs(nearest / rate - 1) < 0.02 else Fraction(rate.numerator, rate.denominator)
    tick_s = float(stream.time_base or 0)
    start_s = 0.0
    if stream.start_time is not None and container.start_time is not None:
        start_s = max(0.0, stream.start_time * tick_s - container.start_time / 1e6)
    if stream.duration:
        duration_s = stream.duration * tick_s
    else:
        ends = (
            packet.pts + (packet.duration or 0)
            for packet in container.demux(stream)
            if packet.pts is not None
        )
        duration_s = (max(ends, default=0) - (stream.start_time or 0)) * tick_s
    all_tags = [stream.metadata, container.metadata, *(other.metadata for other in container.streams)]
    timecodes = (text for tags in all_tags for key, text in tags.items() if key.lower() == "timecode")
    return Video(rate, round(duration_s * rate), start_s, next(timecodes, ""))
