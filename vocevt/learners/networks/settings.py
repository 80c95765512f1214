"""The `dnn` and `sequence` learners: their settings, and what they ask of the shared training loop."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Arrays
from vocevt.features.frameset import FrameSet
from vocevt.learners.base import Learner, Model, Training
from vocevt.learners.scaling import fit_scaling, standardise
from vocevt.metrics.frame import require_scorable
from vocevt.runtime.neural import require_torch
from vocevt.store.tables import Row

if TYPE_CHECKING:
    from vocevt.learners.networks.layers import Network

_SCHEDULE = {"epochs", "epoch_frames", "patience", "learning_rate"}


@dataclass(frozen=True)
class Recipe:
    """How a network is trained."""

    epochs: int
    epoch_frames: int
    patience: int | None
    learning_rate: float
    weight_decay: float
    chunk_frames: int
    """A chunk is a run of labelled frames that the network sees at once."""
    batch_chunks: int
    event_share: float
    """The share of chunks that are drawn around an event frame."""
    dev_frames: int
    """The most dev frames that are scored after an epoch."""
    augmentation: float = 0.0
    orthogonalise: bool = False
    """Whether hidden layers take Muon's steps, which teach more and are too slow for a very wide layer."""


class NetworkLearner(Learner):
    @abstractmethod
    def network(self, spectrum: bool) -> "Network":
        """`spectrum` says that the columns are neighbouring frequency bands."""

    @abstractmethod
    def recipe(self) -> Recipe: ...

    def fit(self, training: Training) -> Arrays:
        require_torch(f"The model {self.type}")
        from vocevt.learners.networks.feed import Frames, to_half
        from vocevt.learners.networks.training import train

        require_scorable(training.dev.reference)
        scaling = fit_scaling(training.train)

        def pack(name: str, frames: FrameSet) -> Frames:
            packed = frames.pack(
                training.scratch.folder / f"{name}.f16",
                lambda features: to_half(standardise(features, scaling)),
                frames.n_features,
                np.float16,
            )
            return Frames(packed.open(), frames.reference)

        names = training.train.names
        spectrum = len(names) >= 8 and names == tuple(f"mel{band + 1}" for band in range(len(names)))
        splits = pack("train", training.train), pack("dev", training.dev)
        trained = train(self.network(spectrum), self.recipe(), *splits, training.seed, training.scratch)
        return {**trained, **scaling, "spectrum": np.array([spectrum])}

    def load(self, arrays: Arrays) -> Model:
        require_torch(f"The model {self.type}")
        from vocevt.learners.networks.model import NetworkModel

        return NetworkModel(self.network(bool(arrays["spectrum"][0])), arrays)

    def curve(self, arrays: Arrays) -> list[Row]:
        return [
            {"epoch": epoch, "train_loss": loss, "dev_uaauc": score}
            for epoch, (loss, score) in enumerate(arrays["curve"].tolist(), 1)
        ]


class Dnn(NetworkLearner):
    """Layers of rectifiers over a window of frames, then a softmax. Needs the extra `neural`."""

    type: Literal["dnn"] = "dnn"
    context_frames: int = Field(15, ge=0, le=100)
    """Frames to each side that the network sees: 15 makes a window of 31."""
    layers: int = Field(5, ge=1, le=16)
    """Hidden layers."""
    units: int = Field(256, ge=4, le=2048)
    """Rectifiers in each hidden layer."""
    dropout: float = Field(0.1, ge=0, le=0.9)
    """The share of hidden units that are silenced for each training frame."""
    epochs: int = Field(10, ge=1, le=10_000)
    """The learning rate falls to zero over this many epochs. The epoch that does best on dev is kept."""
    epoch_frames: int = Field(100_000, ge=1, le=10**9)
    """The most frames drawn in an epoch. A smaller corpus gets as many as it has, or 40 batches."""
    patience: int | None = Field(5, ge=1, le=10_000)
    """Stop after this many epochs without a better dev UAAUC; null trains for every epoch."""
    learning_rate: float = Field(0.001, gt=0, le=0.1)
    """The optimiser's largest step."""

    def network(self, spectrum: bool) -> "Network":
        from vocevt.learners.networks.layers import Perceptron

        return Perceptron(self.context_frames, self.layers, self.units, self.dropout)

    def recipe(self) -> Recipe:
        return Recipe(
            **self.model_dump(include=_SCHEDULE),
            weight_decay=0.1,
            chunk_frames=1,
            batch_chunks=768,
            event_share=0.5,
            dev_frames=40_000,
            augmentation=1.0,
        )


class SequenceNetwork(NetworkLearner):
    """Convolutions over time and, on `log-mel`, over frequency. Needs the extra `neural`."""

    type: Literal["sequence"] = "sequence"
    channels: int = Field(96, ge=4, le=1024)
    """The width of each layer over time."""
    layers: int = Field(7, ge=0, le=20)
    """Layers over time. They reach 40, 80, 160, 320 and 640 ms further to each side, and then again."""
    dropout: float = Field(0.15, ge=0, le=0.9)
    """The share of a layer's channels that are silenced for each training chunk."""
    augmentation: float = Field(1.0, ge=0, le=20)
    """How strongly training chunks are stretched, shifted and masked, from 0. Past 2, only columns' offsets grow."""
    epochs: int = Field(16, ge=1, le=10_000)
    """The learning rate falls to zero over this many epochs. The epoch that does best on dev is kept."""
    epoch_frames: int = Field(2_000_000, ge=1, le=10**9)
    """The most frames drawn in an epoch. A smaller corpus gets as many as it has, or 40 batches."""
    patience: int | None = Field(8, ge=1, le=10_000)
    """Stop after this many epochs without a better dev UAAUC; null trains for every epoch."""
    learning_rate: float = Field(0.004, gt=0, le=0.1)
    """The optimiser's largest step."""

    def network(self, spectrum: bool) -> "Network":
        from vocevt.learners.networks.layers import Dilated

        return Dilated(self.channels, self.layers, self.dropout, spectrum)

    def recipe(self) -> Recipe:
        return Recipe(
            **self.model_dump(include=_SCHEDULE),
            weight_decay=0.2,
            chunk_frames=192,
            batch_chunks=32,
            event_share=0.5,
            dev_frames=600_000,
            augmentation=self.augmentation,
            orthogonalise=True,
        )
