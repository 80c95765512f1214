"""Filters with one setting each: means, Gosztolya's two controls, the median and exponential smoothing."""

from typing import Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Array, Arrays, Posteriors, Starts
from vocevt.filters.kernels import convolve, running_median, smooth_exponential
from vocevt.filters.per_class import ClassFilter, LabelledSignal, Signal, weight_rows
from vocevt.store.tables import Row

_WIDEST = 2001
WIDTHS = (1, 3, 5, 9, 13, 17, 21, 25, 31, 37, 43, 51, 61, 71, 85, 101, 129, 161, 201)
"""The widths that tuning tries, in frames."""


def flat_weights(n_frames: int) -> Array:
    return np.full(n_frames, 1 / n_frames)


def triangular_weights(n_frames: int) -> Array:
    """The weights of two moving averages of `n_frames`, one after the other."""
    return np.convolve(flat_weights(n_frames), flat_weights(n_frames))


class MovingAverage(ClassFilter):
    """The mean over a window, as in Abou-Zleikha et al. (2014)."""

    type: Literal["moving-average"] = "moving-average"
    frames: int | None = Field(13, ge=1, le=_WIDEST)
    """The window's width. With null it is tuned on dev for each class."""

    @property
    def learns_from_dev(self) -> bool:
        return self.frames is None

    def fit_class(self, dev: LabelledSignal, rng: np.random.Generator) -> Arrays:
        width = self.frames or dev.best_of(
            WIDTHS, lambda n: convolve(dev.scores, dev.starts, flat_weights(n))
        )
        return {"frames": np.array(width), "weights": flat_weights(width)}

    def apply(self, fitted: Arrays, posteriors: Posteriors, starts: Starts) -> Posteriors:
        if self.frames is None:
            return super().apply(fitted, posteriors, starts)
        # Abou-Zleikha et al. smooth garbage too, and scale each frame to sum to one.
        smoothed, totals = np.empty(posteriors.shape, np.float32), np.zeros(len(posteriors))
        for column, scores in enumerate(posteriors.T):
            smoothed[:, column] = convolve(scores, starts, flat_weights(self.frames))
            totals += smoothed[:, column]
        smoothed /= np.where(totals > 0, totals, 1).astype(np.float32)[:, None]
        return smoothed


class _Control(ClassFilter):
    """Weights as wide as the genetic filter's, chosen without a look at the data."""

    frames: int = Field(129, ge=1, le=_WIDEST)
    """The window's width."""

    @property
    def learns_from_dev(self) -> bool:
        return False


class Constant(_Control):
    """Gosztolya's control filter with equal weights."""

    type: Literal["constant"] = "constant"

    def fit_class(self, dev: LabelledSignal, rng: np.random.Generator) -> Arrays:
        return {"weights": flat_weights(self.frames)}


class Random(_Control):
    """Gosztolya's control filter with random weights that sum to one."""

    type: Literal["random"] = "random"

    def fit_class(self, dev: LabelledSignal, rng: np.random.Generator) -> Arrays:
        weights = 1 - rng.random(self.frames)
        return {"weights": weights / weights.sum()}


class Median(ClassFilter):
    """The median over a window, the usual choice in sound event detection."""

    type: Literal["median"] = "median"
    frames: int | None = Field(None, ge=1, le=_WIDEST)
    """The window's width. With null it is tuned on dev for each class."""

    @property
    def learns_from_dev(self) -> bool:
        return self.frames is None

    def fit_class(self, dev: LabelledSignal, rng: np.random.Generator) -> Arrays:
        width = self.frames or dev.best_of(WIDTHS, lambda n: running_median(dev.scores, dev.starts, n))
        return {"frames": np.array(width)}

    def apply_class(self, fitted: Arrays, raw: Signal) -> Array:
        return running_median(raw.scores, raw.starts, int(fitted["frames"]))


class Exponential(ClassFilter):
    """Simple exponential smoothing: each frame is blended with its past."""

    type: Literal["exponential"] = "exponential"
    weight: float | None = Field(None, ge=0.001, le=1)
    """The share of the present frame. With null it is tuned on dev for each class."""

    @property
    def learns_from_dev(self) -> bool:
        return self.weight is None

    def fit_class(self, dev: LabelledSignal, rng: np.random.Generator) -> Arrays:
        choices = np.geomspace(1, 0.005, 30).round(4).tolist()
        weight = self.weight or dev.best_of(choices, lambda a: smooth_exponential(dev.scores, dev.starts, a))
        return {"weight": np.array(weight)}

    def apply_class(self, fitted: Arrays, raw: Signal) -> Array:
        return smooth_exponential(raw.scores, raw.starts, float(fitted["weight"]))

    def class_tables(self, fitted: Arrays) -> dict[str, list[Row]]:
        weight = float(fitted["weight"])
        past = weight * (1 - weight) ** np.arange(round(5 / weight))  # all but 1% of the response
        return super().class_tables(fitted) | {"weights": weight_rows(np.pad(past[::-1], (0, len(past) - 1)))}
