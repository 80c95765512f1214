"""AUC, average precision and curves of one class: one sort and one pass give every threshold's counts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vocevt.arrays import Array
from vocevt.corpus.reference import UNSCORED
from vocevt.runtime.jit import kernel

_CURVE_POINTS = 100


class RocPoints(NamedTuple):
    """The points of ROC curves, along the last axis, as counts of the frames at or above a falling threshold."""

    n_true: Array
    """True positives."""
    n_false: Array
    """False positives."""

    def average_precision(self) -> Array:
        precision = self.n_true[..., 1:] / np.maximum(self.n_true + self.n_false, 1)[..., 1:]
        return np.asarray(np.vecdot(np.diff(self.n_true), precision) / self.n_true[..., -1])

    def equal_error_rate(self) -> Array:
        """Find the rate at which misses equal false alarms, on a curve that is straight between its points."""
        n_positives, n_negatives = self.n_true[..., -1:], self.n_false[..., -1:]
        is_past = self.n_true * n_negatives >= (n_negatives - self.n_false) * n_positives
        after = is_past.argmax(-1, keepdims=True)
        around = np.concatenate([after - 1, after], axis=-1)
        false_rate = np.take_along_axis(self.n_false, around, -1) / n_negatives
        excess = false_rate + np.take_along_axis(self.n_true, around, -1) / n_positives - 1
        share = excess[..., 0] / (excess[..., 0] - excess[..., 1])
        return np.asarray(false_rate[..., 0] + share * (false_rate[..., 1] - false_rate[..., 0]))

    def figures(self) -> Array:
        """Stack average precision and equal error rate on a new last axis; NaN if all frames are of one kind."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.stack([self.average_precision(), self.equal_error_rate()], axis=-1)


THRESHOLD_FREE = ("ap", "eer")


@dataclass(frozen=True)
class Ranking:
    figures: Array
    """Average precision and equal error rate, from the whole curve."""
    thresholds: Array
    """(_CURVE_POINTS,): of points at even steps along the ROC and precision-recall curves. Some may repeat."""
    points: RocPoints
    """(n_groups, _CURVE_POINTS): each group's frames at those points."""
    wins: Array
    """(n_groups, n_groups): pairs in which an event frame of the row's group outscores another frame of the
    column's, a tie counting half."""
    speaker_wins: Array
    """(n_speakers,): the same within each speaker."""

    def curve(self) -> list[dict[str, float]]:
        n_true, n_false = (counts.sum(axis=0) for counts in self.points)
        n_chosen = n_true + n_false
        # Where nothing is chosen yet, precision is that of the first frames that are.
        first = np.maximum(np.arange(len(n_chosen)), np.flatnonzero(n_chosen)[0])
        rates = [n_true / n_true[-1], n_false / n_false[-1], n_true[first] / n_chosen[first]]
        points = np.column_stack([self.thresholds, *rates])[np.unique(n_chosen, return_index=True)[1]]
        names = ("threshold", "recall", "false_positive_rate", "precision")
        return [dict(zip(names, point, strict=True)) for point in points.round(6).tolist()]


def rank(scores: Array, truth: Array, speakers: Array, groups: Array) -> Ranking:
    """Rank one class's frames. `speakers` (uint32) numbers each frame's speaker, and `groups` each speaker's group."""
    keys, n_groups = _sorted_keys(scores, truth, speakers), groups.max() + 1
    wins, speaker_wins = np.zeros((n_groups, n_groups), np.int64), np.zeros(len(groups), np.int64)
    levels = np.empty((np.count_nonzero(truth == 1), 4), np.int64)
    n_negatives, n_levels = len(keys) - len(levels), _count_wins(keys, groups, wins, speaker_wins, levels)
    bits, n_tied, n_lower, n_not_higher = levels[:n_levels][::-1].T
    # A point lies just above each distinct score of event frames, at it, and at both ends.
    thresholds = np.concatenate([[1], bits.astype(np.uint32).view(np.float32).repeat(2), [0]])
    n_true = np.append(0, n_tied.cumsum()).repeat(2)
    n_below = np.concatenate([[n_negatives], np.column_stack([n_not_higher, n_lower]).ravel(), [0]])
    n_false = n_negatives - n_below
    kept = _thin(n_true / n_true[-1], n_false / n_negatives)
    chosen = np.zeros((_CURVE_POINTS, 2, n_groups), np.int64)
    _count_chosen(keys, groups, n_true[kept] + n_false[kept], chosen)
    figures = RocPoints(n_true.astype(float), n_false.astype(float)).figures()
    points = RocPoints(chosen[:, 1].T, chosen[:, 0].T)
    return Ranking(figures, thresholds[kept], points, wins / 2, speaker_wins / 2)


