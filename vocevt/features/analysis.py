"""What is measured in each 25 ms window: mel bands, energy, voicing, pitch and zero crossings."""

from functools import cache
from typing import Any

import numpy as np

from vocevt.arrays import Array, Samples
from vocevt.features.fft import N_BINS, N_FFT, real_fft
from vocevt.features.offset import OFFSET_REACH_FRAMES, limited, running_offsets, silent_level
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE, count_frames
from vocevt.runtime.jit import inline, kernel, subroutine
from vocevt.runtime.simd import N_LANES, filled, if_less, load, store

MEASURES = ("log_energy", "voicing", "hnr", "f0", "zcr")
WINDOW_SAMPLES = 400
N_BANDS, N_MFCCS = 26, 12
ANALYSIS_REACH_FRAMES = 1 + OFFSET_REACH_FRAMES
"""How far to each side of a frame the audio can change what is measured."""

_PRE_EMPHASIS = 0.97
_LIFTER = 22
_MEL_KNEE_HZ = 700
_SHORTEST_PERIOD_SAMPLES = SAMPLE_RATE // 500
_VOICED_FROM = 0.55
_BAND_FLOOR = np.float32(1e-16)
_ENERGY_FLOOR = np.float32(1e-12)
_WINDOW = np.hamming(WINDOW_SAMPLES).astype(np.float32)

# A tile has one column for each hop, so that the same sample of N_LANES consecutive frames is one vector.
_TILE_FRAMES = 32
_TILE_WIDTH = _TILE_FRAMES + WINDOW_SAMPLES // HOP_SAMPLES
_LEAD_SAMPLES = (WINDOW_SAMPLES - HOP_SAMPLES) // 2 + 1  # one more for pre-emphasis
_TILE_SAMPLES = np.arange(WINDOW_SAMPLES + 1)
_IN_TILE = _TILE_SAMPLES % HOP_SAMPLES * _TILE_WIDTH + _TILE_SAMPLES // HOP_SAMPLES


def analyse(samples: Samples, projection: Array, *, remove_offset: bool, count_zeros: bool = True) -> Array:
    """For each frame, `projection @ log mel bands` and then the MEASURES. `projection` is (n_rows, n_bands)."""
    measured = np.empty((count_frames(len(samples)), len(projection) + len(MEASURES)), np.float32)
    samples = np.require(samples, np.float32, ["C", "W"])
    offsets = np.zeros(len(measured) + N_LANES if remove_offset else 0, np.float32)
    if remove_offset:
        running_offsets(samples, offsets)
    _analyse(samples, offsets, count_zeros, *_mel_bands(projection.shape[1]), projection, measured)
    return measured


@cache
def cepstral_projection() -> Array:
    """The orthonormal DCT-II and the lifter, without coefficient 0."""
    numbers = np.arange(1, N_MFCCS + 1)[:, None]
    angles = numbers * (np.arange(N_BANDS) + 0.5) * np.pi / N_BANDS
    lifter = 1 + _LIFTER / 2 * np.sin(np.pi * numbers / _LIFTER)
    return np.asarray(np.cos(angles) * np.sqrt(2 / N_BANDS) * lifter, np.float32)


@cache
def _mel_bands(n_bands: int) -> tuple[Array, Array]:
    """Each band's weights, and the first and past-the-last bins where they are not zero.

    The bands are triangles whose corners are evenly spaced on HTK's mel scale, and rounded down to bins.
    """
    corners_hz = np.geomspace(_MEL_KNEE_HZ, _MEL_KNEE_HZ + SAMPLE_RATE / 2, n_bands + 2) - _MEL_KNEE_HZ
    corners = np.floor((N_FFT + 1) * corners_hz / SAMPLE_RATE)
    triangles = [np.interp(np.arange(N_BINS), corners[band : band + 3], (0, 1, 0)) for band in range(n_bands)]
    weights = np.array(triangles) / N_FFT
    return weights.astype(np.float32), np.array([np.flatnonzero(band)[[0, -1]] + (0, 1) for band in weights])


@kernel
def _analyse(
    samples: Samples,
    offsets: Array,
    count_zeros: bool,
    weights: Array,
    spans: Array,
    projection: Array,
    measured: Array,
) -> None:
    """Fill `measured`, a vector of frames at a time. With no `offsets`, the samples are taken as they are."""
    n_frames, n_columns = measured.shape
    tile = np.empty((HOP_SAMPLES, _TILE_WIDTH), np.float32)
    signal, spectrum = np.empty((N_FFT, N_LANES), np.float32), np.empty((2 * N_BINS, N_LANES), np.float32)
    bands, values = np.empty((len(weights), N_LANES), np.float32), np.empty((n_columns, N_LANES), np.float32)
    measures = values[len(projection) :]
    for first in range(0, n_frames, N_LANES):
        in_tile, level = first % _TILE_FRAMES, filled(0)
        if in_tile == 0:
            _fill_tile(samples, first * HOP_SAMPLES - _LEAD_SAMPLES, len(offsets) > 0, tile)
        if len(offsets):
            level = silent_level(tile, _IN_TILE, in_tile, load(offsets, first))
        _window(tile, in_tile, level, signal, measures)
        store(measures, 4 * N_LANES, _crossing_rate(tile, in_tile, level, count_zeros))
        real_fft(signal, spectrum)
        _power(spectrum, signal)
        _project_bands(signal, weights, spans, projection, bands, values)
        real_fft(signal, spectrum)
        _pitch(spectrum, measures)
        for lane in range(min(N_LANES, n_frames - first)):
            row = measured[first + lane]
            for column in range(n_columns):
                row[column] = values[column, lane]


