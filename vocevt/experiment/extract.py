"""Audio to cached features."""

from vocevt.experiment.plan import Experiment
from vocevt.features.usage import record_use
from vocevt.runtime.progress import log


def extract(experiment: Experiment) -> None:
    recordings = experiment.corpus.recordings
    if experiment.imported:
        return
    cache = experiment.cache
    record_use(cache, recordings, experiment.config.corpus.path)
    if missing := cache.missing(recordings):
        log.info("extract: %d of %d recordings", len(missing), len(recordings))
        cache.fill(missing)
    else:
        log.info("extract: up to date")
