"""Growing trees one after another on a pool of (frame, class) pairs.

A pair's channel is `2 * class + 1` if the frame belongs to the class, and `2 * class` if it does not. A leaf
with weights W+ and W- in a class's two channels votes ln(W+ / W-) / 2, and a split is chosen to lower
Z = sum over leaves and classes of sqrt(W+ W-). Both are smoothed by adding a little to the weights.
"""

import numpy as np

from vocevt.arrays import Array
from vocevt.learners.adaboost.trees import N_LEAVES, N_SPLITS, VOTES_PER_UNIT
from vocevt.learners.binning import N_BINS
from vocevt.learners.histogram import fill_histogram
from vocevt.runtime.jit import inline, kernel, subroutine

SMOOTHING = np.float32(4)
"""In units of the mean pair's weight."""


@kernel
def grow_trees(
    pool: Array,
    channels: Array,
    weights: Array,
    candidates: Array,
    rate: float,
    columns: Array,
    thresholds: Array,
    parents: Array,
    votes: Array,
) -> None:
    """Fill the last four arrays, which are laid out as in `BoostedTrees`, and update `weights` after each tree.

    `pool` is (n_pairs, n_columns) of bins, and a row of `candidates` has the columns that a tree may test.
    """
    n_pairs, n_channels = len(pool), 2 * votes.shape[1]
    histograms = np.empty((N_LEAVES, n_channels, N_BINS, candidates.shape[1]), np.float32)
    order, spans = np.empty(n_pairs, np.uint32), np.zeros((N_LEAVES, 2), np.int64)
    gains, tests = np.empty(N_LEAVES, np.float32), np.zeros((N_LEAVES, 2), np.int64)
    for tree in range(len(votes)):
        for at in range(n_pairs):
            order[at] = at
        gains[:], spans[:], spans[0, 1] = 0, 0, n_pairs
        _fill(histograms[0], pool, order, candidates[tree], channels, weights)
        gains[0] = _best_test(histograms[0], tests[0])
        for split in range(N_SPLITS):
            leaf, child = gains.argmax(), split + 1
            if gains[leaf] <= 0:
                break
            column, threshold = candidates[tree, tests[leaf, 0]], tests[leaf, 1]
            columns[tree, split], thresholds[tree, split], parents[tree, split] = column, threshold, leaf
            first, stop = spans[leaf]
            middle = first + _partition(order[first:stop], pool, column, threshold)
            spans[leaf, 1], spans[child, 0], spans[child, 1] = middle, middle, stop
            if child < N_SPLITS:
                # Only the smaller side is counted; the other is what it leaves of the parent.
                small, large = (leaf, child) if middle - first < stop - middle else (child, leaf)
                pairs = order[spans[small, 0] : spans[small, 1]]
                _fill(histograms[child], pool, pairs, candidates[tree], channels, weights)
                _subtract(histograms[leaf].reshape(-1), histograms[child].reshape(-1), small == leaf)
                for side in (small, large):
                    gains[side] = _best_test(histograms[side], tests[side])
        _vote_and_reweigh(votes[tree], order, spans, channels, weights, rate)


@subroutine
def _fill(
    histogram: Array, pool: Array, pairs: Array, columns: Array, channels: Array, weights: Array
) -> None:
    rows = np.empty(len(pairs), np.int64)
    row_channels, row_weights = np.empty(len(pairs), channels.dtype), np.empty(len(pairs), np.float32)
    for at, pair in enumerate(pairs):
        rows[at], row_channels[at], row_weights[at] = pair * pool.shape[1], channels[pair], weights[pair]
    fill_histogram(histogram, pool.reshape(-1), rows, columns, row_channels, row_weights)


@inline
def _subtract(parent: Array, counted: Array, swap: bool) -> None:
    """Subtract `counted` from `parent`. With `swap`, the two histograms then change places."""
    for at in range(len(parent)):
        part, rest = counted[at], parent[at] - counted[at]
        parent[at], counted[at] = (part, rest) if swap else (rest, part)


