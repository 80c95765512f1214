"""How far a figure, or a difference between two, would move if the models were trained with other seeds."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from vocevt.arrays import Array
from vocevt.metrics.bootstrap import N_RESAMPLES


class Variance(NamedTuple):
    """A variance that was estimated from a few seeds."""

    value: float
    n_degrees: float

    def times(self, factor: float) -> "Variance":
        return Variance(self.value * factor, self.n_degrees)

    def plus(self, other: "Variance") -> "Variance":
        """Add an independent variance, with Welch and Satterthwaite's degrees of freedom.

        Theirs are too many where one side has very few, so the cap falls towards that side's as the two part.
        """
        fewer, more = sorted([self.n_degrees, other.n_degrees])
        total, most = self.value + other.value, fewer * (1 + fewer / more)
        spread = self.value**2 / self.n_degrees + other.value**2 / other.n_degrees
        return Variance(total, min(total**2 / spread, most) if spread else most)

    def errors(self) -> Array:
        """Give an error for each resample, from Student's t distribution."""
        return math.sqrt(self.value) * _student_errors(max(1, math.floor(self.n_degrees + 1e-9)))


def between_seeds(by_fold: Sequence[Sequence[float]]) -> Variance | None:
    """Pool the variance within each fold's values, which differ in seed. None if no fold has two."""
    n_degrees = sum(len(values) - 1 for values in by_fold)
    if not n_degrees:
        return None
    return Variance(sum(float(np.var(values)) * len(values) for values in by_fold) / n_degrees, n_degrees)


@cache
def _student_errors(n_degrees: int) -> Array:
    """Shuffle evenly spaced quantiles. Random draws would get the long tails wrong by a tenth."""
    from scipy.special import stdtrit

    quantiles = stdtrit(n_degrees, (np.arange(N_RESAMPLES) + 0.5) / N_RESAMPLES)
    return np.random.default_rng(0).permutation(quantiles)
