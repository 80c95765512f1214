"""A tree as a flat array of nodes, and how frames find their leaves in it."""

import numpy as np

from vocevt.arrays import Array
from vocevt.runtime.jit import inline, kernel

NODE = np.dtype([("left", np.uint32), ("feature", np.uint16), ("threshold", np.uint8), ("unused", np.uint8)])
"""A frame goes to node `left` if its bin is at most `threshold`, and else to the node after that one."""

LEAF = 255
"""A leaf's threshold. No bin exceeds it, and a leaf is its own `left`, so further steps stay in place."""

TILE_FRAMES = 1088
"""Prediction takes bins in tiles of (n_features, TILE_FRAMES). At a power of two, rows would collide in the cache."""

_N_CROWN_NODES = 64
_N_STEPS_A_ROUND = 3


@inline
def step(nodes: Array, node: np.uint64, bins: Array, first: int, stride: int) -> np.uint64:
    """One test, without a branch. The frame's bin for feature f is `bins[first + f * stride]`."""
    test = nodes[node]
    return np.uint64(test.left) + np.uint64(bins[np.uint64(first + test.feature * stride)] > test.threshold)


@kernel
def descend(nodes: Array, bins: Array, rows: Array, at: Array, moving: Array) -> None:
    """Move scattered frames from their nodes in `at` to their leaves. `rows` are offsets into the flat `bins`."""
    _walk(nodes, bins, rows, at[: len(rows)], moving)


@kernel
def descend_tile(nodes: Array, tile: Array, crown: Array, at: Array, moving: Array) -> None:
    """Find the leaves of the first `len(at)` frames of a flat tile. `crown` is work space of one byte a frame."""
    crown[:] = 0
    # A tree's first nodes see most frames, so each is applied to the whole tile in vector instructions.
    for node in range(min(len(nodes), _N_CROWN_NODES)):
        test = nodes[node]
        if test.threshold != LEAF and test.left < 255:
            own, left, threshold = np.uint8(node), np.uint8(test.left), test.threshold
            first = np.uint64(test.feature * TILE_FRAMES)
            for frame in range(TILE_FRAMES):
                child = np.uint8(left + np.uint8(tile[first + np.uint64(frame)] > threshold))
                crown[frame] = child if crown[frame] == own else crown[frame]
    for frame in range(len(at)):
        at[frame] = crown[frame]
    for _ in range(_N_STEPS_A_ROUND):  # so few have arrived that a list of the others would not pay
        for frame in range(len(at)):
            at[frame] = step(nodes, np.uint64(at[frame]), tile, frame, TILE_FRAMES)
    _walk(nodes, tile, None, at, moving)


@kernel
def _walk(nodes: Array, bins: Array, rows: Array | None, at: Array, moving: Array) -> None:
    """The frames step in turn, so the CPU overlaps their waits for memory. Without `rows`, `bins` is a tile."""
    for frame in range(len(at)):
        moving[frame] = frame
    n_moving = len(at)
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