@subroutine
def _best_test(histogram: Array, test: Array) -> float:
    """The most that a split lowers Z. `test` gets its candidate and threshold."""
    n_channels, _, width = histogram.shape
    below = np.empty((2, N_BINS, width), np.float32)
    gains = np.zeros((N_BINS - 1, width), np.float32)
    for channel in range(0, n_channels, 2):
        for side in range(2):
            for at in range(width):
                below[side, 0, at] = histogram[channel + side, 0, at]
            for level in range(1, N_BINS):
                running, before = below[side, level], below[side, level - 1]
                added = histogram[channel + side, level]
                for at in range(width):
                    running[at] = before[at] + added[at]
        _add_gains(gains.reshape(-1), below[0].reshape(-1), below[1].reshape(-1))
    best = gains.argmax()
    test[0], test[1] = best % width, best // width
    return float(gains[test[1], test[0]])


@inline
def _add_gains(gains: Array, left_against: Array, left_favour: Array) -> None:
    """Add one class's gains. Each side is smoothed towards its leaf, so a side of few pairs gains little."""
    against, favour = left_against[-1], left_favour[-1]
    share = SMOOTHING / max(against + favour, SMOOTHING)
    more_against, more_favour = share * against, share * favour
    unsplit = np.sqrt(np.abs((against + more_against + more_against) * (favour + more_favour + more_favour)))
    for at in range(len(gains)):
        left = (left_against[at] + more_against) * (left_favour[at] + more_favour)
        right = (against - left_against[at] + more_against) * (favour - left_favour[at] + more_favour)
        # A histogram that was found by subtraction can be a rounding error below zero.
        gains[at] += unsplit - np.sqrt(np.abs(left)) - np.sqrt(np.abs(right))


@subroutine
def _partition(pairs: Array, pool: Array, column: int, threshold: int) -> int:
    """Bring the pairs that stay in the leaf to the front, in order, and count them."""
    moved = np.empty(len(pairs), np.uint32)
    n_stayed = n_moved = 0
    for at in range(len(pairs)):
        pair = pairs[at]
        goes_right = pool[pair, column] > threshold
        pairs[n_stayed] = moved[n_moved] = pair
        n_stayed += 1 - goes_right
        n_moved += goes_right
    for at in range(n_moved):
        pairs[n_stayed + at] = moved[at]
    return n_stayed


@subroutine
def _vote_and_reweigh(
    votes: Array, order: Array, spans: Array, channels: Array, weights: Array, rate: float
) -> None:
    """w(i, l) <- w(i, l) exp(-rate y(i, l) h(i, l)), scaled so that the mean weight stays one."""
    n_classes = len(votes)
    sums, factors = np.zeros((N_LEAVES, 2 * n_classes)), np.empty((N_LEAVES, 2 * n_classes))
    total = 0.0
    for leaf in range(N_LEAVES):
        for pair in order[spans[leaf, 0] : spans[leaf, 1]]:
            sums[leaf, channels[pair]] += weights[pair]
        for label in range(n_classes):
            against, favour = sums[leaf, 2 * label], sums[leaf, 2 * label + 1]
            vote = np.log((favour + SMOOTHING) / (against + SMOOTHING)) / 2
            votes[label, leaf] = min(max(np.rint(vote * VOTES_PER_UNIT), -127), 127)
            factor = np.exp(rate * votes[label, leaf] / VOTES_PER_UNIT)
            factors[leaf, 2 * label], factors[leaf, 2 * label + 1] = factor, 1 / factor
            total += against * factor + favour / factor
    for leaf in range(N_LEAVES):
        for pair in order[spans[leaf, 0] : spans[leaf, 1]]:
            weights[pair] *= factors[leaf, channels[pair]] * (len(weights) / total)
