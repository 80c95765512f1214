"""Operations along time on (n_frames, n_columns) tables. The first and last frames repeat beyond the ends."""

import numpy as np

from vocevt.arrays import Array
from vocevt.runtime.jit import inline, kernel

MEAN_FRAMES = 1100
"""Means are taken over 11 s, the length of an SVC clip."""
DELTA_REACH_FRAMES = 2
STATISTICS_REACH_FRAMES = 4

_FIXED_POINT = 2.0**24
_N_RUN_FRAMES = 32
"""Up to this many consecutive frames are worked on as one flat row, which fills the CPU's vectors."""


@kernel
def remove_running_mean(table: Array, n_columns: int) -> None:
    """Centre the first columns on their mean over a window that shifts inward at the ends.

    The sums are integers, so that a frame's mean is the same wherever the table begins.
    """
    n_frames = len(table)
    totals = np.zeros((n_frames + 1, n_columns), np.int64)
    for frame in range(n_frames):
        for column in range(n_columns):
            totals[frame + 1, column] = totals[frame, column] + np.int64(table[frame, column] * _FIXED_POINT)
    width = min(MEAN_FRAMES, n_frames)
    scale = 1 / (width * _FIXED_POINT)
    for frame in range(n_frames):
        first = np.uint64(min(max(frame - MEAN_FRAMES // 2, 0), n_frames - width))
        stop = first + np.uint64(width)
        for column in range(n_columns):
            table[frame, column] -= (totals[stop, column] - totals[first, column]) * scale


@kernel
def deltas(table: Array) -> Array:
    """The slope of a regression over two frames each side."""
    n_padded, width = len(table) + 2 * DELTA_REACH_FRAMES, np.uint64(table.shape[1])
    flat = np.empty(n_padded * table.shape[1], np.float32)
    _copy_frames(table, -DELTA_REACH_FRAMES, n_padded, flat)
    slopes = np.empty(table.size, np.float32)
    for index in range(table.size):
        at = np.uint64(index)
        near = flat[at + np.uint64(3) * width] - flat[at + width]
        far = flat[at + np.uint64(4) * width] - flat[at]
        slopes[index] = (near + far + far) * np.float32(0.1)
    return slopes.reshape(table.shape)


@kernel
def fill_statistics(table: Array, frames: Array, features: Array) -> None:
    """Fill `features` for those frames: the columns, their means over nine frames, and their population deviations."""
    width, n_terms = table.shape[1], 2 * STATISTICS_REACH_FRAMES + 1
    share = np.float32(1 / n_terms)
    result = features.reshape(len(frames), 3, width)
    padded, means, deviations = np.empty((3, (_N_RUN_FRAMES + n_terms) * width), np.float32)
    first = 0
    while first < len(frames):
        n_run = 1
        while (
            n_run < min(_N_RUN_FRAMES, len(frames) - first) and frames[first + n_run] == frames[first] + n_run
        ):
            n_run += 1
        _copy_frames(table, frames[first] - STATISTICS_REACH_FRAMES, n_run + n_terms - 1, padded)
        for index in range(n_run * width):
            total = squares = np.float32(0)
            for term in range(n_terms):
                total += padded[np.uint64(index + term * width)]
            mean = total * share
            for term in range(n_terms):
                distance = padded[np.uint64(index + term * width)] - mean
                squares += distance * distance
            means[index], deviations[index] = mean, np.sqrt(squares * share)
        for part, values in enumerate((padded[STATISTICS_REACH_FRAMES * width :], means, deviations)):
            for frame in range(n_run):
                for column in range(width):
                    result[np.uint64(first + frame), part, column] = values[np.uint64(frame * width + column)]
        first += n_run


@inline
def _copy_frames(table: Array, first: int, n_frames: int, flat: Array) -> None:
    width = table.shape[1]
    for frame in range(n_frames):
        source = np.uint64(min(max(first + frame, 0), len(table) - 1))
        for column in range(width):
            flat[np.uint64(frame * width + column)] = table[source, column]
