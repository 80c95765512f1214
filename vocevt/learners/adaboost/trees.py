"""The trees as flat arrays, and their votes on many frames at once."""

from typing import Any, NamedTuple

import numpy as np

from vocevt.arrays import Array, Arrays
from vocevt.errors import VocevtError
from vocevt.runtime.jit import inline, kernel
from vocevt.runtime.simd import LOOK_UP_LANES, TABLE_BYTES, add_looked_up

N_LEAVES = TABLE_BYTES
N_SPLITS = N_LEAVES - 1
NEVER = 127
"""The threshold of a split that a tree does not make."""

VOTES_PER_UNIT = 64
"""Votes are whole 64ths in one byte, so that their sums are exact in any order and 32 fill a vector."""

N_LANES = LOOK_UP_LANES
"""Frames are voted on in groups of this many."""

_BLOCK_FRAMES = 2048
"""This many frames of every feature stay in the CPU's second-level cache while the trees go by."""
_TREES_PER_FLUSH = 256
"""This many votes fit in 16 bits."""


class BoostedTrees(NamedTuple):
    """Split s moves those frames of leaf `parents[s]` whose bin exceeds the threshold to leaf s + 1."""

    features: Array
    """(n_trees, N_SPLITS)."""
    offsets: Array
    """(n_trees, N_SPLITS): which frame of the window is tested, from 0 for the earliest."""
    thresholds: Array
    """(n_trees, N_SPLITS)."""
    parents: Array
    """(n_trees, N_SPLITS)."""
    votes: Array
    """(n_trees, n_classes, N_LEAVES)."""

    @classmethod
    def blank(cls, n_trees: int, n_classes: int) -> "BoostedTrees":
        shape = (n_trees, N_SPLITS)
        return cls(
            np.zeros(shape, np.int32),
            np.zeros(shape, np.uint8),
            np.full(shape, NEVER, np.int8),
            np.zeros(shape, np.int8),
            np.zeros((n_trees, n_classes, N_LEAVES), np.int8),
        )

    @classmethod
    def of(cls, arrays: Arrays, n_features: int, window_frames: int) -> "BoostedTrees":
        """Read stored trees, and check that every test is in bounds, since the kernels do not."""
        trees = cls(*(arrays[name].copy() for name in cls._fields))
        blank = cls.blank(*trees.votes.shape[:2])
        layouts = [[(array.shape, array.dtype) for array in fields] for fields in (trees, blank)]
        is_outside = (trees.features < 0) | (trees.features >= n_features)
        if layouts[0] != layouts[1] or is_outside.any() or (trees.offsets >= window_frames).any():
            raise VocevtError("The model is damaged: its arrays are not boosted trees over these features.")
        return trees

    def part(self, first: int, stop: int) -> "BoostedTrees":
        return BoostedTrees(*(array[first:stop] for array in self))


@kernel
def add_votes(
    scores: Array,
    bins: Array,
    features: Array,
    offsets: Array,
    thresholds: Array,
    parents: Array,
    votes: Array,
) -> None:
    """Add the trees' votes to `scores`, (n_classes, n_places), where N_LANES divides n_places.

    `bins` is (n_features, n_places + window - 1), and place p's window begins at `bins[:, p]`.
    """
    n_classes, n_places = scores.shape
    flat, starts = bins.reshape(-1), np.empty(N_SPLITS, np.uint64)
    leaves = np.empty(_BLOCK_FRAMES, np.int8)
    sums = np.zeros((n_classes, _BLOCK_FRAMES), np.int16)
    for first in range(0, n_places, _BLOCK_FRAMES):
        n_block = min(_BLOCK_FRAMES, n_places - first)
        for tree in range(len(votes)):
            for split in range(N_SPLITS):
                starts[split] = features[tree, split] * bins.shape[1] + offsets[tree, split] + first
            tests = _as_tuple(starts), _as_tuple(thresholds[tree]), _as_tuple(parents[tree])
            _find_leaves(leaves[:n_block], flat, tests[0], tests[1], tests[2])
            for label in range(n_classes):
                for at in range(0, n_block, N_LANES):
                    add_looked_up(
                        sums, label * _BLOCK_FRAMES + at, leaves, at, votes, tree * n_classes + label
                    )
            if (tree + 1) % _TREES_PER_FLUSH == 0 or tree + 1 == len(votes):
                for label in range(n_classes):
                    class_scores = scores[label, first:]
                    for at in range(n_block):
                        class_scores[at] += sums[label, at]
                        sums[label, at] = 0


@inline
def _as_tuple(splits: Array) -> tuple[Any, ...]:
    """Copy to a tuple, which stays in registers; an array would be read again after every write."""
    return splits[0], splits[1], splits[2], splits[3], splits[4], splits[5], splits[6]


@inline
def _find_leaves(leaves: Array, bins: Array, starts: Any, thresholds: Any, parents: Any) -> None:
    """Find each frame's leaf. Every frame takes every test, so the loop has no branch and is vectorised."""
    for at in range(len(leaves)):
        leaf = np.int8(0)
        for split in range(N_SPLITS):
            goes_right = (leaf == parents[split]) & (bins[starts[split] + np.uint64(at)] > thresholds[split])
            leaf = np.int8(split + 1) if goes_right else leaf
        leaves[at] = leaf
