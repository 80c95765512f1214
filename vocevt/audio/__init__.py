"""Any audio file or array as a stream of 16 kHz mono samples."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vocevt.arrays import Array, Samples
from vocevt.audio.files import chosen_track, decode, decode_exact, measure_s, read_header
from vocevt.audio.notes import skipped_note
from vocevt.audio.pcm import Block, block_length, to_floats
from vocevt.errors import InputError
from vocevt.frames import SAMPLE_RATE

__all__ = [
    "SUFFIXES",
    "AudioInfo",
    "convert",
    "count_channels",
    "decode",
    "decode_exact",
    "measure_s",
    "probe",
    "read",
    "skipped_note",
    "stream",
]

_SOUND = (
    "wav wave bwf w64 rf64 aif aiff aifc au caf sph nist flac wv mp2 mp3 ogg oga opus aac m4a m4b wma amr ac3"
)
_VIDEO = "mp4 m4v mov 3gp 3g2 webm weba mkv mka avi mpg mpeg vob ts mts m2ts wmv asf flv mxf ogv"
SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_SOUND} {_VIDEO}".split())
"""How the names of audio files end, for finding them in a folder. A file is read by its content."""

_RATES = range(1_000, 768_001)
_LARGEST_SAMPLE = 1e10  # above any integer scale, and its square still sums in float32


class AudioInfo(NamedTuple):
    n_samples: int
    """Exactly as many as `stream` yields."""
    n_channels: int
    track: int
    """The one that is read, counted from 1."""


def stream(path: Path, channel: int | None = None, track: int | None = None) -> Iterator[Samples]:
    """Yield blocks of one channel, counted from 0, or of the mix. Raises InputError for an unusable file.

    `track` counts from 1; None is the file's default audio track.
    """
    return _to_samples(path, decode_exact(path, track), channel)


def read(path: Path, channel: int | None = None, track: int | None = None) -> Samples:
    """Read all of `stream` into one array."""
    blocks = list(stream(path, channel, track))
    return blocks[0] if len(blocks) == 1 else np.concatenate([np.empty(0, np.float32), *blocks])


def convert(samples: NDArray[np.generic], rate: int, channel: int | None = None) -> Iterator[Samples]:
    """Stream an array of (n_samples,) or (n_samples, n_channels). Integers are full-range PCM."""
    is_sound = samples.dtype.kind == "f" or samples.dtype in (np.int16, np.int32)
    if not is_sound or samples.ndim not in (1, 2) or 0 in samples.shape[1:]:
        raise InputError(f"The audio is {samples.dtype} of shape {samples.shape}. Give floats or int16.")
    if samples.ndim == 2 and samples.shape[1] > max(len(samples), 8):
        raise InputError(f"The audio has shape {samples.shape}. Transpose it to (n_samples, n_channels).")
    columns = samples[:, None] if samples.ndim == 1 else samples
    step = block_length(columns.shape[1])
    blocks = (np.ascontiguousarray(columns[at : at + step]) for at in range(0, len(samples), step))
    return _to_samples("The audio", ((rate, block) for block in blocks), channel)


def probe(path: Path, track: int | None = None) -> AudioInfo:
    """Measure the file's true length. All but plain PCM is decoded, which also finds any damage."""
    if (header := read_header(path, track)) and header[0] in _RATES:
        rate, n_samples, n_channels = header
        return AudioInfo(_resampled_length(n_samples, rate), n_channels, 1)
    n_samples, channel_counts = 0, set[int]()
    for rate, run in groupby(_checked(path, decode_exact(path, track)), itemgetter(0)):
        shapes = [block.shape for _, block in run]
        n_samples += _resampled_length(sum(shape[0] for shape in shapes), rate)
        channel_counts.update(shape[1] for shape in shapes)
    return AudioInfo(n_samples, min(channel_counts, default=1), chosen_track(path, track))


def count_channels(path: Path, track: int | None = None) -> int:
    """Count the channels that the file begins with."""
    return next((block.shape[1] for _, block in decode(path, track)), 1)


def _resampled_length(n_samples: int, rate: int) -> int:
    return (2 * n_samples * SAMPLE_RATE + rate) // (2 * rate)


def _to_samples(
    name: Path | str, blocks: Iterable[tuple[int, Array]], channel: int | None
) -> Iterator[Samples]:
    # Files that were joined end to end can change their rate midway.
    for rate, run in groupby(_checked(name, blocks), itemgetter(0)):
        same_rate = (block for _, block in run)
        mono = _mix(same_rate) if channel is None else _pick(name, same_rate, channel)
        yield from mono if rate == SAMPLE_RATE else _resample(mono, rate)


def _checked(name: Path | str, blocks: Iterable[tuple[int, Array]]) -> Iterator[tuple[int, Block]]:
    """Convert to floats, and refuse a rate or a sample that cannot be analysed."""
    at_s = 0.0
    for rate, exact in blocks:
        block = to_floats(exact)
        if rate not in _RATES:
            raise InputError(f"{name} has a sample rate of {rate} Hz. Rates from 1 to 768 kHz can be read.")
        if exact.dtype.kind == "f" and not -_LARGEST_SAMPLE < block.min() <= block.max() < _LARGEST_SAMPLE:
            at_s += int((np.abs(block) < _LARGEST_SAMPLE).all(axis=1).argmin()) / rate
            raise InputError(f"{name} has NaN or infinite samples, from {at_s:.3f} s. Export it again.")
        at_s += len(block) / rate
        yield rate, block


def _pick(name: Path | str, blocks: Iterable[Block], channel: int) -> Iterator[Samples]:
    for block in blocks:
        if not 0 <= channel < block.shape[1]:
            raise InputError(f"{name} has no channel {channel + 1} (it has {block.shape[1]}).")
        yield np.ascontiguousarray(block[:, channel])


def _mix(blocks: Iterable[Block]) -> Iterator[Samples]:
    """Average the channels. Once they cancel out, invert those that oppose the loudest."""
    signs = np.ones(1, np.float32)
    for block in blocks:
        n_channels = block.shape[1]
        if n_channels == 1:
            yield block[:, 0]
            continue
        if len(signs) != n_channels:
            signs = np.ones(n_channels, np.float32)
        subsample = np.ascontiguousarray(block[::7].T)
        products = subsample @ subsample.T
        # The sum of unrelated channels has the energy of the trace; that of opposed ones has far less.
        if signs @ products @ signs < 0.5 * products.trace():
            loudest = products.diagonal().argmax()
            signs = np.where(products[loudest] < 0, -signs[loudest], signs[loudest])
        yield block @ (signs / n_channels)


def _resample(blocks: Iterable[Samples], rate: int) -> Iterator[Samples]:
    import soxr

    resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1)
    n_in = n_out = 0
    for block in blocks:
        samples = resampler.resample_chunk(block)
        n_in, n_out = n_in + len(block), n_out + len(samples)
        yield samples
    # Zeros push out the resampler's tail, which is cut to the length that `probe` computes.
    tail = resampler.resample_chunk(np.zeros(rate // 100, np.float32), last=True)
    yield tail[: _resampled_length(n_in, rate) - n_out]
