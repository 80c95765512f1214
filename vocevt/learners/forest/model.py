"""A grown forest: its stored arrays, and prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vocevt.arrays import Array, Arrays, Features, Posteriors
from vocevt.errors import VocevtError
from vocevt.learners.balancing import class_weights
from vocevt.learners.binning import to_bins
from vocevt.learners.forest.growing import Tree
from vocevt.learners.forest.nodes import LEAF, NODE, TILE_FRAMES, descend_tile
from vocevt.runtime.intrinsics import load
from vocevt.runtime.jit import kernel

_FIELDS = ("left", "feature", "threshold")
_N_TILES = 8
_N_LOADED_NODES_A_FRAME = 16


def pack_trees(trees: Sequence[Tree]) -> Arrays:
    """The trees' nodes end to end. `left` counts from its own tree's root."""
    nodes = np.concatenate([tree.nodes for tree in trees])
    return {
        "tree_starts": np.cumsum([0, *(len(tree.nodes) for tree in trees)]),
        "counts": np.concatenate([tree.counts for tree in trees], dtype=np.uint32, casting="unsafe"),
        **{field: np.ascontiguousarray(nodes[field]) for field in _FIELDS},
    }


def unpack_trees(arrays: Arrays) -> list[Tree]:
    nodes, cuts = _nodes(arrays), arrays["tree_starts"][1:-1]
    return list(map(Tree, np.split(nodes, cuts), np.split(arrays["counts"], cuts)))


def _nodes(arrays: Arrays) -> Array:
    nodes = np.zeros(len(arrays["left"]), NODE)
    for field in _FIELDS:
        nodes[field] = arrays[field]
    return nodes


@dataclass(frozen=True)
class Forest:
    edges: Array
    nodes: Array
    tree_starts: Array
    shares: Array
    """(n_nodes, n_classes): what a leaf adds to the posteriors."""
    context_frames: int = 0

    @classmethod
    def of(cls, arrays: Arrays, *, majority: bool) -> "Forest":
        nodes, starts = _nodes(arrays), arrays["tree_starts"]
        shares = np.empty((len(nodes), len(arrays["class_totals"])), np.float32)
        _check(nodes, starts, arrays["edges"].shape[1], arrays["counts"].shape == shares.shape)
        _share_out(arrays["counts"], class_weights(arrays["class_totals"]), majority, shares)
        return cls(arrays["edges"], nodes, starts, shares)

    @property
    def n_trees(self) -> int:
        return len(self.tree_starts) - 1

    def predict(self, features: Features) -> Posteriors:
        n_frames = len(features)
        sums = np.zeros((len(self._paired_shares), n_frames), np.uint64)
        _add_trees(self.nodes, self.tree_starts, self._paired_shares, to_bins(features, self.edges), sums)
        events = np.ascontiguousarray(sums.T).view(np.uint32)[:, : self.shares.shape[1] - 1]
        posteriors = np.empty((n_frames, self.shares.shape[1]), np.float32)
        posteriors[:, 1:] = events / (self._unit * self.n_trees)
        posteriors[:, 0] = np.maximum(0, 1 - posteriors[:, 1:] @ np.ones(events.shape[1]))
        return posteriors

    @property
    def _unit(self) -> int:
        return (2**32 - 1) // self.n_trees

    @cached_property
    def _paired_shares(self) -> Array:
        """(n_pairs, n_nodes): event classes' shares in 32-bit fixed point, so that one addition serves two."""
        n_nodes, n_classes = self.shares.shape
        fixed = np.zeros((n_nodes, n_classes // 2 * 2), np.uint32)
        fixed[:, : n_classes - 1] = self.shares[:, 1:] * np.float64(self._unit)
        return np.ascontiguousarray(fixed.view(np.uint64).T)


def _check(nodes: Array, starts: Array, n_features: int, has_counts: bool) -> None:
    """Kernels do not check bounds, so every step must lead down its own tree."""
    sizes = np.diff(starts)
    if has_counts and len(sizes) and starts[0] == 0 and starts[-1] == len(nodes) and sizes.min() > 0:
        own, left = np.arange(len(nodes)) - np.repeat(starts[:-1], sizes), nodes["left"].astype(np.int64)
        leads_down = (left > own) & (left + 1 < np.repeat(sizes, sizes))
        if (
            np.where(nodes["threshold"] == LEAF, left == own, leads_down).all()
            and nodes["feature"].max() < n_features
        ):
            return
    raise VocevtError("The model is damaged: its arrays are not a forest.")


@kernel
def _share_out(counts: Array, weights: Array, majority: bool, shares: Array) -> None:
    """A node's weighted class distribution or, for a majority vote, 1 for its heaviest class."""
    for node in range(len(counts)):
        total, heaviest = 0.0, 0
        for label in range(len(weights)):
            total += counts[node, label] * weights[label]
            if counts[node, label] * weights[label] > counts[node, heaviest] * weights[heaviest]:
                heaviest = label
        for label in range(len(weights)):
            is_vote = majority or total == 0
            shares[node, label] = (
                label == heaviest if is_vote else counts[node, label] * weights[label] / total
            )


@kernel
def _add_trees(nodes: Array, starts: Array, shares: Array, bins: Array, sums: Array) -> None:
    """A few tiles stay in the CPU's cache while the trees pass over them."""
    n_frames, n_features = bins.shape
    tiles = np.zeros((min(_N_TILES, n_frames // TILE_FRAMES + 1), n_features * TILE_FRAMES), np.uint8)
    crown, (at, moving) = np.empty(TILE_FRAMES, np.uint8), np.empty((2, TILE_FRAMES), np.uint32)
    for first in range(0, n_frames, _N_TILES * TILE_FRAMES):
        n_own = min(_N_TILES * TILE_FRAMES, n_frames - first)
        for frame in range(n_own):
            row, column = bins[first + frame], tiles[frame // TILE_FRAMES, frame % TILE_FRAMES :]
            for feature in range(n_features):
                column[np.uint64(feature * TILE_FRAMES)] = row[feature]
        for tree in range(len(starts) - 1):
            root, stop = starts[tree], starts[tree + 1]
            # Read in order, a tree enters the cache several times as fast as by the frames' own steps.
            for node in range(root, min(stop, root + _N_LOADED_NODES_A_FRAME * n_own), 8):
                load(nodes, node)
                for pair in range(len(shares)):
                    load(shares, pair * len(nodes) + node)
            for done in range(0, n_own, TILE_FRAMES):
                leaves = at[: n_own - done]
                descend_tile(nodes[root:stop], tiles[done // TILE_FRAMES], crown, leaves, moving)
                for pair in range(len(shares)):
                    own_shares, own_sums = shares[pair, root:], sums[pair, first + done :]
                    for frame in range(len(leaves)):
                        own_sums[frame] += own_shares[leaves[frame]]
