"""Writing samples in the format of the file that they came from."""

import errno
import io
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile

from vocevt.arrays import Array
from vocevt.audio.files import native_name
from vocevt.audio.source import SoundFormat, Source

_SUBTYPES = {"int16": "PCM_16", "int32": "PCM_24", "float32": "FLOAT", "float64": "DOUBLE"}
_LARGEST_WAV_BYTES = (1 << 32) - (1 << 20)
_SOUNDFILE_TAGS = (
    "title",
    "copyright",
    "artist",
    "comment",
    "date",
    "album",
    "license",
    "tracknumber",
    "genre",
)


def wav_like(block: Array, n_bytes: int) -> SoundFormat:
    """Choose the kind of WAV that holds such samples, and about so many bytes of them."""
    return SoundFormat("RF64" if n_bytes > _LARGEST_WAV_BYTES else "WAV", _SUBTYPES[block.dtype.name])


def write_sound(
    path: Path, source: Source, sound_format: SoundFormat, rate: int, n_channels: int, blocks: Iterable[Array]
) -> None:
    """Write blocks of (n_samples, n_channels) with libsndfile. Raises OSError if the disk does not take them all."""
    level = _vorbis_level(source.bit_rate, rate, n_channels) if sound_format.subtype == "VORBIS" else None
    name, subtype, endian = sound_format
    n_written = 0
    try:
        with soundfile.SoundFile(
            native_name(path), "w", rate, n_channels, subtype, endian, name, compression_level=level
        ) as sound:
            for key, text in source.tags.items():
                if key.lower() in _SOUNDFILE_TAGS and text:
                    setattr(sound, key.lower(), text)
            for block in blocks:
                sound.write(np.ascontiguousarray(block))
                n_written += len(block)
        # libsndfile does not report what fails as it closes a file.
        is_whole = soundfile.info(native_name(path)).frames >= n_written
    except (soundfile.LibsndfileError, AssertionError):  # soundfile asserts that all was written
        is_whole = False
    if not is_whole:
        with path.open("ab", buffering=0) as file:  # to learn the cause, which libsndfile keeps to itself
            file.write(bytes(1 << 16))
            file.write(bytes(1 << 16))
        raise OSError(errno.EIO, os.strerror(errno.EIO))


def _vorbis_level(bit_rate: int, rate: int, n_channels: int) -> float:
    """Find the strongest compression whose nominal bit rate reaches the source's."""
    import av

    for tenths in range(10, 0, -1):
        trial = io.BytesIO()
        silence = np.zeros((rate // 10, n_channels), np.float32)
        soundfile.write(trial, silence, rate, "VORBIS", format="OGG", compression_level=tenths / 10)
        trial.seek(0)
        with av.open(trial, "r") as container:
            if (container.streams.audio[0].codec_context.bit_rate or 0) >= 0.98 * bit_rate:
                return tenths / 10
    return 0.0
