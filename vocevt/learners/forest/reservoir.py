"""A bounded random sample of the frames that a forest has learnt from, on which it regrows trees later."""

from typing import NamedTuple

import numpy as np

from vocevt.arrays import Array, Arrays
from vocevt.errors import ConfigError, VocevtError
from vocevt.learners.balancing import Balancing, cut_sub_batches
from vocevt.learners.binning import N_BINS

_EVENT_SHARE = 0.5
"""Garbage fills the rest, and any room that the events leave."""
_PREFIX = "reservoir_"


class Reservoir(NamedTuple):
    bins: Array
    """(n_frames, n_features), in random order."""
    window_bins: Array
    """(n_frames, n_windows): what a second forest saw of the posteriors around each frame."""
    labels: Array
    n_offered: Array
    """(n_classes,): how many frames it is a sample of."""

    @classmethod
    def of(cls, forest: Arrays, n_classes: int, n_features: int, n_windows: int) -> "Reservoir":
        """Take the reservoir from a forest's arrays, or an empty one if they hold none."""
        if _PREFIX + "bins" not in forest:
            bins, window_bins = np.empty((0, n_features), np.uint8), np.empty((0, n_windows), np.uint8)
            return cls(bins, window_bins, np.empty(0, np.int8), np.zeros(n_classes, np.int64))
        bins, window_bins, labels, n_offered = (forest[_PREFIX + field] for field in cls._fields)
        if window_bins.shape[1] < n_windows:
            raise ConfigError("The forest to continue has no second forest. Set model.second_trees to 0.")
        # The kernels do not check bounds.
        if (
            (bins.shape, len(window_bins), len(n_offered))
            != ((len(labels), n_features), len(labels), n_classes)
            or any(part.dtype != np.uint8 or part.max(initial=0) >= N_BINS for part in (bins, window_bins))
            or not np.isin(labels, range(n_classes)).all()
        ):
            raise VocevtError("The model is damaged: its reservoir does not fit its trees.")
        return cls(bins, window_bins[:, :n_windows], labels.astype(np.int8), n_offered)

    def arrays(self) -> Arrays:
        return {_PREFIX + field: array for field, array in self._asdict().items()}

    def balancing(self, garbage_ratio: float) -> Balancing:
        """Cut the frames into sub-batches, as if they were one recording."""
        if not len(self.labels):
            return Balancing(self.labels, np.zeros(1, np.int64), np.empty((0, len(self.n_offered)), np.int64))
        starts = cut_sub_batches(np.array([0, len(self.labels)]))
        return Balancing.of_labels(self.labels, starts, len(self.n_offered), garbage_ratio)

    def refilled(
        self, bins: Array, window_bins: Array, labels: Array, n_frames: int, rng: np.random.Generator
    ) -> "Reservoir":
        """Sample up to `n_frames`, so that each frame of a class, old or new, has the same chance.

        `labels` are the new frames'. Both kinds of bins are those frames' and then this reservoir's.
        """
        n_new = np.bincount(labels[labels >= 0], minlength=len(self.n_offered))
        n_offered = self.n_offered + n_new
        shares = _kept_shares(n_offered, n_frames)
        chosen = []
        for first, candidates, n_wanted in (
            (0, labels, n_new * shares),
            (len(labels), self.labels, self.n_offered * shares),
        ):
            for label, n_of_class in enumerate(n_wanted.astype(np.int64)):
                chosen.append(first + rng.permutation(np.flatnonzero(candidates == label))[:n_of_class])
        rows = rng.permutation(np.concatenate(chosen))
        return Reservoir(
            bins.take(rows, axis=0),
            window_bins.take(rows, axis=0),
            np.concatenate([labels, self.labels])[rows],
            n_offered,
        )


def _kept_shares(n_offered: Array, n_frames: int) -> Array:
    """The share of each class that is kept. The event classes have the same, so that their weights still hold."""
    n_events = n_offered[1:].sum()
    n_kept_events = min(n_events, max(n_frames * _EVENT_SHARE, n_frames - n_offered[0]))
    shares = np.full(len(n_offered), n_kept_events / max(n_events, 1))
    shares[0] = min(1, (n_frames - n_kept_events) / max(n_offered[0], 1))
    return shares
