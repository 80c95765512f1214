"""Running filters over one class's scores. None crosses a recording's ends, where the end values repeat."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vocevt.arrays import Array, Starts
from vocevt.runtime.jit import kernel

_CHUNK_FRAMES = 1024


def convolve(scores: Array, starts: Starts, weights: Array) -> Array:
    """out[t] = sum over i of weights[i] scores[t + i - len(weights) // 2], in float64."""
    padded = np.zeros(-(-len(weights) // 4) * 4)
    padded[: len(weights)] = weights
    out = np.empty(len(scores))
    _convolve(np.array(scores, np.float64), starts, padded, len(weights) // 2, out)
    return out


def hat_basis(offsets: Sequence[int]) -> Array:
    """(n_knots, n_weights): weights that are 1 at one knot and fall straight to 0 at its neighbours.

    `offsets` rise from 0, and are mirrored to give the knots.
    """
    knots = [*(-offset for offset in offsets[:0:-1]), *offsets]
    return np.array([np.interp(np.arange(knots[0], knots[-1] + 1), knots, row) for row in np.eye(len(knots))])


def pad(scores: Array, starts: Starts, n_side: int) -> tuple[Array, Array]:
    """Each recording with its end values repeated `n_side` times, and where each frame then lies."""
    repeats, filled = np.ones(len(scores), np.int64), np.flatnonzero(np.diff(starts))
    repeats[starts[filled]] += n_side
    repeats[starts[filled + 1] - 1] += n_side
    shifts = (2 * np.arange(len(filled)) + 1) * n_side
    return scores.repeat(repeats), np.arange(len(scores)) + shifts.repeat(np.diff(starts)[filled])


def gather_windows(scores: Array, starts: Starts, frames: Array, n_side: int) -> Iterator[Array]:
    """The (n, 2 n_side + 1) scores around `frames`, a block at a time."""
    padded, positions = pad(scores, starts, n_side)
    windows = sliding_window_view(padded, 2 * n_side + 1)
    for first in range(0, len(frames), _CHUNK_FRAMES):
        yield windows[positions[frames[first : first + _CHUNK_FRAMES]] - n_side]


def running_median(scores: Array, starts: Starts, n_frames: int) -> Array:
    from scipy.ndimage import median_filter

    padded, positions = pad(scores, starts, n_frames // 2)
    return np.asarray(median_filter(padded, n_frames)[positions])


def smooth_exponential(scores: Array, starts: Starts, weight: float) -> Array:
    """s[t] = weight x[t] + (1 - weight) s[t - 1], from s[0] = x[0]."""
    smoothed = np.array(scores, np.float64)
    _blend(smoothed, starts, float(weight))
    return smoothed


@kernel
def _blend(scores: Array, starts: Starts, weight: float) -> None:
    for index in range(len(starts) - 1):
        for at in range(starts[index] + 1, starts[index + 1]):
            scores[at] = weight * scores[at] + (1 - weight) * scores[at - 1]


@kernel
def _convolve(scores: Array, starts: Starts, weights: Array, n_before: int, out: Array) -> None:
    # Each output is summed afresh. A running sum would leave rounding noise that breaks ties and ranges.
    window = np.empty(_CHUNK_FRAMES + len(weights))
    for index in range(len(starts) - 1):
        start, stop = starts[index], starts[index + 1]
        for first in range(start, stop, _CHUNK_FRAMES):
            sums = out[first : min(first + _CHUNK_FRAMES, stop)]
            for at in range(len(sums) + len(weights)):
                window[at] = scores[min(max(first + at - n_before, start), stop - 1)]
            for at in range(len(sums)):
                sums[at] = 0.0
            for tap in range(0, len(weights), 4):
                a, b, c, d = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
                x = window[tap:]
                for at in range(len(sums)):
                    sums[at] += (a * x[at] + b * x[at + 1]) + (c * x[at + 2] + d * x[at + 3])
