"""The FIR filter that best predicts the label (Gupta et al. 2016)."""

from typing import Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Array, Arrays
from vocevt.corpus.reference import UNSCORED
from vocevt.filters.kernels import convolve, gather_windows
from vocevt.filters.per_class import ClassFilter, LabelledSignal
from vocevt.filters.scales import fit_rescaling


class LeastSquares(ClassFilter):
    """The weights, and an intercept, with the least squared error against the 0/1 label."""

    type: Literal["least-squares"] = "least-squares"
    context_frames: int | None = Field(None, ge=0, le=500)
    """Frames on each side. With null it is 50 for a class named filler and 100 for any other."""

    def fit_class(self, dev: LabelledSignal, rng: np.random.Generator) -> Arrays:
        n_side = self.context_frames
        if n_side is None:
            n_side = 50 if dev.label == "filler" else 100
        weights, intercept = _solve(dev, n_side)
        # The intercept changes no rank, so the rescaling stands in for it.
        smoothed = convolve(dev.scores, dev.starts, weights)
        rescaling = fit_rescaling(smoothed, dev.scores, np.abs(weights).sum())
        return {"weights": weights, "intercept": np.array(intercept), **rescaling}


def _solve(dev: LabelledSignal, n_side: int) -> tuple[Array, float]:
    frames, n_taps = np.flatnonzero(dev.truth != UNSCORED), 2 * n_side + 1
    products, sums, targets = np.zeros((n_taps, n_taps)), np.zeros((2, n_taps)), dev.truth[frames]
    n_done = 0
    for windows in gather_windows(dev.scores.astype(np.float64), dev.starts, frames, n_side):
        products += windows.T @ windows
        sums += np.stack([np.ones(len(windows)), targets[n_done : n_done + len(windows)]]) @ windows
        n_done += len(windows)
    means, target_means = sums / len(frames)
    covariance = products / len(frames) - np.outer(means, means)
    weights = np.linalg.lstsq(covariance, target_means - means * targets.mean(), rcond=1e-10)[0]
    return weights, float(targets.mean() - weights @ means)
