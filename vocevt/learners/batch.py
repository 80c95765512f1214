"""A model's posteriors for some stretches of cached features."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from vocevt.arrays import Features, Posteriors
from vocevt.features.frameset import Batch, FrameSet
from vocevt.frames import widen
from vocevt.learners.base import Model


@runtime_checkable
class PredictsTogether(Protocol):
    """A model with context that is quicker on several stretches at once, and gives each what `predict` does."""

    def predict_each(self, stretches: Iterable[Features]) -> list[Posteriors]: ...


class ModelInput(NamedTuple):
    """What one call of a model is given."""

    features: Features
    first_frame: int
    """Of the features, in the set."""
    wanted: slice
    """The rows that are not just context."""


def read_inputs(model: Model, frames: FrameSet, batch: Batch) -> Iterator[ModelInput]:
    """Read the batch's stretches with the context that the model needs."""
    starts, context_frames = frames.reference.starts, model.context_frames
    if not context_frames:  # in one call, a large model passes through the CPU's cache only once
        index, stretch = batch[0]
        yield ModelInput(np.concatenate(frames.read(batch)), starts[index] + stretch.start, slice(None))
        return
    for index, stretch in batch:
        wide = widen(stretch, context_frames, frames.entries[index].shape[0])
        wanted = slice(stretch.start - wide.start, stretch.stop - wide.start)
        features = frames.features(index, slice(wide.start, wide.stop))
        yield ModelInput(features, starts[index] + wide.start, wanted)


def predict_batch(model: Model, frames: FrameSet, batch: Batch) -> Posteriors:
    """Each stretch is read when the model takes it, so that its features are still in the CPU's cache."""
    wanted = []

    def stretches() -> Iterator[Features]:
        for model_input in read_inputs(model, frames, batch):
            wanted.append(model_input.wanted)
            yield model_input.features

    if isinstance(model, PredictsTogether):
        found = model.predict_each(stretches())
    else:
        found = list(map(model.predict, stretches()))
    return np.concatenate([posteriors[rows] for posteriors, rows in zip(found, wanted, strict=True)])
