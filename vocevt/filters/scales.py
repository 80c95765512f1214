"""Order-preserving maps: from posteriors to log odds, and from any filter's output back into [0, 1]."""

import numpy as np
from numpy.typing import DTypeLike

from vocevt.arrays import Array, Arrays

_SHARES = (1 - np.cos(np.linspace(0, np.pi, 257))) / 2
"""Quantiles, closer together in the tails."""
_RANK_SHARE = 0.02


def log_odds(scores: Array, floor: float, dtype: DTypeLike = np.float64) -> Array:
    """Take log odds. `floor` keeps 0 and 1 finite, and a larger one makes the map more nearly linear."""
    scores = np.asarray(scores, dtype)
    return np.asarray(np.log((scores + floor) / (1 - scores + floor)))


def fit_rescaling(outputs: Array, raw: Array, limit: float) -> Arrays:
    """A map that gives `outputs` the distribution of `raw`. No output of the filter can exceed ±`limit`.

    A straight line or a sigmoid would press the many outputs near "nothing here" into a few float32 values,
    and shift the point at which a class outweighs garbage. Some of the rank is mixed in, so that the map
    still rises where raw scores are tied.
    """
    shares = _SHARES[1:-1]
    knots, firsts = np.unique(np.quantile(outputs, shares), return_index=True)
    values = (1 - _RANK_SHARE) * np.quantile(raw, shares) + _RANK_SHARE * (0.01 + 0.98 * shares)
    return {
        "knots": np.hstack([-limit - 1, knots, limit + 1]),
        "knot_values": np.hstack([0, values[firsts], 1]),
    }


def rescale(fitted: Arrays, outputs: Array) -> Array:
    return np.asarray(np.interp(outputs, fitted["knots"], fitted["knot_values"]))
