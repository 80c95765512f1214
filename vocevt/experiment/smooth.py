"""Posteriors through each filter."""

from vocevt.experiment.config import RAW
from vocevt.experiment.plan import Experiment
from vocevt.experiment.tune import fit_filter
from vocevt.filters.stored import load_filter
from vocevt.runtime.progress import log


def smooth(experiment: Experiment) -> None:
    folder, splits = experiment.folder, experiment.predicted_splits
    folder.require(*(experiment.posteriors_stage(RAW, split) for split in splits))
    is_current = True
    for name, settings in experiment.config.filters.items():
        if not settings.learns_from_dev:  # with nothing to tune, it need not wait for tune-filter
            fit_filter(experiment, name)
        folder.require(experiment.filter_stage(name))
        for split in splits:
            if not folder.is_current(experiment.posteriors_stage(name, split)):
                is_current = False
                fitted = load_filter(folder.path / "filters", name)
                raw, starts = experiment.read_posteriors(RAW, split), experiment.references[split].starts
                experiment.write_posteriors(name, split, fitted.apply(raw, starts))
    log.info("smooth: %s", "up to date" if is_current else ", ".join(experiment.config.filters))
