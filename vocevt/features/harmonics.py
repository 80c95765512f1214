"""The harmonics below 2 kHz in 50 ms windows, which unlike 25 ms ones resolve those of low voices.

A spectrum's *ripple* is the root of its magnitude, less its envelope, scaled to unit length.
"""

from functools import cache

import numpy as np

from vocevt.arrays import Array, Samples
from vocevt.features.fft import N_BINS, N_FFT, real_fft
from vocevt.features.offset import LOUDEST
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE, count_frames
from vocevt.runtime.jit import inline, kernel
from vocevt.runtime.simd import N_LANES, filled, load, store

_LAGS_FRAMES = (1, 3, 6)
HARMONICS = ("periodicity", "pitch", "ripple", "steadiness20", "steadiness60", "steadiness120")
"""The best comb's match with the ripple; its frequency, in octaves over the lowest; the ripple's share of the
spectrum; and the correlation of two ripples that many milliseconds apart."""

_DECIMATION, _N_TAPS = 4, 40
_HOP = HOP_SAMPLES // _DECIMATION
_WINDOW = np.hanning(5 * _HOP + 2)[1:-1].astype(np.float32)
_LEAD_SAMPLES = 2 * HOP_SAMPLES + (_N_TAPS - _DECIMATION) // 2
_N_SPECTRUM = N_BINS // 2 + 1  # every other bin of the FFT, 15.6 Hz apart
_FIRST_BIN, _N_RIPPLE = 4, 112
_ENVELOPE_REACH_BINS = 7
_POWER_FLOOR = np.float32(1e-12)
_LEAST_RIPPLE = np.float32(1e-3)
_LOWEST_HZ, _HIGHEST_HZ, _N_COMBS = 60, 700, 96
_COMB_OCTAVES = float(np.log2(_HIGHEST_HZ / _LOWEST_HZ) / (_N_COMBS - 1))
_MARGIN_FRAMES = N_LANES


