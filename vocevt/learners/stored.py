"""A trained model, and its folder: `model.json` and `model.safetensors`."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from vocevt.arrays import Array, Arrays, read_only
from vocevt.errors import VocevtError
from vocevt.features import EXTRACTORS
from vocevt.features.base import Extractor
from vocevt.learners import LEARNERS
from vocevt.learners.base import Learner, Model
from vocevt.settings import STORED
from vocevt.store.bundle import DamagedError, read_bundle, read_description, refuse_newer, write_bundle
from vocevt.version import __version__

MODEL_FILE = "model.json"

_VERSION = 1
_TRAINED_ON = "trained_on"


@dataclass(frozen=True)
class TrainedModel:
    learner: Learner
    arrays: Arrays
    classes: tuple[str, ...]
    """The event classes, without garbage."""
    extractor: Extractor | None
    """None if the corpus supplied the features."""
    feature_identity: dict[str, Any]
    """The extractor's `identity()` at training time."""
    feature_names: tuple[str, ...]
    """The columns that the model takes, in order: the extractor's, or a selection of them."""
    key: str
    trained_on: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    """A fingerprint of each training recording's content, and of each training speaker's name."""

    @cached_property
    def model(self) -> Model:
        """Load the model and try it on one frame, so that damaged arrays fail here with a message."""
        frame = read_only(np.zeros((1, len(self.feature_names)), np.float32))
        try:
            model = self.learner.load(self.arrays)
            model.predict(frame).reshape(1 + len(self.classes))
        except (LookupError, RuntimeError, TypeError, ValueError) as error:
            raise DamagedError(
                f"The {self.learner.type} model is damaged, or cannot run here: {error}"
            ) from None
        return model


def save_model(folder: Path, trained: TrainedModel) -> None:
    description = {
        "vocevt": __version__,
        "key": trained.key,
        "classes": trained.classes,
        "model": trained.learner.model_dump(mode="json"),
        "model_version": trained.learner.version,
        "features": trained.extractor and trained.extractor.model_dump(mode="json"),
        "feature_identity": trained.feature_identity,
        "feature_names": trained.feature_names,
    }
    write_bundle(
        folder / MODEL_FILE, _VERSION, description, {**trained.arrays, _TRAINED_ON: trained.trained_on}
    )


def stored_key(folder: Path) -> str:
    """The model's key, even if its arrays are damaged."""
    return str(read_description(folder / MODEL_FILE, _VERSION).get("key"))


def load_model(folder: Path) -> TrainedModel:
    path = folder / MODEL_FILE
    if not path.exists():
        raise DamagedError(
            f"{folder.parent} holds no model: {path} is missing. Name the folder of a run that `vocevt train` "
            "has finished. A run on imported posteriors has no model."
        )
    found, arrays = read_bundle(path, _VERSION)
    try:
        learner = LEARNERS[found["model"]["type"]].model_validate(found["model"], context=STORED)
        features = found["features"]
        refuse_newer(path, learner.type, found["model_version"], learner.version)
        return TrainedModel(
            learner,
            arrays,
            tuple(found["classes"]),
            features and EXTRACTORS[features["type"]].model_validate(features, context=STORED),
            found["feature_identity"],
            tuple(found["feature_names"]),
            found["key"],
            arrays.pop(_TRAINED_ON),
        )
    except (KeyError, TypeError, ValidationError):
        raise VocevtError(
            f"{path} uses a learner or settings that this vocevt lacks. Upgrade vocevt."
        ) from None
