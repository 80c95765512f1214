"""Importance for any model: predict and score again with some columns permuted.

A task takes several sets of columns through dev together, so that they share its reading and the model's first pass.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from vocevt.arrays import Array
from vocevt.features.frameset import FrameSet
from vocevt.learners.batch import read_inputs
from vocevt.learners.predicting import StoredModel
from vocevt.learners.swapping import swapping
from vocevt.metrics.frame import auc
from vocevt.runtime.batches import in_batches
from vocevt.runtime.parallel import n_workers, parallel_map
from vocevt.store.scratch import Scratch

_TASK_VALUES = 50_000_000
"""The most permuted features and posteriors that a task holds, unless one set has more."""


def model_losses(
    stored: StoredModel, dev: FrameSet, sets: Sequence[list[int]], repeats: int, seed: int, scratch: Scratch
) -> Array:
    """(repeats, n_sets, n_event_classes): the AUC lost by permuting each set of columns."""

    def n_values(columns: list[int]) -> int:
        return dev.reference.n_frames * (len(columns) + len(dev.reference.classes))

    with_baseline: list[list[int]] = [[], *sets]
    total = sum(map(n_values, with_baseline))
    n_tasks = -(-total // (_TASK_VALUES * n_workers())) * n_workers()
    batches = in_batches(with_baseline, n_values, -(-total // n_tasks))
    tasks = [(repeat, batch) for repeat in range(repeats) for batch in batches]
    results = parallel_map(partial(_load_or_measure, stored, dev, seed, scratch), tasks, "Permuting features")
    aucs = np.concatenate(list(results)).reshape(repeats, len(with_baseline), -1)
    return np.asarray(aucs[:, :1] - aucs[:, 1:])


def _load_or_measure(
    stored: StoredModel, dev: FrameSet, seed: int, scratch: Scratch, task: tuple[int, list[list[int]]]
) -> Array:
    """(n_sets, n_event_classes). Each set has its own checkpoint, so a job may resume with other tasks."""
    repeat, sets = task
    names = [f"aucs-{repeat}-{columns[0] if columns else 'whole'}-{len(columns)}" for columns in sets]
    found = {name: saved["aucs"] for name in names if (saved := scratch.load(name))}
    if missing := {name: columns for name, columns in zip(names, sets, strict=True) if name not in found}:
        donors = np.random.default_rng([seed, repeat]).permutation(dev.reference.n_frames)
        for name, scores in zip(
            missing, _permuted_scores(stored, dev, [*missing.values()], donors), strict=True
        ):
            found[name] = np.array(list(map(auc, scores, dev.reference.truth)))
            scratch.save(name, {"aucs": found[name]})
    return np.array([found[name] for name in names])


def _permuted_scores(stored: StoredModel, dev: FrameSet, sets: list[list[int]], donors: Array) -> Array:
    """(n_sets, n_event_classes, n_frames): the posteriors when each frame takes a set's values from its donor."""
    used = sorted({column for columns in sets for column in columns})
    parts = (part.take(used, axis=1) for batch in dev.batches() for part in dev.read(batch))
    values, places = np.concatenate(list(parts)), [np.searchsorted(used, columns) for columns in sets]
    scores, n_done = np.empty((len(sets), len(dev.reference.classes), len(donors)), np.float32), 0
    for inputs in parallel_map(
        lambda batch: [*read_inputs(stored.model, dev, batch)], dev.batches(), local=True
    ):
        for features, first, wanted in inputs:
            swap, borrowed = swapping(stored.model, features), values[donors[first : first + len(features)]]
            for columns, at, of_set in zip(sets, places, scores, strict=True):
                posteriors = swap(columns, borrowed[:, at])[wanted]
                of_set[:, n_done : n_done + len(posteriors)] = posteriors[:, 1:].T
            n_done += len(posteriors)
    return scores