@subroutine
def _fill_tile(samples: Samples, first_sample: int, repeat_ends: bool, tile: Array) -> None:
    """Copy samples into the tile. Beyond the audio's ends are its end samples, or zeros."""
    for column in range(_TILE_WIDTH):
        first = first_sample + column * HOP_SAMPLES
        beyond = samples[0 if first < 0 else -1] if repeat_ends else np.float32(0)
        for row in range(HOP_SAMPLES):
            index = np.uint64(first + row)
            tile[row, column] = samples[index] if index < np.uint64(len(samples)) else beyond
    for at in range(0, tile.size, N_LANES):
        store(tile, at, limited(load(tile, at)))


@inline
def _window(tile: Array, column: int, level: Any, signal: Array, measures: Array) -> None:
    """Pre-emphasise and window a vector of frames. Their energy is that of the plain samples."""
    energy, previous = filled(0), load(tile, column) - level
    for n in range(WINDOW_SAMPLES):
        sample = load(tile, _IN_TILE[n + 1] + column) - level
        store(signal, n * N_LANES, (sample - previous * _PRE_EMPHASIS) * _WINDOW[n])
        energy = energy + sample * sample
        previous = sample
    for n in range(WINDOW_SAMPLES, N_FFT):
        store(signal, n * N_LANES, 0)
    store(measures, 0, energy * (1 / WINDOW_SAMPLES))
    for lane in range(N_LANES):
        measures[0, lane] = np.log(max(measures[0, lane], _ENERGY_FLOOR))


@inline
def _crossing_rate(tile: Array, column: int, level: Any, count_zeros: bool) -> Any:
    """The share of each window's samples that differ in sign from the one before.

    With `count_zeros`, the rule is openSMILE's: a zero counts too unless its neighbours are on one side of it,
    and the window's first and last samples, which lack a neighbour, do not count.
    """
    first, stop = (2, WINDOW_SAMPLES) if count_zeros else (1, WINDOW_SAMPLES + 1)
    crossings = filled(0)
    previous, sample = (
        load(tile, _IN_TILE[first - 1] + column) - level,
        load(tile, _IN_TILE[first] + column) - level,
    )
    for n in range(first, stop):
        following = load(tile, _IN_TILE[min(n + 1, WINDOW_SAMPLES)] + column) - level
        through_zero = if_less(0, sample * sample, 0, if_less(0, previous * following, 0, count_zeros))
        crossings = crossings + if_less(sample * previous, 0, 1, through_zero)
        previous, sample = sample, following
    return crossings * (1 / WINDOW_SAMPLES)


@subroutine
def _power(spectrum: Array, power: Array) -> None:
    """All N_FFT bins, mirrored, so that their FFT is the autocorrelation."""
    for k in range(N_BINS):
        real, imaginary = load(spectrum, 2 * k * N_LANES), load(spectrum, (2 * k + 1) * N_LANES)
        value = real * real + imaginary * imaginary
        store(power, k * N_LANES, value)
        store(power, -k % N_FFT * N_LANES, value)


@subroutine
def _project_bands(
    power: Array, weights: Array, spans: Array, projection: Array, bands: Array, values: Array
) -> None:
    for band in range(len(weights)):
        total = filled(0)
        for k in range(spans[band, 0], spans[band, 1]):
            total = total + load(power, k * N_LANES) * weights[band, np.uint64(k)]
        store(bands, band * N_LANES, if_less(total, _BAND_FLOOR, _BAND_FLOOR, total))
        for lane in range(N_LANES):
            bands[band, lane] = np.log(bands[band, lane])
    for row in range(len(projection)):
        total = filled(0)
        for band in range(len(weights)):
            total = total + load(bands, band * N_LANES) * projection[row, band]
        store(values, row * N_LANES, total)


@subroutine
def _pitch(autocorrelation: Array, measures: Array) -> None:
    """Measure voicing (the highest peak over the value at lag 0), HNR (dB, within 30 of 0) and F0 (Hz)."""
    step = 2 * N_LANES
    best, best_lag = filled(0), filled(1)
    for lag in range(_SHORTEST_PERIOD_SAMPLES, N_BINS - 1):
        value = load(autocorrelation, lag * step)
        value = if_less(value, load(autocorrelation, (lag - 1) * step), 0, value)
        best_lag = if_less(best, value, lag, best_lag)
        best = if_less(best, value, value, best)
    store(measures, N_LANES, best)
    store(measures, 3 * N_LANES, best_lag)
    for lane in range(N_LANES):
        voicing = min(measures[1, lane] / max(autocorrelation[0, lane], _BAND_FLOOR), np.float32(1))
        share = min(max(voicing, np.float32(0.001)), np.float32(0.999))
        measures[1, lane] = voicing
        measures[2, lane] = np.log(share / (np.float32(1) - share)) * np.float32(4.342944819)
        measures[3, lane] = SAMPLE_RATE / measures[3, lane] if voicing >= _VOICED_FROM else 0
