"""Standardised features, for the learners that need them."""

import numpy as np

from vocevt.arrays import Array, Arrays, Features
from vocevt.corpus.reference import UNSCORED
from vocevt.features.frameset import FrameSet

_MAX_BATCHES = 16
_LIMIT_DEVIATIONS = 10


def fit_scaling(frames: FrameSet) -> Arrays:
    """Each column's `mean` and `scale`, from the scored frames of stretches spread over the set."""
    starts, is_scored = frames.reference.starts, frames.reference.labels != UNSCORED

    def scored(index: int, block: range) -> Array:
        return block.start + np.flatnonzero(is_scored[starts[index] :][block.start : block.stop])

    batches = [batch for batch in frames.batches() if any(len(scored(*block)) for block in batch)]
    blocks = [block for batch in batches[:: -(-len(batches) // _MAX_BATCHES)] for block in batch]
    n_frames, sums, squares = 0, np.zeros(frames.n_features), np.zeros(frames.n_features)
    for index, block in blocks:
        values = frames.features(index, scored(index, block)).astype(np.float64)
        n_frames += len(values)
        sums += values.sum(axis=0)
        squares += np.einsum("ij,ij->j", values, values)
    mean = sums / n_frames
    return scaling_of(mean, np.sqrt(np.maximum(squares / n_frames - mean**2, 0)))


def scaling_of(mean: Array, deviation: Array) -> Arrays:
    """The `mean` and `scale` that standardise each column. A constant column gets scale 0."""
    varies = deviation > 1e-6 * np.abs(mean) + 1e-30
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
    return {"mean": mean.astype(np.float32), "scale": scale.astype(np.float32)}


def standardise(features: Features, scaling: Arrays) -> Features:
    """Centre and scale the features, and clip outliers such as the log energy of digital silence."""
    values: Features = features - scaling["mean"]
    values *= scaling["scale"]
    return values.clip(-_LIMIT_DEVIATIONS, _LIMIT_DEVIATIONS, out=values)


def standardised_change(
    features: Features, columns: list[int], values: Features, scaling: Arrays
) -> Features:
    """(n_frames, n_columns): how these standardised columns change if they take the new values."""
    of_columns = {name: scaling[name][columns] for name in ("mean", "scale")}
    return standardise(values, of_columns) - standardise(features[:, columns], of_columns)
