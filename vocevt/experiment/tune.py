"""Filters and event decoding, fitted on dev."""

from vocevt.detection.decoding import Decodings, best_filter, save_decodings, tune_decoding
from vocevt.experiment.config import RAW
from vocevt.experiment.plan import Experiment
from vocevt.experiment.plots import plot_filter
from vocevt.filters.stored import FittedFilter, load_filter, save_filter
from vocevt.runtime.progress import log


def tune_filters(experiment: Experiment) -> None:
    experiment.folder.require(experiment.posteriors_stage(RAW, "dev"))
    if experiment.folder.is_current(experiment.decoding_stage):
        log.info("tune-filter: up to date")
    for name in experiment.config.filters:
        fit_filter(experiment, name)
        if experiment.config.filters[name].learns_from_dev:
            plot_filter(experiment.folder, name)
    tune_decodings(experiment)


def fit_filter(experiment: Experiment, name: str) -> None:
    folder, stage = experiment.folder, experiment.filter_stage(name)
    if folder.is_current(stage):
        return
    settings, dev = experiment.config.filters[name], experiment.references["dev"]
    if settings.learns_from_dev:
        log.info("tune-filter: %s", name)
    arrays = settings.fit(experiment.read_posteriors(RAW, "dev"), dev, experiment.config.seed)
    with folder.making(stage):
        save_filter(folder.path / "filters", name, FittedFilter(settings, arrays, dev.classes, stage.key))


def tune_decodings(experiment: Experiment) -> None:
    folder, stage = experiment.folder, experiment.decoding_stage
    if folder.is_current(stage):
        return
    folder.require(*stage.inputs)
    raw, dev = experiment.read_posteriors(RAW, "dev"), experiment.references["dev"]
    by_filter = {RAW: tune_decoding(raw, dev)}
    for name in experiment.config.filters:
        smoothed = load_filter(folder.path / "filters", name).apply(raw, dev.starts)
        by_filter[name] = tune_decoding(smoothed, dev)
    chosen = experiment.config.detect.filter or best_filter(by_filter)
    if experiment.config.filters and not experiment.config.detect.filter:
        log.info("tune-filter: `detect` will use %s, which has the best event F1 on dev", chosen)
    with folder.making(stage):
        decodings = Decodings(by_filter, chosen, key=stage.key, model_key=experiment.model_stage.key)
        save_decodings(folder.path / "filters", decodings)
