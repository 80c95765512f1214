"""One online tree: frames arrive in order, wait in their leaves, and split them."""

import heapq
from typing import NamedTuple

import numpy as np

from vocevt.arrays import Array
from vocevt.learners.binning import N_BINS
from vocevt.learners.forest.buffers import LABEL_BITS, Buffers, enlarge, new_buffers, partition_buffer
from vocevt.learners.forest.nodes import LEAF, NODE, descend, node_depths, step
from vocevt.learners.forest.splitting import best_test
from vocevt.learners.histogram import fill_histogram
from vocevt.learners.splitmix import shuffle_first
from vocevt.runtime.jit import inline, kernel, subroutine
from vocevt.runtime.simd import prefetch

_N_ROUTED_FRAMES = 128
_LABEL_MASK = (1 << LABEL_BITS) - 1


class OnlineTree(NamedTuple):
    nodes: Array
    counts: Array
    """(n_nodes, n_classes): the unweighted frames of each class counted in a node."""

    @classmethod
    def single_leaf(cls, n_classes: int) -> "OnlineTree":
        return cls(np.array([(0, 0, LEAF, 0)], NODE), np.zeros((1, n_classes), np.int64))


class SplitRules(NamedTuple):
    n_features: int
    features_per_split: int
    frames_per_split: int
    least_leaf_frames: int
    least_gain: float
    max_depth: int
    max_nodes: int
    inherit: bool


class GrowingTree(NamedTuple):
    """A tree with all that it needs only while it grows."""

    nodes: Array
    counts: Array
    carried: Array
    """The part of `counts` from earlier corpora. Those frames are gone, so children inherit their counts."""
    depths: Array
    n_nodes: Array
    buffers: Buffers
    weights: Array
    stream: Array
    features: Array
    histogram: Array

    def tree(self) -> OnlineTree:
        return OnlineTree(self.nodes[: self.n_nodes[0]].copy(), self.counts[: self.n_nodes[0]].copy())


