"""The best weighted Gini test in a histogram of class counts."""

import numpy as np

from vocevt.arrays import Array
from vocevt.runtime.jit import subroutine

_ROUNDING = np.float32(1e-5)
"""A gain under this share of the leaf's weight is float32's rounding."""


@subroutine
def best_test(histogram: Array, weights: Array, least_frames: int, least_gain: float) -> tuple[int, int]:
    """The column and threshold that lower the impurity most, or (-1, -1) if none does.

    `histogram` is (n_classes, n_bins, width) and becomes its running sum over bins. With class weights w_c on a
    side, impurity falls as the sum over both sides of sum(w_c^2) / sum(w_c) rises.
    """
    n_classes, n_bins, width = histogram.shape
    work = np.zeros((5, n_bins * width), np.float32)
    left, left_squares, right, right_squares, n_left = work[0], work[1], work[2], work[3], work[4]
    n_frames = parent = parent_squares = np.float32(0)
    for label in range(n_classes):
        for level in range(1, n_bins):
            below, running = histogram[label, level - 1], histogram[label, level]
            for column in range(width):
                running[column] += below[column]
        counts = histogram[label].reshape(-1)
        total, weight = np.float32(histogram[label, -1, 0]), weights[label]
        for test in range(len(counts)):
            count = np.float32(counts[test])
            on_left, on_right = count * weight, (total - count) * weight
            n_left[test] += count
            left[test] += on_left
            left_squares[test] += on_left * on_left
            right[test] += on_right
            right_squares[test] += on_right * on_right
        n_frames += total
        parent += total * weight
        parent_squares += (total * weight) * (total * weight)

    least, scores = np.float32(least_frames), left
    for test in range(len(scores)):
        score = left_squares[test] / left[test] + right_squares[test] / right[test]
        is_allowed = (n_left[test] >= least) & (n_frames - n_left[test] >= least)
        scores[test] = score if is_allowed else np.float32(0)
    best, best_score = -1, parent_squares / parent + max(np.float32(least_gain), parent * _ROUNDING)
    for test in range(len(scores)):
        if scores[test] > best_score:
            best, best_score = test, scores[test]
    return (best % width, best // width) if best >= 0 else (-1, -1)
