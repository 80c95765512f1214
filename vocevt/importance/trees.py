"""Importance for a forest (equation 3 of Abou-Zleikha et al. 2014), without predicting again.

Each frame borrows the permuted feature from a donor frame. It can reach another leaf only if, at some test of that
feature on its path, the donor goes the other way. So one walk reroutes frames for every feature, and a tree's exact
AUC follows from the class counts in its leaves.
"""

from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import TypeAlias

import numpy as np

from vocevt.arrays import Array
from vocevt.corpus.reference import Reference
from vocevt.features.frameset import FrameSet
from vocevt.importance.rerouting import count_rerouted
from vocevt.learners.binning import pack_bins
from vocevt.learners.forest.model import Forest
from vocevt.learners.forest.stacking import first_forest
from vocevt.learners.predicting import StoredModel
from vocevt.metrics.frame import auc_from_counts
from vocevt.runtime.jit import kernel
from vocevt.runtime.parallel import parallel_map
from vocevt.store.mapped import MappedArray
from vocevt.store.scratch import Scratch

Partitions: TypeAlias = Sequence[Sequence[list[int]]]


def tree_losses(
    stored: StoredModel, dev: FrameSet, partitions: Partitions, seed: int, scratch: Scratch
) -> Array:
    """(n_trees, n_sets, n_event_classes): the AUC that each tree loses by permuting each set of columns.

    The sets are those of all `partitions` in turn; those of one partition share no column.
    """
    forest = first_forest(stored.model)
    assert forest
    measure = partial(
        _measure, stored, dev.reference, pack_bins(dev, forest.edges, scratch), partitions, seed
    )
    return np.array(list(parallel_map(measure, range(forest.n_trees), "Permuting features")))


def draw_donors(seed: int, tree: int, n_frames: int) -> Array:
    """Draw this tree's permutation of the frames."""
    return np.random.default_rng([seed, tree]).permutation(n_frames)


def _measure(
    stored: StoredModel, dev: Reference, packed: MappedArray, partitions: Partitions, seed: int, tree: int
) -> Array:
    forest = first_forest(stored.model)
    assert forest
    return losses_of_tree(forest, dev.truth, packed.open(), partitions, seed, tree)


def losses_of_tree(
    forest: Forest, truth: Array, bins: Array, partitions: Partitions, seed: int, tree: int
) -> Array:
    """(n_sets, n_event_classes): one row of `tree_losses`."""
    kinds, truths = _kinds_of_frames(truth)
    n_sets, set_of = _number_sets(partitions, bins.shape[1])
    in_tree = slice(forest.tree_starts[tree], forest.tree_starts[tree + 1])
    nodes, donors = forest.nodes[in_tree], draw_donors(seed, tree, len(bins))
    counts = np.zeros((truths.shape[1], len(nodes), n_sets + 2), np.int32)
    count_rerouted(nodes, set_of.take(nodes["feature"], axis=1), bins, donors, kinds, counts)
    return _losses(counts, forest.shares[in_tree], truths)[:n_sets]


def _number_sets(partitions: Partitions, n_columns: int) -> tuple[int, Array]:
    """How many sets there are, and (n_partitions, n_columns) numbers. Columns in no set share the next number."""
    filled, n_sets = [sets for sets in partitions if sets], sum(map(len, partitions))
    set_of, numbers = np.full((len(filled), n_columns), n_sets, np.uint32), count()
    for row, sets in zip(set_of, filled, strict=True):
        for columns in sets:
            row[columns] = next(numbers)
    return n_sets, set_of


def _kinds_of_frames(truth: Array) -> tuple[Array, Array]:
    """A number for each frame that stands for its truth in all classes, and (n_event_classes, n_kinds) truths."""
    firsts = np.flatnonzero(np.r_[True, (truth[:, 1:] != truth[:, :-1]).any(axis=0)])
    truths, kinds = np.unique(truth[:, firsts], axis=1, return_inverse=True)
    lengths = np.diff(firsts, append=truth.shape[1])
    return kinds.ravel().astype(np.uint32).repeat(lengths), np.ascontiguousarray(truths)


def _losses(counts: Array, shares: Array, truths: Array) -> Array:
    """The AUC lost for each set. `counts[..., -1]` is each leaf's frames; the others are changes to that."""
    losses = []
    for row, truth in enumerate(truths):
        scores, rank_of = np.unique(shares[:, row + 1], return_inverse=True)
        aucs = _aucs(counts, rank_of, len(scores), truth)
        losses.append(aucs[-1] - aucs[:-1])
    return np.column_stack(losses)


@kernel
def _aucs(counts: Array, rank_of: Array, n_ranks: int, truth: Array) -> Array:
    n_kinds, n_nodes, n_tables = counts.shape
    by_rank = np.zeros((n_ranks, 2, n_tables), np.int64)
    for kind in range(n_kinds):
        if truth[kind] >= 0:
            for node in range(n_nodes):
                sums, baseline = by_rank[rank_of[node], truth[kind]], counts[kind, node, -1]
                for table in range(n_tables - 1):
                    sums[table] += baseline + counts[kind, node, table]
                sums[-1] += baseline
    return np.array(
        [auc_from_counts(by_rank[:, 1, table], by_rank[:, 0, table]) for table in range(n_tables)]
    )
