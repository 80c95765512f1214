"""Decoding audio files into blocks, with their rate and channels unchanged.

libsndfile reads what it can. FFmpeg reads the rest, and also files of which libsndfile would read only as much
as the header claims, or would close the gaps.
"""

import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import soundfile

from vocevt.arrays import Array
from vocevt.audio.parts import Part, flac_parts, ogg_parts, wav_parts
from vocevt.audio.pcm import Block, block_length, to_floats
from vocevt.errors import InputError
from vocevt.runtime.parallel import read_ahead
from vocevt.runtime.progress import say_once

_SAMPLE_BYTES = {"PCM_S8": 1, "PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "ULAW": 1, "ALAW": 1}
"""Of plain PCM, every value of which is a valid sample."""
_EXACT_TYPES = {
    **dict.fromkeys(("PCM_S8", "PCM_U8", "PCM_16", "ULAW", "ALAW", "ALAC_16"), "int16"),
    **dict.fromkeys(("PCM_24", "PCM_32", "ALAC_20", "ALAC_24", "ALAC_32"), "int32"),
    "DOUBLE": "float64",
}
"""The type that holds each kind of sample unchanged, where that is not float32."""
_METADATA_BYTES = 1 << 16
_N_BLOCKS_AHEAD = 16


def read_header(path: Path, track: int | None = None) -> tuple[int, int, int] | None:
    """Read the rate, samples and channels of plain PCM. None for other files, whose headers may be wrong."""
    with open_audio(path, track) as (_, _, sound):
        if sound is None or not _is_plain(sound):
            return None
        return sound.samplerate, sound.frames, sound.channels


def decode(path: Path, track: int | None = None) -> Iterator[tuple[int, Block]]:
    """Yield blocks that are never empty, each with its sample rate. Laid end to end, they are the file as it plays.

    `track` counts from 1; None is the default track.
    """
    for rate, block in decode_exact(path, track):
        yield rate, to_floats(block)


def decode_exact(path: Path, track: int | None = None) -> Generator[tuple[int, Array], None, None]:
    """Like `decode`, in a type that changes no sample: int16, int32, float32 or float64. Integers fill their range."""
    with open_audio(path, track) as (file, parts, sound):
        if sound is not None:
            yield from _decode_sound(path, sound)
        else:
            from vocevt.audio.ffmpeg import decode_container

            for part in parts:
                yield from read_ahead(decode_container(path, file, part, track), _N_BLOCKS_AHEAD)


def measure_s(path: Path, track: int | None = None) -> float:
    """Measure the file's length without decoding it, to within a lossy encoder's padding."""
    with open_audio(path, track) as (file, parts, sound):
        if sound is not None:
            return float(sound.frames / sound.samplerate)
        from vocevt.audio.ffmpeg import measure_container

        return sum(measure_container(path, file, part, track) for part in parts)


def chosen_track(path: Path, track: int | None = None) -> int:
    """Return the number of the audio track that is read, counted from 1."""
    with open_audio(path, track) as (file, parts, sound):
        if sound is not None:
            return 1
        from vocevt.audio.ffmpeg import choose_track

        return choose_track(path, file, parts[0], track)


class _SequentialSoundFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Stop soundfile from seeking after each read, which is slow and restarts a lossy decoder."""
        return False


class Opened(NamedTuple):
    file: BinaryIO
    parts: list[Part]
    sound: _SequentialSoundFile | None
    """libsndfile's reader of the whole file. None if FFmpeg must read the parts."""


@contextmanager
def open_audio(path: Path, track: int | None) -> Iterator[Opened]:
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
        with path.open("rb") as file, ExitStack() as stack:
            parts, needs_ffmpeg = _find_parts(path, file)
            sound = None
            if not needs_ffmpeg:
                # soundfile takes any file named .raw for bare samples, and raises TypeError for want of a rate.
                with suppress(soundfile.LibsndfileError, TypeError):
                    sound = stack.enter_context(_SequentialSoundFile(native_name(path)))
            # A recorder that is cut off leaves a length of zero in the header; FFmpeg reads on to the end.
            if sound is None or not sound.frames or sound.format == "RAW":
                yield Opened(file, parts, None)
                return
            if track not in (None, 1):
                raise InputError(f"{path} has no audio track {track} (it has 1, counted from 1).")
            _note_unread_bytes(path, sound, parts[0].stop)
            yield Opened(file, parts, sound)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def native_name(path: Path) -> str | bytes:
    """Spell the path so that libsndfile opens it whatever its letters. On Windows it cannot share a descriptor."""
    return str(path.absolute()) if os.name == "nt" else os.fsencode(path.absolute())


def _find_parts(path: Path, file: BinaryIO) -> tuple[list[Part], bool]:
    """Find the recordings in the file, and whether libsndfile would miss a gap or some of their sound."""
    head = file.read(12)
    if not head:
        raise InputError(f"{path} is empty.")
    if head.startswith(b"OggS"):
        from vocevt.audio.ffmpeg import is_one_unbroken_track

        parts = ogg_parts(file)
        return parts, len(parts) > 1 or not is_one_unbroken_track(path, file, parts[0])
    if head.startswith(b"fLaC"):
        parts = flac_parts(file)
        return parts, len(parts) > 1
    if head.startswith(b"RIFF") and head.endswith(b"WAVE"):
        parts = wav_parts(file)
        if parts[-1].is_longer_than_header:
            say_once(f"{path} goes on past the length in its header. It is read to its end.")
        return parts, parts[-1].is_longer_than_header or len(parts) > 1
    is_mp3 = head.startswith((b"ID3", b"\xff")) or path.suffix.lower() == ".mp3"
    return [Part(0, file.seek(0, os.SEEK_END))], is_mp3


def _is_plain(sound: _SequentialSoundFile) -> bool:
    return sound.subtype in _SAMPLE_BYTES and sound.format != "FLAC"


def _note_unread_bytes(path: Path, sound: _SequentialSoundFile, n_bytes: int) -> None:
    """Warn if plain PCM in another container than WAV is much larger than its header explains."""
    if sound.format not in ("WAV", "WAVEX") and _is_plain(sound):
        frame_bytes = _SAMPLE_BYTES[sound.subtype] * sound.channels
        if (n_unread := n_bytes - sound.frames * frame_bytes) > _METADATA_BYTES:
            say_once(
                f"{path} is read for the {sound.frames / sound.samplerate:.1f} s that its header gives, but has room "
                f"for {n_unread / frame_bytes / sound.samplerate:.1f} s more. If that is sound, export it again."
            )


def _decode_sound(path: Path, sound: _SequentialSoundFile) -> Iterator[tuple[int, Array]]:
    rate, n_left, step = sound.samplerate, sound.frames, block_length(sound.channels)
    dtype = _EXACT_TYPES.get(sound.subtype, "float32")
    try:
        while n_left > 0 and len(block := sound.read(min(step, n_left), dtype, always_2d=True)):
            n_left -= len(block)
            yield rate, block
    except soundfile.LibsndfileError as error:
        at_s, cause = (sound.frames - n_left) / rate, error.error_string.rstrip(".")
        raise InputError(f"{path} is damaged after {at_s:.1f} s ({cause}). Export it again.") from None