def _thin(recall: Array, false_rate: Array) -> Array:
    """Pick points at even steps, but finer where misses or false alarms are few. A long leap keeps both its ends."""
    way = (recall + 1 - np.sqrt(1 - recall)) / 2 + np.sqrt(false_rate)
    kept = way.searchsorted(np.linspace(0, 2, _CURVE_POINTS))
    kept[:-1] -= (kept[:-1] == kept[1:]) & (kept[:-1] > 0)
    return np.asarray(kept)


def _sorted_keys(scores: Array, truth: Array, speakers: Array) -> Array:
    """Sort frames as keys of score (31 bits), truth (1) and speaker (32). Floats in [0, 1] sort as their bits do."""
    keys = np.asarray(scores, np.float32).view(np.uint32).astype(np.uint64)
    keys <<= 33
    keys |= speakers
    keys[np.flatnonzero(truth == 1)] |= 1 << 32
    if truth.min() == UNSCORED:
        keys = keys[truth != UNSCORED]
    keys.sort()
    return keys.view(np.int64)


@kernel
def _count_chosen(keys: Array, groups: Array, n_chosen: Array, chosen: Array) -> None:
    """Fill `chosen` (n_points, truth, group) with the counts among the `n_chosen` highest keys."""
    counts, at = np.zeros_like(chosen[0]), len(keys)
    for point in range(len(n_chosen)):
        while at > len(keys) - n_chosen[point]:
            at -= 1
            counts[keys[at] >> 32 & 1, groups[keys[at] & 0xFFFFFFFF]] += 1
        for group in range(counts.shape[1]):
            chosen[point, 0, group], chosen[point, 1, group] = counts[0, group], counts[1, group]


@kernel
def _count_wins(keys: Array, groups: Array, wins: Array, speaker_wins: Array, levels: Array) -> int:
    """Count twice the wins: each event frame gets the other frames below it, then those tied with it as well."""
    of_group, of_speaker = np.zeros(len(wins), np.int64), np.zeros(len(groups), np.int64)
    n_levels = n_negatives = first = 0
    while first < len(keys):
        score, middle = keys[first] >> 33, first
        while middle < len(keys) and keys[middle] >> 32 == 2 * score:
            middle += 1
        stop = middle
        while stop < len(keys) and keys[stop] >> 33 == score:
            stop += 1
        for tied_stop in (first, middle):
            for at in range(first, tied_stop):
                speaker = keys[at] & 0xFFFFFFFF
                of_speaker[speaker] += 1
                of_group[groups[speaker]] += 1
            for at in range(middle, stop):
                speaker = keys[at] & 0xFFFFFFFF
                speaker_wins[speaker] += of_speaker[speaker]
                row = wins[groups[speaker]]
                for group in range(len(row)):
                    row[group] += of_group[group]
        if stop > middle:
            levels[n_levels, 0], levels[n_levels, 1] = score & 0x7FFFFFFF, stop - middle
            levels[n_levels, 2], levels[n_levels, 3] = n_negatives, n_negatives + middle - first
            n_levels += 1
        n_negatives += middle - first
        first = stop
    return n_levels