def measure_harmonics(samples: Samples) -> Array:
    """(len(HARMONICS), n_frames). The audio's first and last samples repeat beyond its ends."""
    n_frames = count_frames(len(samples))
    n_padded = -(-n_frames // N_LANES) * N_LANES + 2 * _MARGIN_FRAMES
    lead = _LEAD_SAMPLES + _MARGIN_FRAMES * HOP_SAMPLES
    padded = np.pad(samples, (lead, (n_padded + 5) * HOP_SAMPLES - lead - len(samples)), "edge")
    padded = padded.astype(np.float32, copy=False).clip(-LOUDEST, LOUDEST, out=padded)
    measured = np.empty((len(HARMONICS), n_padded), np.float32)
    _measure(padded, *_filters(), measured)
    return measured[:, _MARGIN_FRAMES : _MARGIN_FRAMES + n_frames]


@cache
def _filters() -> tuple[Array, Array]:
    """The low-pass filter's taps, and a comb of unit length for each pitch, which counts low harmonics most."""
    taps = np.sinc((np.arange(_N_TAPS) - (_N_TAPS - 1) / 2) / _DECIMATION) * np.kaiser(_N_TAPS, 5)
    bins_hz = (_FIRST_BIN + np.arange(_N_RIPPLE)) * 2 * SAMPLE_RATE / _DECIMATION / N_FFT
    pitches_hz = np.geomspace(_LOWEST_HZ, _HIGHEST_HZ, _N_COMBS)
    combs = np.cos(2 * np.pi * bins_hz / pitches_hz[:, None]) / np.sqrt(1 + bins_hz / 500)
    combs /= np.linalg.norm(combs, axis=1, keepdims=True)
    return (taps / taps.sum()).astype(np.float32), combs.astype(np.float32)


@kernel
def _measure(samples: Samples, taps: Array, combs: Array, measured: Array) -> None:
    """Work on N_LANES frames at a time. Steadiness is measured a turn later, once the next ones are known."""
    hops = _decimate(samples, taps, measured.shape[1] + 4)
    signal, spectrum = np.empty((N_FFT, N_LANES), np.float32), np.empty((2 * N_BINS, N_LANES), np.float32)
    roots, matches = (
        np.empty((3, _N_SPECTRUM, N_LANES), np.float32),
        np.empty((_N_COMBS, N_LANES), np.float32),
    )
    ripples, scales = np.zeros((_N_RIPPLE, 3 * N_LANES), np.float32), np.empty((2, N_LANES), np.float32)
    for first in range(0, measured.shape[1], N_LANES):
        _window(hops, first, signal)
        real_fft(signal, spectrum)
        _add_ripples(spectrum, roots, scales, ripples, measured[2, first:])
        _match_combs(ripples, combs, matches)
        _best_combs(matches, measured[0, first:], measured[1, first:])
        for row, lag in enumerate(_LAGS_FRAMES):
            total = filled(0)
            for middle in range(N_LANES, ripples.size, 3 * N_LANES):
                total = total + load(ripples, middle - lag) * load(ripples, middle + lag)
            store(measured[3 + row], max(first - N_LANES, 0), total)


@inline
def _decimate(samples: Samples, taps: Array, n_hops: int) -> Array:
    """(_HOP, n_hops) at 4 kHz: a column for each hop, so that the same sample of N_LANES frames is one vector."""
    hops = np.empty((_HOP, n_hops), np.float32)
    for hop in range(n_hops):
        source = samples[hop * HOP_SAMPLES :]
        for row in range(_HOP):
            hops[row, hop] = _dot(source[row * _DECIMATION :], taps)
    return hops


@inline
def _dot(samples: Samples, taps: Array) -> np.float32:
    even = odd = np.float32(0)
    for at in range(0, _N_TAPS // 2, 2):  # the taps are symmetric
        even += (samples[at] + samples[_N_TAPS - 1 - at]) * taps[at]
        odd += (samples[at + 1] + samples[_N_TAPS - 2 - at]) * taps[at + 1]
    return even + odd


@inline
def _window(hops: Array, first: int, signal: Array) -> None:
    """Window the frames, less their means. Their first samples go first, so that a constant leaves exactly 0."""
    level, total = load(hops, first), filled(0)
    for n in range(len(_WINDOW)):
        sample = load(hops, n % _HOP * hops.shape[1] + n // _HOP + first) - level
        store(signal, n * N_LANES, sample)
        total = total + sample
    mean = total * (1 / len(_WINDOW))
    for n in range(len(_WINDOW)):
        store(signal, n * N_LANES, (load(signal, n * N_LANES) - mean) * _WINDOW[n])
    for n in range(len(_WINDOW), N_FFT):
        store(signal, n * N_LANES, 0)


@inline
def _add_ripples(spectrum: Array, roots: Array, scales: Array, ripples: Array, shares: Array) -> None:
    """Shift `ripples`, which holds three vectors of frames, by this one. `roots` and `scales` are work space."""
    for k in range(_N_SPECTRUM):
        real, imaginary = load(spectrum, 4 * k * N_LANES), load(spectrum, (4 * k + 1) * N_LANES)
        store(roots, k * N_LANES, real * real + imaginary * imaginary + _POWER_FLOOR)
    plain, envelope = roots[0].reshape(-1), roots[2]
    for at in range(len(plain)):
        plain[at] = np.sqrt(np.sqrt(plain[at]))
    for turn in range(2):
        _smooth(roots[turn], roots[turn + 1])
    of_ripple, of_spectrum = filled(0), filled(0)
    for at in range(_FIRST_BIN * N_LANES, (_FIRST_BIN + _N_RIPPLE) * N_LANES, N_LANES):
        root = load(plain, at)
        ripple = root - load(envelope, at)
        store(plain, at, ripple)
        of_ripple, of_spectrum = of_ripple + ripple * ripple, of_spectrum + root * root
    store(scales, 0, of_ripple)
    store(scales, N_LANES, of_spectrum)
    for lane in range(N_LANES):
        shares[lane] = np.sqrt(scales[0, lane] / scales[1, lane])
        # The rounding errors of a flat spectrum must not be scaled up to a ripple.
        is_flat = shares[lane] < _LEAST_RIPPLE
        scales[0, lane] = 0 if is_flat else 1 / np.sqrt(scales[0, lane])
    for k in range(_N_RIPPLE):
        row = ripples[k]
        store(row, 0, load(row, N_LANES))
        store(row, N_LANES, load(row, 2 * N_LANES))
        store(row, 2 * N_LANES, load(plain, (_FIRST_BIN + k) * N_LANES) * load(scales, 0))


@inline
def _smooth(values: Array, means: Array) -> None:
    """A moving average over bins, whose ends repeat."""
    reach, last, total = _ENVELOPE_REACH_BINS, _N_SPECTRUM - 1, filled(0)
    for k in range(-reach, reach):
        total = total + load(values, max(k, 0) * N_LANES)
    for k in range(_N_SPECTRUM):
        total = total + load(values, min(k + reach, last) * N_LANES)
        store(means, k * N_LANES, total * (1 / (2 * reach + 1)))
        total = total - load(values, max(k - reach, 0) * N_LANES)


@inline
def _match_combs(ripples: Array, combs: Array, matches: Array) -> None:
    """Multiply the newest vector of ripples with every comb; with four at a time, the additions overlap."""
    for comb in range(0, _N_COMBS, 4):
        first = second = third = fourth = filled(0)
        for k in range(_N_RIPPLE):
            ripple = load(ripples, (3 * k + 2) * N_LANES)
            first, second = first + ripple * combs[comb, k], second + ripple * combs[comb + 1, k]
            third, fourth = third + ripple * combs[comb + 2, k], fourth + ripple * combs[comb + 3, k]
        for offset, total in enumerate((first, second, third, fourth)):
            store(matches, (comb + offset) * N_LANES, total)


@inline
def _best_combs(matches: Array, periodicity: Array, pitch: Array) -> None:
    """Find each frame's best comb, and its pitch at the top of a parabola through its neighbours."""
    for lane in range(N_LANES):
        best, top = 0, matches[0, lane]
        for comb in range(1, _N_COMBS):
            if matches[comb, lane] > top:
                best, top = comb, matches[comb, lane]
        lower, higher = matches[max(best - 1, 0), lane], matches[min(best + 1, _N_COMBS - 1), lane]
        between = (higher - lower) / (2 * (2 * top - lower - higher) + 1e-9)
        periodicity[lane], pitch[lane] = top, (best + between) * _COMB_OCTAVES
