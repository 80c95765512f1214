"""Importance for any model: predict and score again with some columns permuted."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from vocevt.arrays import Array, Features, read_only
from vocevt.features.frameset import FrameSet
from vocevt.learners.batch import predict_batch
from vocevt.learners.predicting import StoredModel
from vocevt.metrics.frame import auc
from vocevt.runtime.parallel import parallel_map
from vocevt.store.scratch import Scratch


def model_losses(
    stored: StoredModel, dev: FrameSet, sets: Sequence[list[int]], repeats: int, seed: int, scratch: Scratch
) -> Array:
    """(repeats, n_sets, n_event_classes): the AUC lost by permuting each set of columns."""
    tasks = [(0, []), *((repeat, columns) for repeat in range(repeats) for columns in sets)]
    measure = partial(_permuted_aucs, stored, dev, seed, scratch)
    baseline, *permuted = parallel_map(measure, tasks, "Permuting features")
    return np.asarray(baseline - np.reshape(permuted, (repeats, len(sets), -1)))


def _permuted_aucs(
    stored: StoredModel, dev: FrameSet, seed: int, scratch: Scratch, task: tuple[int, list[int]]
) -> Array:
    repeat, columns = task
    name = f"aucs-{repeat}-{columns[0] if columns else 'whole'}-{len(columns)}"
    if (saved := scratch.load(name)) is not None:
        return saved["aucs"]
    values = np.concatenate([part[:, columns] for batch in dev.batches() for part in dev.read(batch)])
    values = values[np.random.default_rng([seed, repeat]).permutation(len(values))]

    def permute(features: Features, first_frame: int) -> Features:
        features = features.copy()
        features[:, columns] = values[first_frame : first_frame + len(features)]
        return read_only(features)

    posteriors = np.concatenate([predict_batch(stored.model, dev, batch, permute) for batch in dev.batches()])
    aucs = np.array([auc(posteriors[:, row + 1], truth) for row, truth in enumerate(dev.reference.truth)])
    scratch.save(name, {"aucs": aucs})
    return aucs
