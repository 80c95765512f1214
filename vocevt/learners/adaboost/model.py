"""From the sum of the votes to posteriors."""

import numpy as np

from vocevt.arrays import Array, Arrays, Features, Posteriors, read_only
from vocevt.learners.adaboost.blocks import lay_out
from vocevt.learners.adaboost.trees import NEVER, BoostedTrees, add_votes
from vocevt.learners.binning import to_bins
from vocevt.learners.softmax import softmax
from vocevt.learners.swapping import Swap

_N_CALIBRATION_FRAMES = 20_000
_LABEL_SMOOTHING = 0.01


def to_posteriors(scores: Array, sharpness: float) -> Posteriors:
    """The softmax of `scores`, (n_classes, n_frames), with `sharpness` as its inverse temperature."""
    return softmax(scores.astype(np.float32).T * np.float32(sharpness))


def fit_sharpness(scores: Array, labels: Array) -> float:
    """The factor on the scores that gives these labelled frames the least class-balanced log loss.

    Boosting pushes its margins up without end, and taken as log odds they would round to ties at 0 and 1. The
    targets are smoothed, as in Platt scaling, so the factor stays finite if no frame is wrong.
    """
    n_classes = len(scores)
    members = [np.flatnonzero(labels == label) for label in range(n_classes)]
    members = [frames[:: 1 + len(frames) * n_classes // _N_CALIBRATION_FRAMES] for frames in members]
    chosen = np.concatenate(members)
    shares = np.concatenate([np.ones(len(frames)) / max(len(frames), 1) for frames in members])
    sample = scores[:, chosen]
    targets = (labels[chosen] == np.arange(n_classes)[:, None]) * (
        1 - _LABEL_SMOOTHING
    ) + _LABEL_SMOOTHING / n_classes
    # The loss is convex in the factor, so the sign of its slope halves the range of the factor's logarithm.
    low, high = -20.0, 0.0
    for _ in range(12):
        middle = (low + high) / 2
        slope = ((to_posteriors(sample, np.exp(middle)).T - targets) * sample).sum(axis=0) @ shares
        low, high = (low, middle) if slope > 0 else (middle, high)
    return float(np.exp(high))


class BoostedModel:
    def __init__(self, arrays: Arrays, context_frames: int) -> None:
        self.context_frames = context_frames
        self._trees = BoostedTrees.of(arrays, arrays["edges"].shape[1], 2 * context_frames + 1)
        self._edges = arrays["edges"]
        self._sharpness = float(arrays["sharpness"][0])
        self._by_columns: dict[tuple[int, ...], BoostedTrees] = {}

    def predict(self, features: Features) -> Posteriors:
        if not len(features):
            return np.zeros((0, self._trees.votes.shape[1]), np.float32)
        scores = self._sum_votes(self._trees, self._lay_out(features, self._edges))
        return to_posteriors(scores[:, : len(features)], self._sharpness)

    def swapping(self, features: Features) -> Swap:
        """Only the trees that test a swapped column vote again."""
        bins = self._lay_out(features, self._edges)
        scores, changed = self._sum_votes(self._trees, bins), bins.copy()

        def swap(columns: list[int], values: Features) -> Posteriors:
            trees = self._trees_testing(tuple(columns))
            changed[columns] = self._lay_out(values, self._edges.take(columns, axis=1))
            change = self._sum_votes(trees, read_only(changed)) - self._sum_votes(trees, bins)
            changed[columns] = bins[columns]
            return to_posteriors((scores + change)[:, : len(features)], self._sharpness)

        return swap

    def _trees_testing(self, columns: tuple[int, ...]) -> BoostedTrees:
        if columns not in self._by_columns:
            is_tested = np.isin(self._trees.features, columns) & (self._trees.thresholds != NEVER)
            self._by_columns[columns] = BoostedTrees(*(array[is_tested.any(axis=1)] for array in self._trees))
        return self._by_columns[columns]

    def _lay_out(self, features: Features, edges: Array) -> Array:
        context = self.context_frames
        return lay_out([np.pad(to_bins(features, edges), ((context, context), (0, 0)), "edge")], context)

    def _sum_votes(self, trees: BoostedTrees, bins: Array) -> Array:
        scores = np.zeros((trees.votes.shape[1], bins.shape[1] - 2 * self.context_frames), np.int32)
        add_votes(scores, bins, *trees)
        return scores
