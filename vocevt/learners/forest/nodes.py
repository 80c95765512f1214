"""A tree as a flat array of nodes, and how frames find their leaves in it."""

import numpy as np

from vocevt.arrays import Array
from vocevt.runtime.jit import inline, kernel, subroutine

NODE = np.dtype([("left", np.uint32), ("feature", np.uint16), ("threshold", np.uint8), ("unused", np.uint8)])
"""A frame goes to node `left` if its bin is at most `threshold`, and else to the node after that one."""

LEAF = 255
"""A leaf's threshold. No bin exceeds it, and a leaf's `left` is itself, so further steps stay in place."""

TILE_FRAMES = 1088
"""Prediction takes bins in tiles of (n_features, TILE_FRAMES). At a power of two, rows would collide in the cache."""

_N_TOP_NODES = 64
_N_STEPS_A_ROUND = 3


@inline
def step(nodes: Array, node: np.uint64, bins: Array, first: int, stride: int) -> np.uint64:
    """One test, without a branch. The frame's bin for feature f is `bins[first + f * stride]`."""
    test = nodes[node]
    return np.uint64(test.left) + np.uint64(bins[np.uint64(first + test.feature * stride)] > test.threshold)


@kernel
def node_depths(nodes: Array, n_nodes: int) -> Array:
    """The depth of each of the first `n_nodes` nodes, and 0 for the rest. Children come after parents."""
    depths = np.zeros(len(nodes), np.int32)
    for node in range(n_nodes):
        if nodes[node].threshold != LEAF:
            depths[nodes[node].left] = depths[nodes[node].left + 1] = depths[node] + 1
    return depths


@inline
def descend_tile(nodes: Array, tile: Array, at: Array) -> None:
    """Find the leaves of the first `len(at)` frames of a flat tile."""
    top_nodes = np.zeros(TILE_FRAMES, np.uint8)
    # A tree's first nodes see most frames, so each is applied to the whole tile in vector instructions.
    for node in range(min(len(nodes), _N_TOP_NODES)):
        test = nodes[node]
        if test.threshold != LEAF and test.left < 255:
            parent, left, threshold = np.uint8(node), np.uint8(test.left), test.threshold
            first = np.uint64(test.feature * TILE_FRAMES)
            for frame in range(TILE_FRAMES):
                child = np.uint8(left + np.uint8(tile[first + np.uint64(frame)] > threshold))
                top_nodes[frame] = child if top_nodes[frame] == parent else top_nodes[frame]
    for frame in range(len(at)):
        at[frame] = top_nodes[frame]
    for _ in range(_N_STEPS_A_ROUND):  # so few have arrived that a list of the others would not pay
        for frame in range(len(at)):
            at[frame] = step(nodes, np.uint64(at[frame]), tile, frame, TILE_FRAMES)
    descend(nodes, tile, None, at)


@subroutine
def descend(nodes: Array, bins: Array, rows: Array | None, at: Array) -> None:
    """Move frames from their nodes in `at` to their leaves, in turn, so that their memory reads overlap.

    `rows` are the frames' offsets into the flat `bins`. With None, `bins` is a tile.
    """
    moving, n_moving = np.empty(len(at), np.uint32), len(at)
    for turn in range(n_moving):
        moving[turn] = turn
    while n_moving:
        for _ in range(_N_STEPS_A_ROUND):
            for turn in range(n_moving):
                frame = moving[turn]
                first, stride = (int(np.int64(frame)), TILE_FRAMES) if rows is None else (rows[frame], 1)
                at[frame] = step(nodes, np.uint64(at[frame]), bins, first, stride)
        n_left = 0
        for turn in range(n_moving):
            frame = moving[turn]
            moving[np.uint64(n_left)] = frame
            n_left += nodes[at[frame]].threshold != LEAF
        n_moving = n_left
