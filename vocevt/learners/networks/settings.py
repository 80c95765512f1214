"""The `dnn` and `sequence` learners: their settings, and what they ask of the shared training loop."""

from abc import abstractmethod
from importlib import import_module
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Array, Arrays, Features
from vocevt.errors import ConfigError
from vocevt.features.base import Extractor
from vocevt.features.frameset import FrameSet
from vocevt.learners.base import Learner, Model, Training
from vocevt.learners.networks.options import TrainingOptions
from vocevt.learners.scaling import fit_scaling, standardise
from vocevt.metrics.frame import require_scorable
from vocevt.runtime.neural import require_torch
from vocevt.store.tables import Row

if TYPE_CHECKING:
    from vocevt.learners.networks.layers import Network

_SCHEDULE = {"epochs", "epoch_frames", "patience", "learning_rate", "shards"}
_MIN_BANDS = 8


class NetworkLearner(Learner):
    shards: Literal[1, 2, 4, 8, 16, 32] = 4
    """A batch is cut into this many parts, and so many cores can train. Like the seed, it changes the weights."""

    @abstractmethod
    def network(self, spectrum: bool) -> "Network":
        """Build the architecture; with `spectrum`, one that convolves over frequency."""

    @abstractmethod
    def options(self) -> TrainingOptions: ...

    def convolves_bands(self, frames: FrameSet) -> bool:
        return False

    def import_libraries(self) -> None:
        require_torch(f"The model {self.type}")
        import_module("vocevt.learners.networks.training")

    def fit(self, training: Training) -> Arrays:
        self.import_libraries()
        from vocevt.learners.networks.chunks import Dataset, to_half
        from vocevt.learners.networks.training import train

        require_scorable(training.dev.reference)
        spectrum, scaling = self.convolves_bands(training.train), fit_scaling(training.train)

        def convert(features: Features) -> Array:
            return to_half(standardise(features, scaling))

        def pack(name: str, frames: FrameSet) -> Dataset:
            path = training.scratch.folder / f"{name}.f16"
            packed = frames.pack(path, convert, frames.n_features, np.float16)
            return Dataset(packed.open(), frames.reference)

        splits = pack("train", training.train), pack("dev", training.dev)
        trained = train(self.network(spectrum), self.options(), *splits, training.seed, training.scratch)
        return {**trained, **scaling, "spectrum": np.array([spectrum])}

    def load(self, arrays: Arrays) -> Model:
        require_torch(f"The model {self.type}")
        from vocevt.learners.networks.layers import Perceptron
        from vocevt.learners.networks.model import NetworkModel, PerceptronModel

        network = self.network(bool(arrays["spectrum"][0]))
        return (PerceptronModel if isinstance(network, Perceptron) else NetworkModel)(network, arrays)

    def curve(self, arrays: Arrays) -> list[Row]:
        return [
            {"epoch": epoch, "train_loss": loss, "dev_uaauc": score}
            for epoch, (loss, score) in enumerate(arrays["curve"].tolist(), 1)
        ]


class Dnn(NetworkLearner):
    """A multilayer perceptron with ReLU units over a window of frames. Needs the extra `neural`."""

    type: Literal["dnn"] = "dnn"
    context_frames: int = Field(15, ge=0, le=100)
    """Frames to each side that the network sees: 15 makes a window of 31."""
    layers: int = Field(5, ge=1, le=16)
    """Hidden layers."""
    units: int = Field(256, ge=4, le=2048)
    """ReLU units in each hidden layer."""
    dropout: float = Field(0.1, ge=0, le=0.9)
    """The share of hidden units that are dropped for each training frame."""
    epochs: int = Field(10, ge=1, le=10_000)
    """The learning rate falls to zero over this many epochs. The epoch that does best on dev is kept."""
    epoch_frames: int = Field(100_000, ge=1, le=10**9)
    """Frames sampled in an epoch. A smaller corpus gets as many as it has, but at least 40 batches."""
    patience: int | None = Field(5, ge=1, le=10_000)
    """Stop after this many epochs without a better dev UAAUC; null trains for every epoch."""
    learning_rate: float = Field(0.001, gt=0, le=0.1)
    """The peak learning rate."""

    def network(self, spectrum: bool) -> "Network":
        from vocevt.learners.networks.layers import Perceptron

        return Perceptron(self.context_frames, self.layers, self.units, self.dropout)

    def options(self) -> TrainingOptions:
        schedule = self.model_dump(include=_SCHEDULE)
        return TrainingOptions(**schedule, weight_decay=0.1, batch_chunks=768, augmentation=1.0)


class SequenceNetwork(NetworkLearner):
    """Convolutions over time and, on `log-mel`, over frequency. Needs the extra `neural`."""

    type: Literal["sequence"] = "sequence"
    channels: int = Field(96, ge=4, le=1024)
    """The width of each layer over time."""
    layers: int = Field(7, ge=0, le=20)
    """Layers over time. The first five add 40, 80, 160, 320 and 640 ms of context; the pattern repeats."""
    convolve_bands: bool = True
    """On `log-mel`, begin with convolutions over frequency. Set it to false to `select` among the bands."""
    dropout: float = Field(0.15, ge=0, le=0.9)
    """The share of a layer's channels that are dropped for each training chunk."""
    augmentation: float = Field(1.0, ge=0, le=20)
    """Strength of data augmentation; 0 turns it off. Above 2, only the random offsets on features grow."""
    epochs: int = Field(16, ge=1, le=10_000)
    """The learning rate falls to zero over this many epochs. The epoch that does best on dev is kept."""
    epoch_frames: int = Field(2_000_000, ge=1, le=10**9)
    """Frames sampled in an epoch. A smaller corpus gets as many as it has, but at least 40 batches."""
    patience: int | None = Field(8, ge=1, le=10_000)
    """Stop after this many epochs without a better dev UAAUC; null trains for every epoch."""
    learning_rate: float = Field(0.004, gt=0, le=0.1)
    """The peak learning rate."""

    def check_selection(self, extractor: Extractor | None) -> None:
        if self.convolve_bands and extractor and extractor.is_spectrum:
            raise ConfigError(
                f"The {self.type} model convolves over neighbouring {extractor.type} bands, so it cannot use a "
                "selection of them (`select` or `columns`). Set model.convolve_bands to false: the network is "
                "then the same for all bands and for any selection."
            )

    def convolves_bands(self, frames: FrameSet) -> bool:
        """Whether to convolve over frequency. That needs all bands, or the lowest ones without a gap."""
        if frames.columns and frames.columns != tuple(range(max(frames.n_features, _MIN_BANDS))):
            self.check_selection(frames.extractor)
        return self.convolve_bands and frames.extractor is not None and frames.extractor.is_spectrum

    def network(self, spectrum: bool) -> "Network":
        from vocevt.learners.networks.layers import Dilated

        return Dilated(self.channels, self.layers, self.dropout, spectrum)

    def options(self) -> TrainingOptions:
        return TrainingOptions(
            **self.model_dump(include=_SCHEDULE),
            weight_decay=0.2,
            chunk_frames=192,
            batch_chunks=32,
            dev_frames=600_000,
            augmentation=self.augmentation,
            orthogonalise=True,
        )
