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
    """Posteriors for the batch's frames. `alter` gets some features and their first frame in the set."""
    wide = [(at, widen(own, model.context_frames, frames.entries[at].shape[0])) for at, own in batch]
    parts = frames.read(wide)
    if alter:
        firsts = (int(frames.reference.starts[at]) + own.start for at, own in wide)
        parts = list(map(alter, parts, firsts))
    if not model.context_frames:  # a large model then passes through the CPU's cache once for all
        return model.predict(np.concatenate(parts))
    return np.concatenate(
        [
            model.predict(features)[own.start - heard.start : own.stop - heard.start]
            for features, (_, own), (_, heard) in zip(parts, batch, wide, strict=True)
        ]
    )
