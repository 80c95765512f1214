"""From the sum of the votes to posteriors."""

import numpy as np

from vocevt.arrays import Array, Arrays, Features, Posteriors
from vocevt.learners.adaboost.blocks import lay_out
from vocevt.learners.adaboost.trees import BoostedTrees, add_votes
from vocevt.learners.binning import to_bins
from vocevt.learners.softmax import softmax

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

    def predict(self, features: Features) -> Posteriors:
        n_classes, context = self._trees.votes.shape[1], self.context_frames
        if not len(features):
            return np.zeros((0, n_classes), np.float32)
        padded = np.pad(to_bins(features, self._edges), ((context, context), (0, 0)), "edge")
        bins = lay_out([padded], context)
        scores = np.zeros((n_classes, bins.shape[1] - 2 * context), np.int32)
        add_votes(scores, bins, *self._trees)
        return to_posteriors(scores[:, : len(features)], self._sharpness)
