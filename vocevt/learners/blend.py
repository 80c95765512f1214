"""A sequence network and a strongly regularised linear model, for audio that is unlike the training audio.

A network can rank an unfamiliar event below silence, while a linear model degrades gradually.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Arrays, Features, Posteriors
from vocevt.learners.base import Model, Training
from vocevt.learners.networks import SequenceNetwork
from vocevt.learners.scaling import standardise
from vocevt.learners.softmax import softmax
from vocevt.learners.svm import LinearModel, LinearSvm, fit_linear


class Blend(SequenceNetwork):
    """`sequence` and a linear SVM, whose log posteriors are averaged. Needs the extra `neural`."""

    type: Literal["blend"] = "blend"  # type: ignore[assignment]
    linear_share: float = Field(0.6, ge=0, le=1)
    """The linear model's weight in the average."""
    linear_cost: float = Field(1e-5, ge=1e-8, le=1e3)
    """The linear SVM's C. It is not tuned, since the dev split cannot tell what suits other audio."""

    def import_libraries(self) -> None:
        super().import_libraries()
        LinearSvm().import_libraries()

    def fit(self, training: Training) -> Arrays:
        arrays, chosen = super().fit(training), LinearSvm().sample(training)
        # Unlike linear-svm's, these columns are not whitened, so C holds back the faint directions most.
        values = standardise(training.train.take(chosen), arrays).astype(np.float64)
        labels = training.train.reference.labels[chosen]
        weights, biases = fit_linear(values, labels, training.n_classes, self.linear_cost)
        return {**arrays, "weights": weights, "biases": biases}

    def load(self, arrays: Arrays) -> Model:
        network = super().load(arrays)
        return _Blended(network, LinearModel(arrays), self.linear_share, network.context_frames)


@dataclass(frozen=True)
class _Blended:
    network: Model
    linear: LinearModel
    linear_share: float
    context_frames: int

    def predict(self, features: Features) -> Posteriors:
        logs = np.log(self.network.predict(features).clip(min=np.finfo(np.float32).tiny))
        return softmax((1 - self.linear_share) * logs + self.linear_share * self.linear.logits(features))
