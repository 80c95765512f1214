"""Class balancing (Abou-Zleikha et al. 2014): undersample garbage to match the events, then weight classes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vocevt.arrays import Array
from vocevt.corpus.reference import Reference
from vocevt.learners.splitmix import below, new_stream, shuffle_first
from vocevt.runtime.jit import kernel

SUB_BATCH_FRAMES = 1100
"""A longer recording is cut into equal sub-batches of about this length, which is an SVC clip's."""


@dataclass(frozen=True)
class Balancing:
    labels: Array
    """(n_frames,), as in the reference."""
    starts: Array
    """(n_sub_batches + 1,): where each sub-batch begins."""
    kept: Array
    """(n_sub_batches, n_classes): the frames of each class that one draw takes from each sub-batch."""

    @classmethod
    def of(cls, reference: Reference, step: int = 1, garbage_ratio: float = 1) -> "Balancing":
        """Balance every `step`-th frame of the reference; frame numbers then count only those."""
        starts = -(-cut_sub_batches(reference.starts) // step)
        labels = np.ascontiguousarray(reference.labels[::step])
        return cls.of_labels(labels, starts, len(reference.classes) + 1, garbage_ratio)

    @classmethod
    def of_labels(cls, labels: Array, starts: Array, n_classes: int, garbage_ratio: float) -> "Balancing":
        pieces = np.split(labels, starts[1:-1])
        kept = np.array([np.bincount(piece[piece >= 0], minlength=n_classes) for piece in pieces])
        n_wanted = np.ceil(kept[:, 1:].sum(axis=1) * garbage_ratio).astype(np.int64)
        kept[:, 0] = _garbage_quotas(kept[:, 0], n_wanted)
        return cls(labels, starts, kept)

    def followed_by(self, other: "Balancing") -> "Balancing":
        return Balancing(
            np.concatenate([self.labels, other.labels]),
            np.concatenate([self.starts, other.starts[1:] + len(self.labels)]),
            np.concatenate([self.kept, other.kept]),
        )

    @property
    def n_sub_batches(self) -> int:
        return len(self.kept)

    @property
    def totals(self) -> Array:
        """(n_classes,): the frames of each class in a draw from every sub-batch."""
        return np.asarray(self.kept.sum(axis=0))

    def draw(self, sub_batches: Array, rng: np.random.Generator) -> Array:
        """Frame numbers from these sub-batches in turn: all their events and a fresh choice of garbage."""
        frames = np.empty(self.kept[sub_batches].sum() + 1, np.int64)
        _draw(self.labels, self.starts, self.kept, sub_batches, new_stream(rng), frames)
        return frames[:-1]


def cut_sub_batches(recording_starts: Array) -> Array:
    """(n_sub_batches + 1,): where each sub-batch of these recordings begins."""
    starts = [0]
    for first, stop in pairwise(recording_starts.tolist()):
        n_pieces = max(1, round((stop - first) / SUB_BATCH_FRAMES))
        starts += [first + (stop - first) * piece // n_pieces for piece in range(1, n_pieces + 1)]
    return np.array(starts)


def class_weights(totals: Array) -> Array:
    """Each class weighs (garbage frames kept) / (frames of that class), so that all weigh the same in total."""
    return np.asarray(max(totals[0], 1) / np.maximum(totals, 1))


def _garbage_quotas(n_garbage: Array, n_wanted: Array) -> Array:
    """Garbage frames to keep: as many as the events ask for, or in a sub-batch without events the others' share."""
    quotas = np.minimum(n_garbage, n_wanted)
    no_events = n_wanted == 0
    beside_events = n_garbage[~no_events].sum()
    rate = quotas.sum() / beside_events if beside_events else min(1, n_wanted.sum() / max(n_garbage.sum(), 1))
    shares = np.diff(np.ceil(np.cumsum(n_garbage[no_events]) * rate), prepend=0)
    quotas[no_events] = np.minimum(shares, n_garbage[no_events])
    return np.asarray(quotas)


@kernel
def _draw(
    labels: Array, starts: Array, kept: Array, sub_batches: Array, stream: Array, frames: Array
) -> None:
    """Fill `frames`, which has one spare place at its end, as `Balancing.draw` describes."""
    taken = np.empty(2 * SUB_BATCH_FRAMES, np.int8)
    n_drawn = 0
    for sub_batch in sub_batches:
        first, first_drawn = starts[sub_batch], n_drawn
        batch_labels = labels[first : starts[sub_batch + 1]]
        for at in range(len(batch_labels)):
            taken[at] = batch_labels[at]
            if batch_labels[at] > 0:
                frames[n_drawn] = first + at
                n_drawn += 1
        n_wanted = n_drawn + kept[sub_batch, 0]
        while n_drawn < n_wanted:
            pick = np.uint64(below(stream, len(batch_labels)))
            frames[n_drawn] = first + np.int64(pick)
            n_drawn += taken[pick] == 0
            taken[pick] = 1
        shuffle_first(stream, frames[first_drawn:n_drawn], n_drawn - first_drawn)
