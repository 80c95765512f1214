"""Filters and event decoding, fitted on dev."""

from collections import Counter
from functools import partial

from vocevt.corpus.reference import Reference
from vocevt.detection.decoding import Decodings, best_filter, save_decodings, tune_decoding
from vocevt.experiment.config import RAW
from vocevt.experiment.plan import Experiment
from vocevt.experiment.plots import plot_filter
from vocevt.filters.cross_fitting import cross_fit
from vocevt.filters.stored import FittedFilter, load_filter, save_filter
from vocevt.runtime.progress import log

_AMPLE_EVENTS = 200
"""With this many of each class, a filter gains too little from being fitted on dev to be worth fitting again."""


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
    config = experiment.config
    tune = partial(tune_decoding, dev=dev, is_cautious=config.detect.tuning == "cautious")
    is_cross_fitted = config.detect.tuning == "cautious" and not config.detect.filter and _has_few_events(dev)
    by_filter = {RAW: tune(raw)}
    judged = dict(by_filter)
    for name, settings in config.filters.items():
        smoothed = load_filter(folder.path / "filters", name).apply(raw, dev.starts)
        by_filter[name] = judged[name] = tune(smoothed)
        if is_cross_fitted and settings.learns_from_dev:
            judged[name] = tune(cross_fit(settings, raw, smoothed, dev, config.seed))
    chosen = config.detect.filter or best_filter(judged)
    if config.filters and not config.detect.filter:
        where = "in cross-validation on dev" if is_cross_fitted else "on dev"
        log.info("tune-filter: `detect` will use %s, which has the best event F1 %s", chosen, where)
    with folder.making(stage):
        decodings = Decodings(by_filter, chosen, key=stage.key, model_key=experiment.model_stage.key)
        save_decodings(folder.path / "filters", decodings)


def _has_few_events(dev: Reference) -> bool:
    counts = Counter(event.label for recording in dev.recordings for event in recording.events)
    return min(counts[name] for name in dev.classes) < _AMPLE_EVENTS
