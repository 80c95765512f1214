"""The frames that wait in each leaf. A buffer holds their numbers and labels; the bins stay on disk."""

from typing import NamedTuple

import numpy as np

from vocevt.arrays import Array
from vocevt.runtime.jit import inline, subroutine

LABEL_BITS = 8
"""An entry is its frame's offset in the bins, shifted up by this, and its label."""

_SPARE_PLACES = 16


class Buffers(NamedTuple):
    """Node n's entries are `entries[start[n] : start[n] + size[n]]`, with space for `room[n]`."""

    entries: Array
    start: Array
    size: Array
    room: Array
    n_used: Array
    """(1,): where the free end of `entries` begins."""


def new_buffers(n_nodes: int, most_waiting: int) -> Buffers:
    """Allocate empty buffers for the worst case: pages that are never touched cost nothing."""
    entries = np.empty(4 * most_waiting + 2 * _SPARE_PLACES * n_nodes, np.int64)
    start, size, room = np.zeros((3, n_nodes), np.int64)
    return Buffers(entries, start, size, room, np.zeros(1, np.int64))


@inline
def enlarge(buffers: Buffers, node: int, n_nodes: int, most_entries: int) -> None:
    """Move a full buffer to the free end, with twice the room."""
    entries, start, size, room, n_used = buffers
    wanted = min(2 * size[node] + _SPARE_PLACES, most_entries)
    if n_used[0] + wanted > len(entries):
        _compact(buffers, n_nodes)
    source, target = entries[start[node] :], entries[n_used[0] :]
    for at in range(size[node]):
        target[at] = source[at]
    start[node], room[node] = n_used[0], wanted
    n_used[0] += wanted


@subroutine
def _compact(buffers: Buffers, n_nodes: int) -> None:
    entries, start, size, room, n_used = buffers
    packed = np.empty(n_used[0], np.int64)
    n_packed = 0
    for node in range(n_nodes):
        for at in range(size[node]):
            packed[n_packed + at] = entries[start[node] + at]
        start[node], room[node] = n_packed, size[node]
        n_packed += size[node]
    for at in range(n_packed):
        entries[at] = packed[at]
    n_used[0] = n_packed


@subroutine
def partition_buffer(
    buffers: Buffers, node: int, left: int, bins: Array, feature: int, threshold: int
) -> None:
    """Share a node's entries between its children, in place."""
    entries, start, size, room, _ = buffers
    waiting = entries[start[node] : start[node] + size[node]]
    n_left = np.uint64(0)
    for at in range(len(waiting)):
        entry = waiting[at]
        waiting[at] = waiting[n_left]
        waiting[n_left] = entry
        n_left += np.uint64(bins[np.uint64((entry >> LABEL_BITS) + feature)] <= threshold)
    start[left], size[left] = start[node], n_left
    start[left + 1], size[left + 1] = start[node] + size[left], size[node] - size[left]
    room[left], room[left + 1] = size[left], size[left + 1]
