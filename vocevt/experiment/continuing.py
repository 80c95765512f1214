"""A saved forest goes on learning from another corpus."""

import json

from vocevt.arrays import Arrays
from vocevt.errors import ConfigError, InputError
from vocevt.experiment.fingerprints import known_recordings, known_speakers
from vocevt.experiment.plan import Experiment
from vocevt.learners.base import Training
from vocevt.learners.forest.learner import OnlineForest
from vocevt.learners.stored import TrainedModel
from vocevt.store.keys import key_of
from vocevt.text.strings import list_some


def refuse_leak(experiment: Experiment, earlier: TrainedModel) -> None:
    """Refuse to score on data that the forest has learnt from. Splitting a grown corpus anew can cause that."""
    held_out = (*experiment.corpus.split("dev"), *experiment.corpus.split("test"))
    seen = set(earlier.trained_on.tolist())
    if known := known_recordings(held_out, seen):
        raise InputError(
            f"The forest in {experiment.config.continue_from} was trained on recordings that are now in dev or "
            f"test: {list_some(known)}. Take the old training recordings out of the corpus, or give them the "
            "split train."
        )
    known = known_speakers(held_out, seen)
    if known and not experiment.config.speakers_are_new:
        raise InputError(
            f"The forest in {experiment.config.continue_from} was trained on speakers who are now in dev or test: "
            f"{list_some(known)}. Give their recordings the split train. If these are other people of the same names, "
            "set speakers_are_new to true."
        )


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
