"""The model, and raw posteriors for dev and test."""

import json
from collections.abc import Callable
from functools import partial

import numpy as np

from vocevt.arrays import Posteriors
from vocevt.corpus.manifest import Split
from vocevt.errors import ConfigError
from vocevt.experiment.config import RAW
from vocevt.experiment.continuing import continue_forest, refuse_leak
from vocevt.experiment.fingerprints import fingerprints
from vocevt.experiment.plan import CONFIG_FILE, Experiment
from vocevt.experiment.timing import timing_training
from vocevt.learners.base import Training
from vocevt.learners.predicting import StoredModel, predict_frames
from vocevt.learners.stored import MODEL_FILE, TrainedModel, load_model, save_model, stored_key
from vocevt.metrics.frame import require_scorable
from vocevt.posteriors.imported import arrange
from vocevt.runtime.parallel import in_background
from vocevt.runtime.progress import log
from vocevt.store.atomic import write_text
from vocevt.store.bundle import DamagedError
from vocevt.store.run import RunFolder, Stage
from vocevt.store.tables import write_csv

_CURVE_FILE = "reports/training.csv"


def train(experiment: Experiment, *, force: bool = False) -> None:
    folder, stage = experiment.folder, experiment.model_stage
    if experiment.earlier_model:
        refuse_leak(experiment, experiment.earlier_model)
    splits = experiment.predicted_splits
    if not folder.is_current(stage):
        old_key = _finished_key(folder)
        trained = _make_model(experiment, old_key, force)
        with in_background(partial(_save, experiment, trained, old_key)):
            predict = _predictor(experiment, trained)
            posteriors = predict(splits[0])
        experiment.write_posteriors(RAW, splits[0], posteriors)
        splits = splits[1:]
    else:
        folder.remove_scratch(but=experiment.importance_stage.key)
        splits = [split for split in splits if not folder.is_current(experiment.posteriors_stage(RAW, split))]
        if not splits:
            log.info("train: up to date")
            return
        predict = _predictor(experiment, None)
    for split in splits:
        experiment.write_posteriors(RAW, split, predict(split))


def _predictor(experiment: Experiment, trained: TrainedModel | None) -> Callable[[Split], Posteriors]:
    """Return what gives a split's raw posteriors: the imported ones, or the model, which may be at hand."""
    if imported := experiment.imported:
        return lambda split: arrange(imported, experiment.references[split])
    stored = StoredModel(experiment.folder.path / "model", experiment.model_stage.key, trained)
    return lambda split: predict_frames(stored, experiment.frames(split), f"Predicting {split}")


def _make_model(experiment: Experiment, old_key: str, force: bool) -> TrainedModel | None:
    """Train the model, unless the folder's own has only lost its record. Imported posteriors have none."""
    folder, stage = experiment.folder, experiment.model_stage
    if old_key and old_key != stage.key and not force:
        raise ConfigError(
            f"{folder.path} holds a finished model with other settings or data: {folder.describe_change()}. "
            "Pass --force to replace it, or keep it and choose another folder with --set output=FOLDER. "
            f"To go on with its own settings, use {folder.path / CONFIG_FILE} as the config."
        )
    if experiment.imported:
        return None
    return (_undamaged(folder) if old_key == stage.key else None) or _fit(experiment)


def _save(experiment: Experiment, trained: TrainedModel | None, old_key: str) -> None:
    """Replace the earlier model, which has stayed in place until now, and remove the checkpoints."""
    folder, stage = experiment.folder, experiment.model_stage
    if old_key and not folder.recorded_key(stage.name):
        # The run was copied without its records, which alone name these.
        files = [_CURVE_FILE, "report.html", "reports/plots/*"]
        if trained is None:
            files.append("model/model.*")
        folder.discard(Stage("report", "", "report", tuple(files)), why="the run's records are lost")
    with folder.making(stage):
        if trained is None:
            write_text(
                folder.path / stage.files[0], json.dumps({"format_version": 1, "key": stage.key}) + "\n"
            )
        else:
            save_model(folder.path / "model", trained)
            if curve := trained.learner.curve(trained.arrays):
                write_csv(folder.path / _CURVE_FILE, curve)
    folder.remove_scratch(but=experiment.importance_stage.key)


def _finished_key(folder: RunFolder) -> str:
    """Give the saved model's key, or nothing. A damaged model counts, since replacing it removes its results."""
    if not (folder.path / "model" / MODEL_FILE).exists():
        return ""
    try:
        return stored_key(folder.path / "model")
    except DamagedError:
        return folder.recorded_key("model")


def _undamaged(folder: RunFolder) -> TrainedModel | None:
    try:
        return load_model(folder.path / "model")
    except DamagedError as error:
        log.warning("%s It is trained again.", error)
        return None


def _fit(experiment: Experiment) -> TrainedModel:
    learner, cache, key = experiment.learner, experiment.cache, experiment.model_stage.key
    frames, scratch = experiment.frames("train"), experiment.folder.scratch(key)
    require_scorable(frames.reference)
    training = Training(frames, experiment.frames("dev"), experiment.config.seed, scratch)
    log.info(
        "train: %s on %d frames of %d features", learner.type, frames.reference.n_frames, frames.n_features
    )
    earlier = experiment.earlier_model
    learner.import_libraries()
    with timing_training(experiment.folder.path, is_resumed=scratch.has_checkpoints()):
        arrays = continue_forest(experiment, training, earlier) if earlier else learner.fit(training)
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}  # as they are read back
    seen = fingerprints([recording for recording in frames.reference.recordings if recording.labelled])
    seen = np.union1d(seen, earlier.trained_on if earlier else seen)
    return TrainedModel(
        learner, arrays, experiment.corpus.classes, cache.extractor, cache.identity, frames.names, key, seen
    )
