"""Probabilistic time series smoothing with masks (Gupta et al. 2013)."""

from itertools import product
from typing import Literal

import numpy as np

from vocevt.arrays import Array, Arrays, Starts
from vocevt.filters.kernels import convolve, gather_windows
from vocevt.filters.logistic import fit_logistic, sigmoid
from vocevt.filters.per_class import ClassFilter, LabelledSignal, Signal
from vocevt.filters.scales import log_odds
from vocevt.filters.windows import WIDTHS, triangular_weights
from vocevt.metrics.events import find_runs

_FLOOR = 1e-7
_N_CASES = 20_000
_OFF = 0.0
_NEVER = 2.0
_MASK_PARAMETERS = ("low", "high", "reach_frames", "weak", "short_frames", "sure")


class Probabilistic(ClassFilter):
    """Two moving averages, a logistic regression, then three masking rules (Gupta et al. 2013)."""

    type: Literal["probabilistic"] = "probabilistic"

    def fit_class(self, dev: LabelledSignal, rng: np.random.Generator) -> Arrays:
        width = dev.best_of(WIDTHS[:-2], lambda n: convolve(dev.scores, dev.starts, triangular_weights(n)))
        fitted = {"frames": np.array(width), "weights": triangular_weights(width)}
        fitted |= _fit_regression(dev, log_odds(convolve(dev.scores, dev.starts, fitted["weights"]), _FLOOR))
        masks = _tune_masks(dev, _regress(fitted, dev.scores, dev.starts))
        return fitted | dict(zip(_MASK_PARAMETERS, map(np.array, masks), strict=True))

    def apply_class(self, fitted: Arrays, raw: Signal) -> Array:
        low, high, reach, weak, short, sure = (fitted[name].item() for name in _MASK_PARAMETERS)
        scores, starts = _regress(fitted, raw.scores, raw.starts), raw.starts
        scores = zero_far_lows(scores, starts, low, high, reach)
        return raise_sure(zero_weak_islands(scores, starts, weak, short), sure)


def zero_far_lows(scores: Array, starts: Starts, low: float, high: float, reach_frames: int) -> Array:
    """Zero frames under `low` with no frame of `high` or more within reach."""
    near = convolve(scores >= high, starts, np.ones(2 * reach_frames + 1)) > 0
    return np.asarray(scores * (near | (scores >= low)))


def zero_weak_islands(scores: Array, starts: Starts, weak: float, short_frames: int) -> Array:
    """Zero stretches between zeros that are shorter than `short_frames` and stay under `weak`."""
    firsts, stops = find_runs(scores > 0, starts)
    kept = (stops - firsts >= short_frames) | (np.maximum.reduceat(scores, firsts) >= weak)
    masked = scores.copy()
    masked[scores > 0] *= kept.repeat(stops - firsts)
    return masked


def raise_sure(scores: Array, sure: float) -> Array:
    return np.where(scores >= sure, 1, scores)


def _fit_regression(dev: LabelledSignal, inputs: Array) -> Arrays:
    """Fit the logistic regression to equal numbers of event frames and other frames."""
    n_cases = min(_N_CASES, *(int(np.count_nonzero(dev.truth == kind)) for kind in (0, 1)))
    frames = dev.sample(n_cases, n_cases)
    windows = np.concatenate(list(gather_windows(inputs, dev.starts, frames, 2)))
    signed = np.column_stack([windows[:, ::2], np.ones(len(frames))]) * (2 * dev.truth[frames, None] - 1)
    before, centre, after, intercept = map(np.array, fit_logistic(signed, 1e-3 * np.eye(4)))
    return {"slope_before": before, "slope_centre": centre, "slope_after": after, "intercept": intercept}


def _regress(fitted: Arrays, scores: Array, starts: Starts) -> Array:
    slopes = np.array([fitted["slope_before"], 0, fitted["slope_centre"], 0, fitted["slope_after"]])
    inputs = log_odds(convolve(scores, starts, fitted["weights"]), _FLOOR)
    logits = convolve(inputs, starts, slopes) + fitted["intercept"]
    # Past 8 the logits grow slowly, or float32 would round the surest frames to one value.
    return sigmoid(np.minimum(logits, 8) + np.log1p((logits - 8).clip(min=0))).astype(np.float32)


def _tune_masks(dev: LabelledSignal, scores: Array) -> tuple[float, ...]:
    """Tune _MASK_PARAMETERS, one mask at a time. Each first choice turns the mask off, and wins a tie."""
    lows = np.quantile(scores, [0.1, 0.3, 0.5, 0.7]).tolist()
    highs = np.quantile(scores[dev.truth == 1], [0.05, 0.2, 0.5]).tolist()
    low, high, reach = dev.best_of(
        [(_OFF, _OFF, 0), *product(lows, highs, (10, 40))],
        lambda choice: zero_far_lows(scores, dev.starts, *choice),
    )
    unmasked = zero_far_lows(scores, dev.starts, low, high, reach)
    weak, short = dev.best_of(
        [(_OFF, 0), *product([*lows, *highs], (5, 15, 40))],
        lambda choice: zero_weak_islands(unmasked, dev.starts, *choice),
    )
    masked = zero_weak_islands(unmasked, dev.starts, weak, short)
    sures = np.quantile(scores[dev.truth == 1], [0.99, 0.95, 0.9, 0.8]).tolist()
    sure = dev.best_of([_NEVER, *sures], lambda choice: raise_sure(masked, choice))
    return low, high, reach, weak, short, sure
