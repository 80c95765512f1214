"""Decoding audio files into blocks, with their rate and channels unchanged.

libsndfile reads what it can. FFmpeg reads the rest, and also MP3, where libsndfile stops at whatever length
the header claims.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import soundfile

from vocevt.audio.pcm import Block, block_length, to_floats
from vocevt.errors import InputError

_PLAIN_SAMPLES = {"PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "ULAW", "ALAW"}
_OGG_PAGE_BYTES = 1 << 16


def read_header(path: Path) -> tuple[int, int, int] | None:
    """Read the rate, samples and channels of plain PCM. None for other files, whose headers may be wrong."""
    with _open(path) as (_, sound):
        if sound is None or sound.subtype not in _PLAIN_SAMPLES or sound.format == "FLAC":
            return None
        return sound.samplerate, sound.frames, sound.channels


def decode(path: Path) -> Iterator[tuple[int, Block]]:
    """Yield blocks that are never empty, each with its sample rate."""
    with _open(path) as (file, sound):
        if sound is not None:
            yield from _decode_sound(path, sound)
        else:
            from vocevt.audio.ffmpeg import decode_container

            yield from decode_container(path, file)


class _SequentialSoundFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Stop soundfile from seeking after each read, which is slow and restarts a lossy decoder."""
        return False


@contextmanager
def _open(path: Path) -> Iterator[tuple[BinaryIO, _SequentialSoundFile | None]]:
    """Yield the open file, and libsndfile's reader of it unless FFmpeg must read it."""
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
        with path.open("rb", buffering=0) as file, ExitStack() as stack:
            sound = None
            if not _stops_libsndfile_early(file):
                file.seek(0)
                with suppress(soundfile.LibsndfileError):  # it closes the descriptor, even when it fails
                    sound = stack.enter_context(_SequentialSoundFile(os.dup(file.fileno())))
            # A recorder that is cut off leaves a length of zero in the header; FFmpeg reads on to the end.
            yield file, sound if sound is not None and sound.frames else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def _stops_libsndfile_early(file: BinaryIO) -> bool:
    """Whether it is MP3, or Ogg streams joined end to end, whose last page has another serial number."""
    head = file.read(18)
    if head.startswith(b"OggS"):
        file.seek(max(0, file.seek(0, os.SEEK_END) - _OGG_PAGE_BYTES))
        tail = file.read(_OGG_PAGE_BYTES)
        return tail[tail.rfind(b"OggS") :][14:18] != head[14:18]
    return head.startswith((b"ID3", b"\xff"))


def _decode_sound(path: Path, sound: _SequentialSoundFile) -> Iterator[tuple[int, Block]]:
    rate, n_left, step = sound.samplerate, sound.frames, block_length(sound.channels)
    dtype = "int16" if sound.subtype == "PCM_16" else "float32"  # numpy converts faster than libsndfile
    try:
        while n_left > 0 and len(block := sound.read(min(step, n_left), dtype, always_2d=True)):
            n_left -= len(block)
            yield rate, to_floats(block)
    except soundfile.LibsndfileError as error:
        at_s, cause = (sound.frames - n_left) / rate, error.error_string.rstrip(".")
        raise InputError(f"{path} is damaged after {at_s:.1f} s ({cause}). Export it again.") from None
