"""A model's posteriors for some stretches of cached features."""

from collections.abc import Callable

import numpy as np

from vocevt.arrays import Features, Posteriors
from vocevt.features.frameset import Batch, FrameSet
from vocevt.frames import widen
from vocevt.learners.base import Model


def predict_batch(
    model: Model, frames: FrameSet, batch: Batch, alter: Callable[[Features, int], Features] | None = None
) -> Posteriors:
    """Predict the batch's frames. `alter` may change features first, given their first frame in the set."""
    widened = [
        (at, widen(stretch, model.context_frames, frames.entries[at].shape[0])) for at, stretch in batch
    ]
    parts = frames.read(widened)
    if alter:
        firsts = (int(frames.reference.starts[at]) + stretch.start for at, stretch in widened)
        parts = list(map(alter, parts, firsts))
    if not model.context_frames:  # in one call, a large model passes through the CPU's cache only once
        return model.predict(np.concatenate(parts))
    posteriors = []
    for features, (_, wanted), (_, read) in zip(parts, batch, widened, strict=True):
        posteriors.append(model.predict(features)[wanted.start - read.start : wanted.stop - read.start])
    return np.concatenate(posteriors)
