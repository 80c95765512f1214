"""A grown forest: its stored arrays, and prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vocevt.arrays import Array, Arrays, Features, Posteriors
from vocevt.errors import VocevtError
from vocevt.learners.balancing import class_weights
from vocevt.learners.binning import to_bins
from vocevt.learners.forest.growing import OnlineTree
from vocevt.learners.forest.nodes import LEAF, NODE, TILE_FRAMES, descend_tile
from vocevt.runtime.jit import kernel
from vocevt.runtime.simd import touch

_FIELDS = ("left", "feature", "threshold")
_N_TILES = 8
_N_LOADED_NODES_A_FRAME = 16


def pack_trees(trees: Sequence[OnlineTree]) -> Arrays:
    """The trees' nodes end to end. `left` counts from the root of the node's tree."""
    nodes = np.concatenate([tree.nodes for tree in trees])
    return {
        "tree_starts": np.cumsum([0, *(len(tree.nodes) for tree in trees)]),
        "counts": np.concatenate([tree.counts for tree in trees], dtype=np.uint32, casting="unsafe"),
        **{field: np.ascontiguousarray(nodes[field]) for field in _FIELDS},
    }


def unpack_trees(arrays: Arrays) -> list[OnlineTree]:
    nodes, cuts = _nodes(arrays), arrays["tree_starts"][1:-1]
    return list(map(OnlineTree, np.split(nodes, cuts), np.split(arrays["counts"], cuts)))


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
        counts, weights = arrays["counts"], class_weights(arrays["class_totals"])
        if counts.shape != (len(nodes), len(weights)) or not _is_forest(
            nodes, starts, arrays["edges"].shape[1]
        ):
            raise VocevtError("The model is damaged: its arrays are not a forest.")
        shares = _class_shares(counts * weights, majority)
        return cls(arrays["edges"], nodes, starts, shares)

    @property
    def n_trees(self) -> int:
        return len(self.tree_starts) - 1

    def predict(self, features: Features) -> Posteriors:
        return self.predict_bins(to_bins(features, self.edges))

    def predict_bins(self, bins: Array) -> Posteriors:
        n_frames = len(bins)
        sums = np.zeros((len(self._paired_shares), n_frames), np.uint64)
        _add_trees(self.nodes, self.tree_starts, self._paired_shares, bins, sums)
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


def _is_forest(nodes: Array, starts: Array, n_features: int) -> bool:
    """Check that every step leads down within one tree, since the kernels do not check bounds."""
    sizes = np.diff(starts)
    if not len(sizes) or starts[0] != 0 or starts[-1] != len(nodes) or sizes.min() <= 0:
        return False
    index, left = np.arange(len(nodes)) - np.repeat(starts[:-1], sizes), nodes["left"].astype(np.int64)
    leads_down = (left > index) & (left + 1 < np.repeat(sizes, sizes))
    is_linked = np.where(nodes["threshold"] == LEAF, left == index, leads_down)
    return bool(is_linked.all() and nodes["feature"].max() < n_features)


def _class_shares(weighted: Array, majority: bool) -> Array:
    """Each node's class distribution or, for a majority vote or an empty node, 1 for its heaviest class."""
    shares: Array = np.eye(weighted.shape[1], dtype=np.float32).take(weighted.argmax(axis=1), axis=0)
    if not majority:
        totals = np.einsum("ij->i", weighted)[:, None]
        np.divide(weighted, totals, out=shares, where=totals > 0)
    return shares


@kernel
def _add_trees(nodes: Array, starts: Array, shares: Array, bins: Array, sums: Array) -> None:
    """Add every tree's leaf shares to `sums`, for a few tiles at a time, which stay in the CPU's cache."""
    n_frames, n_features = bins.shape
    tiles = np.zeros((min(_N_TILES, n_frames // TILE_FRAMES + 1), n_features * TILE_FRAMES), np.uint8)
    at = np.empty(TILE_FRAMES, np.uint32)
    for first in range(0, n_frames, _N_TILES * TILE_FRAMES):
        n_block = min(_N_TILES * TILE_FRAMES, n_frames - first)
        for frame in range(n_block):
            row, column = bins[first + frame], tiles[frame // TILE_FRAMES, frame % TILE_FRAMES :]
            for feature in range(n_features):
                column[np.uint64(feature * TILE_FRAMES)] = row[feature]
        for tree in range(len(starts) - 1):
            root, stop = starts[tree], starts[tree + 1]
            # Read in order, a tree enters the cache several times as fast as when frames step through it.
            for node in range(root, min(stop, root + _N_LOADED_NODES_A_FRAME * n_block), 8):
                touch(nodes, node)
                for pair in range(len(shares)):
                    touch(shares, pair * len(nodes) + node)
            for done in range(0, n_block, TILE_FRAMES):
                leaves = at[: n_block - done]
                descend_tile(nodes[root:stop], tiles[done // TILE_FRAMES], leaves)
                for pair in range(len(shares)):
                    tree_shares, tile_sums = shares[pair, root:], sums[pair, first + done :]
                    for frame in range(len(leaves)):
                        tile_sums[frame] += tree_shares[leaves[frame]]
