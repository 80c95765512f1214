"""What a learner must provide."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

from vocevt.arrays import Arrays, Features, Posteriors
from vocevt.features.base import Extractor
from vocevt.features.frameset import FrameSet
from vocevt.settings import Settings
from vocevt.store.scratch import Scratch
from vocevt.store.tables import Row


@dataclass(frozen=True)
class Training:
    """All that a learner may see. The test split is no part of it."""

    train: FrameSet
    dev: FrameSet
    seed: int
    scratch: Scratch

    @property
    def n_classes(self) -> int:
        """The number of classes, garbage included."""
        return len(self.train.reference.classes) + 1


class Model(Protocol):
    @property
    def context_frames(self) -> int:
        """How far to each side of a frame the features can change its posteriors."""

    def predict(self, features: Features) -> Posteriors:
        """Posteriors that sum to one for consecutive frames of one recording. Threads may call it at once."""


class Learner(Settings):
    """The `model` section of a config, and the code that trains that model."""

    type: str
    version: ClassVar[int] = 1
    """Raise it when the same settings train another model, so that old runs count as out of date. `load`
    must still take the arrays of every earlier version."""
    reads_dev: ClassVar[bool] = True
    """Whether the dev split shapes the model, as it does through early stopping."""

    @abstractmethod
    def fit(self, training: Training) -> Arrays:
        """Train a model and return its arrays, which must be the same for any number of jobs.

        Save checkpoints in `training.scratch`, and resume from them to the same arrays.
        """

    @abstractmethod
    def load(self, arrays: Arrays) -> Model:
        """Make a model from the arrays that `fit` returned."""

    def import_libraries(self) -> None:
        """Import the slow libraries that `fit` needs, so that the time of training leaves them out."""

    def check_selection(self, extractor: Extractor | None) -> None:
        """Raise ConfigError if a selection of the extractor's columns would need another architecture."""

    def curve(self, arrays: Arrays) -> list[Row]:
        """How the dev score went during training, if that was recorded."""
        return []