def start_growth(
    tree: OnlineTree, rules: SplitRules, weights: Array, n_frames: int, stream: Array
) -> GrowingTree:
    """Prepare `tree` to learn from at most `n_frames` more frames."""
    n_old, n_classes = tree.counts.shape
    if rules.inherit:  # where carried frames make up the rest, one new frame is enough for a leaf
        most_splits = n_frames // (1 if tree.counts.any() else rules.least_leaf_frames)
    else:  # at the stream's end each leaf, old or new, may split once more
        most_splits = 2 * (n_frames // rules.frames_per_split) + (n_old + 1) // 2
    n_nodes = max(n_old, min(rules.max_nodes, n_old + 2 * most_splits))
    nodes, (counts, carried) = np.zeros(n_nodes, NODE), np.zeros((2, n_nodes, n_classes), np.int64)
    nodes[:n_old], counts[:n_old] = tree
    if rules.inherit:
        carried[:n_old] = tree.counts
    width = -(-rules.features_per_split // 8) * 8
    return GrowingTree(
        nodes,
        counts,
        carried,
        node_depths(nodes, n_old),
        np.array([n_old]),
        new_buffers(n_nodes, min(n_frames, n_nodes * rules.frames_per_split)),
        weights.astype(np.float32),
        stream,
        np.arange(rules.n_features),
        np.empty((n_classes, N_BINS, width), np.int32),
    )


@kernel
def learn(growth: GrowingTree, rules: SplitRules, bins: Array, labels: Array, frames: Array) -> None:
    """Show the tree these frames, one after another. `bins` is flat."""
    nodes, counts, buffers = growth.nodes, growth.counts, growth.buffers
    entries, start, size, room, _ = buffers
    rows, at = np.empty(_N_ROUTED_FRAMES, np.int64), np.empty(_N_ROUTED_FRAMES, np.uint32)
    for first in range(0, len(frames), _N_ROUTED_FRAMES):
        block = frames[first : first + _N_ROUTED_FRAMES]
        coming = frames[first + _N_ROUTED_FRAMES :]
        for i in range(len(block)):
            rows[i], at[i] = block[i] * rules.n_features, 0
        descend(nodes, bins, rows, at[: len(block)])
        for i in range(len(block)):
            if i < len(coming):
                for offset in range(0, min(rules.n_features, 192) + 63, 64):
                    prefetch(bins, coming[i] * rules.n_features + min(offset, rules.n_features - 1))
            leaf, label = np.uint64(at[i]), labels[np.uint64(block[i])]
            while nodes[leaf].threshold != LEAF:  # it split after these frames were routed
                leaf = step(nodes, leaf, bins, rows[i], 1)
            counts[leaf, np.uint64(label)] += 1
            if size[leaf] == room[leaf]:
                enlarge(buffers, int(np.int64(leaf)), growth.n_nodes[0], rules.frames_per_split)
            entries[np.uint64(start[leaf] + size[leaf])] = rows[i] << LABEL_BITS | label
            size[leaf] += 1
            if size[leaf] == rules.frames_per_split:
                _split(growth, rules, bins, int(np.int64(leaf)))


@kernel
def finish(growth: GrowingTree, rules: SplitRules, bins: Array, least_frames: int) -> None:
    """At the stream's end, split every leaf in which `least_frames` still wait, and so on with its children."""
    size = growth.buffers.size
    # The newest leaf's frames are still in the CPU's cache. Under a cap, the fullest leaf deserves to go first.
    is_capped = len(growth.nodes) == rules.max_nodes
    waiting, n_seen = [(0, 0)][:0], 0
    while True:
        for node in range(n_seen, growth.n_nodes[0]):
            if size[node] > 1 and _n_frames(growth, node) >= least_frames:
                heapq.heappush(waiting, (-size[node] if is_capped else -node, node))
        n_seen = growth.n_nodes[0]
        if not waiting:
            return
        _split(growth, rules, bins, heapq.heappop(waiting)[1])


@inline
def _split(growth: GrowingTree, rules: SplitRules, bins: Array, leaf: int) -> None:
    """Try a fresh draw of features on the leaf's buffer, which is empty afterwards whether or not it splits."""
    nodes, buffers, histogram, left = growth.nodes, growth.buffers, growth.histogram, growth.n_nodes[0]
    entries = buffers.entries[buffers.start[leaf] : buffers.start[leaf] + buffers.size[leaf]]
    rows, labels = np.empty(len(entries), np.int64), np.empty(len(entries), np.int64)
    ones, is_mixed = np.empty(len(entries), np.int32), False
    for at in range(len(entries)):
        rows[at], labels[at], ones[at] = entries[at] >> LABEL_BITS, entries[at] & _LABEL_MASK, 1
        is_mixed |= (entries[at] ^ entries[0]) & _LABEL_MASK != 0
    if is_mixed and growth.depths[leaf] < rules.max_depth and left + 2 <= len(nodes):
        shuffle_first(growth.stream, growth.features, rules.features_per_split)
        features = growth.features[: rules.features_per_split]
        fill_histogram(histogram, bins, rows, features, labels, ones)
        least_frames = -(-rules.least_leaf_frames * len(entries) // _n_frames(growth, leaf))
        column, threshold = best_test(histogram, growth.weights, least_frames, rules.least_gain)
        if column >= 0:
            _add_children(growth, leaf, column, threshold)
            if rules.inherit:
                partition_buffer(buffers, leaf, left, bins, features[column], threshold)
                _carry(growth, leaf, left)
    buffers.size[leaf] = 0


@subroutine
def _add_children(growth: GrowingTree, parent: int, column: int, threshold: int) -> None:
    """Give a leaf its test and two children, which start from the class counts on their sides."""
    nodes, left = growth.nodes, growth.n_nodes[0]
    nodes[parent].left = left
    nodes[parent].feature, nodes[parent].threshold = growth.features[column], threshold
    for child in (left, left + 1):
        nodes[child].left, nodes[child].threshold = child, LEAF
        growth.depths[child] = growth.depths[parent] + 1
    for label in range(len(growth.histogram)):
        running = growth.histogram[label]
        growth.counts[left, label] = running[threshold, column]
        growth.counts[left + 1, label] = running[-1, column] - running[threshold, column]
    growth.n_nodes[0] += 2


@subroutine
def _carry(growth: GrowingTree, parent: int, left: int) -> None:
    """Share the parent's frames of earlier corpora between its children, as its waiting frames were shared."""
    carried, size = growth.carried, growth.buffers.size
    for label in range(carried.shape[1]):
        carried[left, label] = round(carried[parent, label] * size[left] / size[parent])
        carried[left + 1, label] = carried[parent, label] - carried[left, label]
        for child in (left, left + 1):
            growth.counts[child, label] += carried[child, label]


@inline
def _n_frames(growth: GrowingTree, leaf: int) -> int:
    """Count the leaf's waiting frames, and its share of the frames of earlier corpora."""
    n_frames: int = growth.buffers.size[leaf]
    for label in range(growth.carried.shape[1]):
        n_frames += growth.carried[leaf, label]
    return n_frames
