"""A model's posteriors for every frame of a split."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from vocevt.arrays import Posteriors
from vocevt.errors import VocevtError
from vocevt.features.frameset import Batch, FrameSet
from vocevt.learners.batch import predict_batch
from vocevt.learners.stored import TrainedModel, load_model
from vocevt.runtime.parallel import parallel_map

_TASK_FRAMES = 17_000
"""Two blocks of a forest's tiles."""


class StoredModel:
    """A saved model that pickles as its folder, so that a cluster's workers read it themselves, once each."""

    def __init__(self, folder: Path, key: str, trained: TrainedModel | None = None) -> None:
        """`trained` is the folder's model, if it is at hand."""
        self._place, trained = (folder.absolute(), key), trained or load_model(folder)
        if trained.key != key:
            raise VocevtError(f"{folder} was trained again while in use. Run the command again.")
        self.model = trained.model

    def __reduce__(self) -> tuple[Callable[[Path, str], "StoredModel"], tuple[Path, str]]:
        return _load_once, self._place


@lru_cache(maxsize=1)
def _load_once(folder: Path, key: str) -> StoredModel:
    return StoredModel(folder, key)


def predict_frames(stored: StoredModel, frames: FrameSet, what: str | None = None) -> Posteriors:
    tasks = []
    for batch in frames.batches(_TASK_FRAMES):
        first, last = batch[0][0], batch[-1][0]
        tasks.append((frames.part(first, last + 1), [(index - first, stretch) for index, stretch in batch]))
    no_frames = np.empty((0, len(frames.reference.classes) + 1), np.float32)
    posteriors = np.concatenate([no_frames, *parallel_map(partial(_predict_task, stored), tasks, what)])
    if not np.isfinite(posteriors).all():
        raise VocevtError("The model gives posteriors that are not finite. Train it with other settings.")
    return posteriors


def _predict_task(stored: StoredModel, task: tuple[FrameSet, Batch]) -> Posteriors:
    return predict_batch(stored.model, *task)
