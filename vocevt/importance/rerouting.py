"""Where a tree's frames go when each borrows a set of features from a donor frame.

A *fork* is a test on a frame's original path at which its donor goes the other way. A *detour* leaves the path at a
set's first fork, and goes on with the donor's bins for that set alone.

The loops that take steps only store to places known in advance. Otherwise the CPU cannot overlap their steps.
"""

import numpy as np

from vocevt.arrays import Array
from vocevt.learners.forest.nodes import LEAF, node_depths
from vocevt.runtime.jit import kernel, subroutine
from vocevt.runtime.simd import prefetch

_N_BLOCK_FRAMES = 32
_N_LANES = 8
_N_STRIDE_STEPS = 3
_CACHE_LINE_BYTES = 64

_NODE, _FRAME, _SET, _HAS_ENDED = range(4)
"""A detour's columns. A fork has the node that the donor goes to, the frame, and the node of the test."""


@kernel
def count_rerouted(
    nodes: Array, set_of: Array, bins: Array, donors: Array, kinds: Array, counts: Array
) -> None:
    """Add to `counts` (n_kinds, n_nodes, n_tables) each leaf's frames, in the last table, and each set's changes.

    `set_of` is (n_partitions, n_nodes): the set of the node's feature.
    """
    depth, n_tables = node_depths(nodes, len(nodes)).max(), counts.shape[2]
    pairs = np.zeros((_N_BLOCK_FRAMES, 2, bins.shape[1]), np.uint8)
    leaves, paths = np.empty(_N_BLOCK_FRAMES, np.uint32), np.empty((depth + 1, _N_LANES, 2), np.uint32)
    forks = np.empty((_N_BLOCK_FRAMES * (depth + 1) + 1, 4), np.uint32)
    moving, ended = np.empty_like(forks), np.empty_like(forks)
    for first in range(0, len(bins), _N_BLOCK_FRAMES):
        n_block, block_kinds = min(_N_BLOCK_FRAMES, len(bins) - first), kinds[first:]
        _fetch_pairs(bins, donors, first, n_block, pairs)
        n_forks = _walk_paths(nodes, pairs, n_block, leaves, paths, forks)
        for frame in range(n_block):
            counts[block_kinds[frame], leaves[frame], n_tables - 1] += 1
        for sets in set_of:
            n_detours = _first_forks(forks, n_forks, sets, n_tables, moving)
            _walk_detours(nodes, sets, pairs, moving, n_detours, ended)
            for at in range(n_detours):
                node, frame, table = ended[at, _NODE], ended[at, _FRAME], ended[at, _SET]
                counts[block_kinds[frame], leaves[frame], table] -= 1
                counts[block_kinds[frame], node, table] += 1


@subroutine
def _fetch_pairs(bins: Array, donors: Array, first: int, n_block: int, pairs: Array) -> None:
    """Copy each frame's bins beside its donor's, and prefetch the next block's donors."""
    flat, n_features = bins.reshape(-1), bins.shape[1]
    for frame in range(n_block):
        original, borrowed = (
            np.uint64((first + frame) * n_features),
            np.uint64(donors[first + frame] * n_features),
        )
        for feature in range(n_features):
            pairs[frame, 0, feature] = flat[original + np.uint64(feature)]
        for feature in range(n_features):
            pairs[frame, 1, feature] = flat[borrowed + np.uint64(feature)]
    for donor in donors[first + n_block : first + 2 * n_block]:
        for offset in range(0, n_features + _CACHE_LINE_BYTES - 1, _CACHE_LINE_BYTES):
            prefetch(flat, donor * n_features + min(offset, n_features - 1))


@subroutine
def _walk_paths(nodes: Array, pairs: Array, n_block: int, leaves: Array, paths: Array, forks: Array) -> int:
    """Find each frame's leaf, and list its forks from the root down. `paths` is work space."""
    n_forks = np.uint64(0)
    for first in range(0, n_block, _N_LANES):
        at, lane_pairs = leaves[first:], pairs[first:]
        at[:_N_LANES] = 0
        n_levels, common = 0, 0
        while common != LEAF:
            common = LEAF
            for lane in range(_N_LANES):
                node = at[lane]
                test = nodes[node]
                original = np.uint32(lane_pairs[lane, 0, test.feature] > test.threshold)
                borrowed = np.uint32(lane_pairs[lane, 1, test.feature] > test.threshold)
                paths[n_levels, lane, 0] = node
                paths[n_levels, lane, 1] = (test.left + borrowed) * (
                    original ^ borrowed
                )  # 0 if there is no fork
                at[lane] = test.left + original
                common &= test.threshold
            n_levels += 1
        for lane in range(min(_N_LANES, n_block - first)):
            for level in range(n_levels - 1):
                node, other = paths[level, lane, 0], paths[level, lane, 1]
                forks[n_forks, _NODE], forks[n_forks, _SET] = other, node
                forks[n_forks, _FRAME] = first + lane
                n_forks += np.uint64(other != 0)
    return int(np.int64(n_forks))


@subroutine
def _first_forks(forks: Array, n_forks: int, sets: Array, n_tables: int, detours: Array) -> int:
    """List in `detours` each frame's first fork for each set, and count them."""
    seen = np.zeros((_N_BLOCK_FRAMES, n_tables), np.uint8)
    n_detours = np.uint64(0)
    for at in range(n_forks):
        node, frame, table = forks[at, _NODE], forks[at, _FRAME], sets[forks[at, _SET]]
        is_first = np.uint64(seen[frame, table] == 0)
        detours[n_detours, _NODE], detours[n_detours, _FRAME], detours[n_detours, _SET] = node, frame, table
        seen[frame, table] = 1
        n_detours += is_first
    return int(np.int64(n_detours))


@subroutine
def _walk_detours(
    nodes: Array, sets: Array, pairs: Array, moving: Array, n_moving: int, ended: Array
) -> None:
    """Take each detour to its leaf, and list it in `ended`."""
    flat, n_features, n_ended = pairs.reshape(-1), np.uint64(pairs.shape[2]), np.uint64(0)
    while n_moving:
        for at in range(n_moving):
            node, table = np.uint64(moving[at, _NODE]), moving[at, _SET]
            frame_row = np.uint64(2) * n_features * moving[at, _FRAME]
            for _ in range(_N_STRIDE_STEPS):
                test, row = nodes[node], frame_row + n_features * np.uint64(sets[node] == table)
                node = np.uint64(test.left) + np.uint64(flat[row + test.feature] > test.threshold)
            moving[at, _NODE], moving[at, _HAS_ENDED] = node, nodes[node].threshold == LEAF
        n_left = np.uint64(0)
        for at in range(n_moving):
            node, frame, table = moving[at, _NODE], moving[at, _FRAME], moving[at, _SET]
            has_ended = np.uint64(moving[at, _HAS_ENDED])
            moving[n_left, _NODE], moving[n_left, _FRAME], moving[n_left, _SET] = node, frame, table
            ended[n_ended, _NODE], ended[n_ended, _FRAME], ended[n_ended, _SET] = node, frame, table
            n_left, n_ended = n_left + (np.uint64(1) - has_ended), n_ended + has_ended
        n_moving = int(np.int64(n_left))
