"""Permutation importance of each feature, and of groups of features, on dev."""

from vocevt.experiment.config import ImportanceSettings
from vocevt.experiment.plan import Experiment
from vocevt.experiment.plots import plot_importance
from vocevt.importance.ranking import choose_groups, rank_features
from vocevt.learners.predicting import StoredModel
from vocevt.report.results import read_table
from vocevt.runtime.progress import log
from vocevt.store.scratch import Scratch
from vocevt.store.tables import Row, write_csv


def measure_importance(experiment: Experiment) -> list[Row]:
    """Measure importance unless it is up to date, and return the rows of `reports/importance.csv`."""
    folder, stage, learner = experiment.folder, experiment.importance_stage, experiment.learner
    folder.require(*stage.inputs)
    if folder.is_current(stage):
        log.info("importance: up to date")
    else:
        log.info("importance: %d features of the %s", len(experiment.columns), learner.type)
        tables = _rank(experiment, folder.scratch(stage.key))
        with folder.making(stage):
            for path, rows in zip(stage.files, tables, strict=True):
                if rows:
                    write_csv(folder.path / path, rows)
    folder.remove_scratch()
    plot_importance(folder, experiment.config)
    return read_table(folder.path / stage.files[0])


def _rank(experiment: Experiment, scratch: Scratch) -> tuple[list[Row], list[Row]]:
    settings = experiment.config.importance or ImportanceSettings()
    dev, cache = experiment.frames("dev"), experiment.cache
    usual = dict(zip(cache.names, cache.extractor.groups if cache.extractor else cache.names, strict=True))
    groups = choose_groups(dev.names, usual, settings.groups)
    stored = StoredModel(experiment.folder.path / "model", experiment.model_stage.key)
    return rank_features(stored, dev, groups, settings.repeats, experiment.config.seed, scratch)
