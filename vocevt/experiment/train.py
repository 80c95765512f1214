"""The model, and raw posteriors for dev and test."""

import json

import numpy as np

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
    if not folder.is_current(stage):
        _make_model(experiment, force)
    folder.remove_scratch(but=experiment.importance_stage.key)
    splits = [
        s for s in experiment.predicted_splits if not folder.is_current(experiment.posteriors_stage(RAW, s))
    ]
    if not splits:
        log.info("train: up to date")
    elif experiment.imported:
        for split in splits:
            experiment.write_posteriors(
                RAW, split, arrange(experiment.imported, experiment.references[split])
            )
    else:
        stored = StoredModel(folder.path / "model", stage.key)
        for split in splits:
            posteriors = predict_frames(stored, experiment.frames(split), f"Predicting {split}")
            experiment.write_posteriors(RAW, split, posteriors)


def _make_model(experiment: Experiment, force: bool) -> None:
    """Train and save the model. An earlier one stays in place until the new one is ready."""
    folder, stage = experiment.folder, experiment.model_stage
    old_key = _finished_key(folder)
    if old_key and old_key != stage.key and not force:
        raise ConfigError(
            f"{folder.path} holds a finished model with other settings or data: {folder.describe_change()}. "
            "Pass --force to replace it, or keep it and choose another folder with --set output=FOLDER. "
            f"To go on with its own settings, use {folder.path / CONFIG_FILE} as the config."
        )
    trained = None
    if not experiment.imported:
        trained = (_undamaged(folder) if old_key == stage.key else None) or _fit(experiment)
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
            return
        save_model(folder.path / "model", trained)
        if curve := trained.learner.curve(trained.arrays):
            write_csv(folder.path / _CURVE_FILE, curve)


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
    seen = fingerprints([recording for recording in frames.reference.recordings if recording.labelled])
    seen = np.union1d(seen, earlier.trained_on if earlier else seen)
    return TrainedModel(
        learner, arrays, experiment.corpus.classes, cache.extractor, cache.identity, frames.names, key, seen
    )
