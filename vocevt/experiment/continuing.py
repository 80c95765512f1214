"""A saved forest goes on learning from another corpus."""

import json
from collections.abc import Sequence

import numpy as np

from vocevt.arrays import Array, Arrays
from vocevt.corpus.manifest import Recording
from vocevt.errors import ConfigError, InputError
from vocevt.experiment.plan import Experiment
from vocevt.frames import count_frames
from vocevt.learners.base import Training
from vocevt.learners.forest.learner import OnlineForest
from vocevt.learners.stored import TrainedModel
from vocevt.store.keys import key_of
from vocevt.text.strings import list_some, normalise


def fingerprints(recordings: Sequence[Recording]) -> Array:
    """Hash the recordings' content and their speakers' names, for a model to remember what it was trained on."""
    marks = {*(recording.digest for recording in recordings), *map(_speaker_mark, _people(recordings))}
    return np.array(sorted(map(_fingerprint, marks)), np.uint64)


def refuse_leak(experiment: Experiment, earlier: TrainedModel) -> None:
    """Refuse to score on data that the forest has learnt from. Splitting a grown corpus anew can cause that."""
    recordings = (*experiment.corpus.split("dev"), *experiment.corpus.split("test"))
    held_out = [recording for recording in recordings if count_frames(recording.n_samples)]
    seen = set(earlier.trained_on.tolist())
    if known := [recording.name for recording in held_out if _fingerprint(recording.digest) in seen]:
        raise InputError(
            f"The forest in {experiment.config.continue_from} was trained on recordings that are now in dev or "
            f"test: {list_some(known)}. Take the old training recordings out of the corpus, or give them the "
            "split train."
        )
    known = sorted(name for name in _people(held_out) if _fingerprint(_speaker_mark(name)) in seen)
    if known and not experiment.config.speakers_are_new:
        raise InputError(
            f"The forest in {experiment.config.continue_from} was trained on speakers who are now in dev or test: "
            f"{list_some(known)}. Give their recordings the split train. If these are other people of the same names, "
            "set speakers_are_new to true."
        )


def _people(recordings: Sequence[Recording]) -> set[str]:
    """Name everyone who is known to speak. A name like "anna+bob" in a table stands for both."""
    return {
        name for recording in recordings for person in recording.known_people for name in person.split("+")
    }


def _speaker_mark(name: str) -> str:
    return f"speaker {normalise(name)}"


def _fingerprint(mark: str) -> int:
    return int(key_of(mark)[:16], 16)


def continue_forest(experiment: Experiment, training: Training, earlier: TrainedModel) -> Arrays:
    learner, config = experiment.learner, experiment.config
    if not isinstance(learner, OnlineForest) or not isinstance(earlier.learner, OnlineForest):
        raise ConfigError("continue_from needs an online-forest, both here and in the run that it names.")
    if config.continue_from and config.continue_from.resolve() == config.output.resolve():
        raise ConfigError(
            "continue_from names this run's own output. Choose a new output for the continued forest."
        )
    if earlier.extractor and key_of(experiment.cache.identity) != key_of(earlier.feature_identity):
        then_set, now_set = (part.model_dump(mode="json") for part in (earlier.extractor, config.features))
        if changed := [
            f"features.{key}={json.dumps(value)}"
            for key, value in then_set.items()
            if now_set.get(key) != value
        ]:
            raise ConfigError(
                f"The features must be as in {config.continue_from} to continue its forest. Set {', '.join(changed)}."
            )
    for what, now, then in (
        ("corpus.classes", experiment.corpus.classes, earlier.classes),
        ("features", experiment.cache.identity, earlier.feature_identity),
        ("columns", training.train.names, earlier.feature_names),
        ("model.trees", learner.trees, earlier.learner.trees),
    ):
        if key_of(now) != key_of(then):
            raise ConfigError(f"{what} must be as in {config.continue_from} to continue its forest: {then}.")
    _ = earlier.model  # loading checks the arrays, which the kernels do not
    return learner.learn_more(training, earlier.arrays)
