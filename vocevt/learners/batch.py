"""A model's posteriors for some stretches of cached features."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from vocevt.arrays import Features, Posteriors
from vocevt.features.frameset import Batch, FrameSet
from vocevt.frames import widen
from vocevt.learners.base import Model


@runtime_checkable
class PredictsTogether(Protocol):
    """A model with context that is quicker on several stretches at once, and gives each what `predict` does."""

    def predict_each(self, stretches: Sequence[Features]) -> list[Posteriors]: ...


class ModelInput(NamedTuple):
    """What one call of a model is given."""

    features: Features
    first_frame: int
    """Of the features, in the set."""
    wanted: slice
    """The rows that are not just context."""


def read_inputs(model: Model, frames: FrameSet, batch: Batch) -> list[ModelInput]:
    """Read the batch's stretches with the context that the model needs."""
    starts, context_frames = frames.reference.starts, model.context_frames
    if not context_frames:  # in one call, a large model passes through the CPU's cache only once
        index, stretch = batch[0]
        return [ModelInput(np.concatenate(frames.read(batch)), starts[index] + stretch.start, slice(None))]
    inputs = []
    for index, stretch in batch:
        wide = widen(stretch, context_frames, frames.entries[index].shape[0])
        wanted = slice(stretch.start - wide.start, stretch.stop - wide.start)
        features = frames.features(index, slice(wide.start, wide.stop))
        inputs.append(ModelInput(features, starts[index] + wide.start, wanted))
    return inputs


def predict_batch(model: Model, frames: FrameSet, batch: Batch) -> Posteriors:
    inputs = read_inputs(model, frames, batch)
    stretches = [features for features, _, _ in inputs]
    found = (
        model.predict_each(stretches)
        if isinstance(model, PredictsTogether)
        else map(model.predict, stretches)
    )
    return np.concatenate(
        [posteriors[wanted] for posteriors, (_, _, wanted) in zip(found, inputs, strict=True)]
    )
