"""A filter's output on dev as it would be on new data: each fold is smoothed by a fit to the other folds."""

import numpy as np

from vocevt.arrays import Array, Posteriors
from vocevt.corpus.excerpts import keep_scored
from vocevt.corpus.reference import Reference
from vocevt.filters.base import Filter
from vocevt.frames import HOP_SAMPLES
from vocevt.metrics.events import find_runs
from vocevt.runtime.parallel import gather

_N_FOLDS = 3


def cross_fit(
    settings: Filter, raw: Posteriors, smoothed: Posteriors, dev: Reference, seed: int
) -> Posteriors:
    """Smooth dev fold by fold. A fold that holds all of a class keeps `smoothed`, the output of the fit to all."""
    folds, held_out = _fold_of_each_frame(dev), smoothed.copy()

    def smooth(fold: int) -> None:
        others = _scoring_only(dev, folds != fold)
        if all((others.truth == kind).any(axis=1).all() for kind in (0, 1)):
            fitted = settings.fit(raw, others, seed)
            held_out[folds == fold] = settings.apply(fitted, raw, dev.starts)[folds == fold]

    gather(smooth, np.unique(folds).tolist())
    return held_out


def _fold_of_each_frame(dev: Reference) -> Array:
    """Deal the speakers to folds, those with the most events first. Where few have events, cut time instead."""
    names = np.unique([recording.speaker for recording in dev.recordings], return_inverse=True)[1]
    n_events = np.bincount(names, [len(recording.events) for recording in dev.recordings])
    if np.count_nonzero(n_events) >= _N_FOLDS:
        ranks = np.argsort(np.argsort(-n_events, kind="stable"))
        return np.repeat(ranks[names] % _N_FOLDS, np.diff(dev.starts))
    firsts, stops = find_runs(dev.labels > 0, dev.starts)
    first_events = np.arange(1, _N_FOLDS) * len(firsts) // _N_FOLDS
    first_events = first_events[first_events > 0]
    cuts = (stops[first_events - 1] + firsts[first_events]) // 2
    return np.asarray(cuts.searchsorted(np.arange(dev.n_frames), "right"))


def _scoring_only(dev: Reference, is_kept: Array) -> Reference:
    recordings = []
    for index, recording in enumerate(dev.recordings):
        flags = is_kept[dev.frames(index)]
        if flags.all():
            recordings.append(recording)
        else:
            runs = np.column_stack(find_runs(flags, np.array([0, len(flags)]))) * HOP_SAMPLES
            recordings.append(keep_scored(recording, runs.tolist()))
    return Reference(dev.classes, tuple(recordings))
