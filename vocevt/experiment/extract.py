"""Audio to cached features."""

from collections.abc import Iterable

from vocevt.corpus.manifest import Recording
from vocevt.experiment.plan import Experiment
from vocevt.features.usage import record_use
from vocevt.runtime.progress import log


def extract(experiment: Experiment) -> None:
    if experiment.imported:
        return
    cache, recordings = experiment.cache, experiment.excerpts
    record_use(cache, recordings, experiment.config.corpus.path)
    if missing := cache.missing(recordings):
        log.info("extract: %d of %d recordings", _count_sources(missing), _count_sources(recordings))
        cache.fill(missing)
    else:
        log.info("extract: up to date")


def _count_sources(recordings: Iterable[Recording]) -> int:
    return len({recording.name for recording in recordings})
