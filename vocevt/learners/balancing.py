"""The forest paper's two-step balancing: draw garbage to match the events, then weight the classes."""

from dataclasses import dataclass

import numpy as np

from vocevt.arrays import Array
from vocevt.corpus.reference import Reference
from vocevt.learners.draws import below, new_stream, shuffle_first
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
    def of(cls, reference: Reference) -> "Balancing":
        lengths = np.diff(reference.starts)
        n_pieces = np.maximum(1, np.round(lengths / SUB_BATCH_FRAMES)).astype(np.int64)
        piece = np.arange(n_pieces.sum()) - np.repeat(np.cumsum(n_pieces) - n_pieces, n_pieces)
        first, length, n_own = (
            np.repeat(own, n_pieces) for own in (reference.starts[:-1], lengths, n_pieces)
        )
        starts = np.append(first + length * piece // n_own, reference.n_frames)
        kept = _count_classes(reference.labels, starts, len(reference.classes) + 1)
        kept[:, 0] = _garbage_quotas(kept[:, 0], kept[:, 1:].sum(axis=1))
        return cls(reference.labels, starts, kept)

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


def class_weights(totals: Array) -> Array:
    """Each class weighs (garbage frames kept) / (its own frames), so that all weigh the same in total."""
    return np.asarray(max(totals[0], 1) / np.maximum(totals, 1))


def _garbage_quotas(n_garbage: Array, n_events: Array) -> Array:
    """As many as there are event frames. Sub-batches without events give garbage at the rate of the rest."""
    quotas = np.minimum(n_garbage, n_events)
    plain = n_events == 0
    beside_events = n_garbage[~plain].sum()
    rate = quotas.sum() / beside_events if beside_events else min(1, n_events.sum() / max(n_garbage.sum(), 1))
    shares = np.diff(np.ceil(np.cumsum(n_garbage[plain]) * rate), prepend=0)
    quotas[plain] = np.minimum(shares, n_garbage[plain])
    return np.asarray(quotas)


@kernel
def _count_classes(labels: Array, starts: Array, n_classes: int) -> Array:
    counts = np.zeros((len(starts) - 1, n_classes), np.int64)
    for sub_batch in range(len(counts)):
        own = labels[starts[sub_batch] : starts[sub_batch + 1]]
        for label in range(n_classes):
            count = 0
            for at in range(len(own)):
                count += own[at] == label
            counts[sub_batch, label] = count
    return counts


@kernel
def _draw(
    labels: Array, starts: Array, kept: Array, sub_batches: Array, stream: Array, frames: Array
) -> None:
    """`frames` has one spare place at its end."""
    taken = np.empty(2 * SUB_BATCH_FRAMES, np.int8)
    n_drawn = 0
    for sub_batch in sub_batches:
        first, first_drawn = starts[sub_batch], n_drawn
        own = labels[first : starts[sub_batch + 1]]
        for at in range(len(own)):
            taken[at] = own[at]
            if own[at] > 0:
                frames[n_drawn] = first + at
                n_drawn += 1
        n_wanted = n_drawn + kept[sub_batch, 0]
        while n_drawn < n_wanted:
            pick = np.uint64(below(stream, len(own)))
            frames[n_drawn] = first + np.int64(pick)
            n_drawn += taken[pick] == 0
            taken[pick] = 1
        shuffle_first(stream, frames[first_drawn:n_drawn], n_drawn - first_drawn)
