"""The contours that `long-context` takes its windows over: one value for each frame."""

from functools import cache
from itertools import pairwise

import numpy as np

from vocevt.arrays import Array, Features, Samples
from vocevt.features.analysis import ANALYSIS_REACH_FRAMES, N_BANDS, N_MFCCS, analyse, cepstral_projection
from vocevt.features.contours import MEAN_FRAMES, deltas, remove_running_mean
from vocevt.features.harmonics import HARMONICS, measure_harmonics
from vocevt.features.windows import Windows, around
from vocevt.frames import count_frames

MFCCS = tuple(f"mfcc{number}" for number in range(1, N_MFCCS + 1))
_BAND_EDGES = (0, 2, 4, 7, 10, 14, 18, 22, N_BANDS)
BANDS = tuple(f"band{number}" for number in range(1, len(_BAND_EDGES)))
_SHARES = {f"{band}_share": band for band in ("band1", "band2", "band5")}
SHARES = tuple(_SHARES)
_MODULATIONS = {
    "energy_flutter": ("energy", 3, 9),
    "energy_pulse": ("energy", 7, 21),
    "band5_flutter": ("band5", 3, 9),
    "band5_pulse": ("band5", 7, 21),
    "mfcc1_sway": ("mfcc1", 17, 51),
}
"""Each is the distance between a contour's means over two widths, which passes one band of modulation."""
MODULATIONS = tuple(_MODULATIONS)
_FLUX_LAGS_FRAMES = {"flux20": 1, "flux60": 3, "flux120": 6}
_N_FLUX_MFCCS = 8

_CENTRED = (*MFCCS, *BANDS, "energy")
_ANALYSED = (*_CENTRED, "voicing", "zcr")
_FROM_PITCH = ("relative_pitch", "pitch_change", "pitch_slope")
CONTOURS = (
    *_ANALYSED,
    *SHARES,
    *_FLUX_LAGS_FRAMES,
    "energy_change",
    *MODULATIONS,
    *HARMONICS,
    *_FROM_PITCH,
    "loud",
    "voiced",
)
"""The last two are weights."""
CONTOURS_REACH_FRAMES = MEAN_FRAMES + ANALYSIS_REACH_FRAMES + 25

_VOICED_FROM = 0.35
_LARGEST_STEP_OCTAVES = 0.15


def trace_contours(samples: Samples) -> Features:
    """(n_frames, len(CONTOURS))."""
    if not count_frames(len(samples)):
        return np.empty((0, len(CONTOURS)), np.float32)
    harmonics = dict(zip(HARMONICS, measure_harmonics(samples), strict=True))
    contours = _spectral(samples) | harmonics | _from_pitch(harmonics["pitch"], harmonics["periodicity"])
    return np.ascontiguousarray(np.array([contours[name] for name in CONTOURS], np.float32).T)


def _spectral(samples: Samples) -> dict[str, Array]:
    measured = analyse(samples, _projection(), remove_offset=True)
    remove_running_mean(measured, len(_CENTRED))
    *centred, voicing, _, _, zcr = measured.T
    contours = dict(zip(_ANALYSED, (*centred, voicing, zcr), strict=True))
    energy = contours["energy"]
    contours |= {name: contours[band] - energy for name, band in _SHARES.items()}
    contours["energy_change"] = np.abs(deltas(energy.reshape(-1, 1).copy())[:, 0])
    contours["loud"] = np.exp(energy.clip(-10, 8) / 2)
    means = _smoothing().measure(measured).T.copy()
    for name, lag in _FLUX_LAGS_FRAMES.items():
        contours[name] = np.sqrt(sum(_step(mfcc, lag) ** 2 for mfcc in means[:_N_FLUX_MFCCS]))
    narrow, wide = means[_N_FLUX_MFCCS::2], means[_N_FLUX_MFCCS + 1 :: 2]
    return contours | dict(zip(MODULATIONS, np.abs(narrow - wide), strict=True))


def _from_pitch(pitch: Array, periodicity: Array) -> dict[str, Array]:
    """A larger step than _LARGEST_STEP_OCTAVES is no glide: the voice stopped, or another comb won."""
    voiced, step = np.maximum(periodicity - _VOICED_FROM, 0.01) ** 2, _step(pitch, 1)
    terms = np.column_stack([voiced * pitch, voiced])
    centred = terms.copy()
    remove_running_mean(centred, 2)
    weighted_mean, mean_weight = (terms - centred).T
    is_glide = (np.abs(step) < _LARGEST_STEP_OCTAVES) & (periodicity > _VOICED_FROM + 0.1)
    return {
        "relative_pitch": pitch - weighted_mean / mean_weight,
        "pitch_change": np.minimum(np.abs(step), _LARGEST_STEP_OCTAVES),
        "pitch_slope": np.where(is_glide, step, 0),
        "voiced": voiced,
    }


def _step(contour: Array, lag: int) -> Array:
    """The change from `lag` frames before each frame to as many after it."""
    padded = np.concatenate([contour[:1].repeat(lag), contour, contour[-1:].repeat(lag)])
    return np.asarray(padded[2 * lag :] - padded[: -2 * lag])


@cache
def _smoothing() -> Windows:
    """The MFCCs that flux is measured on, and then two means for each modulation."""
    windows = around(MFCCS[:_N_FLUX_MFCCS], "mean", (3,))
    for contour, *widths in _MODULATIONS.values():
        windows += around((contour,), "mean", widths)
    return Windows(_CENTRED, windows)


@cache
def _projection() -> Array:
    """From log mel bands to the MFCCs, and to the means of neighbouring bands."""
    means = [np.eye(N_BANDS)[first:stop].mean(axis=0) for first, stop in pairwise(_BAND_EDGES)]
    return np.vstack([cepstral_projection(), *means]).astype(np.float32)
