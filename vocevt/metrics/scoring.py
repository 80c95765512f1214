"""Every figure for one split under one filter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vocevt.arrays import Array, Arrays, Posteriors
from vocevt.corpus.reference import Reference
from vocevt.frames import FRAME_RATE, GARBAGE
from vocevt.metrics.bootstrap import SpeakerCounts, figure_interval, figures, group_speakers, with_intervals
from vocevt.metrics.events import Spans, Targets
from vocevt.metrics.frame import require_scorable
from vocevt.metrics.ranking import rank
from vocevt.store.keys import key_of
from vocevt.store.tables import Row

METRICS_VERSION = 3
"""Raise it when the same posteriors and labels give other figures, or more."""

_BLOCK_FRAMES = 1 << 16


@dataclass(frozen=True)
class Scores:
    """Rows of the reports, without their `split` and `filter`. An undefined figure is None."""

    metrics: Row
    confusion: list[Row]
    speakers: list[Row]
    curves: list[Row]
    counts: SpeakerCounts


def score_split(
    posteriors: Posteriors | None, reference: Reference, detected: Sequence[Spans], seed: int
) -> Scores:
    """Score posteriors and events. `detected` holds each class's events. `seed` draws the resamples.

    Without posteriors, the figures that need them are undefined, and there is no confusion matrix and no curve.
    """
    require_scorable(reference)
    classes = reference.classes
    names = sorted({recording.speaker for recording in reference.recordings if recording.labelled})
    numbers = {name: number for number, name in enumerate(names)}
    of_recording = np.array([numbers.get(r.speaker, 0) for r in reference.recordings], np.uint32)
    of_frame, groups = of_recording.repeat(np.diff(reference.starts)), group_speakers(names)

    counts = _count_frames(reference, of_frame, len(names))
    if posteriors is not None:
        counts["confusion"] = _count_confusions(posteriors, reference, of_frame, len(names))
    counts |= _count_events(reference, detected, of_recording, len(names))
    by_group = {name: _sum_by(groups, values, groups.max() + 1) for name, values in counts.items()}
    sample = key_of(classes, names, counts["n_positives"].tolist(), counts["n_negatives"].tolist())
    if posteriors is None:
        grouped = SpeakerCounts(classes, sample, by_group, {})
        return Scores(_metrics(grouped, seed), [], _speakers(names, counts, classes), [], grouped)

    rankings = [rank(posteriors[:, 1 + row], t, of_frame, groups) for row, t in enumerate(reference.truth)]
    by_group["wins"] = np.stack([ranking.wins for ranking in rankings], axis=1)
    counts["wins"] = np.stack([ranking.speaker_wins for ranking in rankings], axis=1)
    n_true, n_false = np.stack([ranking.points for ranking in rankings], axis=1)
    roc = {
        "n_true": n_true,
        "n_false": n_false,
        "figures": np.stack([ranking.figures for ranking in rankings]),
    }
    grouped = SpeakerCounts(classes, sample, by_group, roc)

    labels = (GARBAGE, *classes)
    confusion: list[Row] = [
        {"reference": label, "predicted": guess, "n_frames": int(n_frames)}
        for label, row in zip(labels, counts["confusion"].sum(axis=0), strict=True)
        for guess, n_frames in zip(labels, row, strict=True)
    ]
    curves: list[Row] = [
        {"class": label, **point}
        for label, ranking in zip(classes, rankings, strict=True)
        for point in ranking.curve()
    ]
    return Scores(_metrics(grouped, seed), confusion, _speakers(names, counts, classes), curves, grouped)


def _metrics(counts: SpeakerCounts, seed: int) -> Row:
    row, classes = {name: _cell(value) for name, value in counts.values().items()}, counts.classes
    resampled = counts.widened(seed)
    for name in with_intervals(classes):
        row[f"ci_low_{name}"], row[f"ci_high_{name}"] = map(_cell, figure_interval(name, resampled[name]))
    return row


def _speakers(names: list[str], counts: Arrays, classes: tuple[str, ...]) -> list[Row]:
    seconds = (counts["n_positives"] + counts["n_negatives"]).max(axis=1) / FRAME_RATE
    columns = {
        f"n_events_{label}": counts["n_events"][:, row].astype(int) for row, label in enumerate(classes)
    }
    columns |= figures(counts, classes, counts, {})
    cells = zip(*(column.tolist() for column in (seconds, *columns.values())), strict=True)
    return [
        {"speaker": name, **dict(zip(("scored_s", *columns), map(_cell, values), strict=True))}
        for name, values in zip(names, cells, strict=True)
    ]


def _count_frames(reference: Reference, speakers: Array, n_speakers: int) -> Arrays:
    # Index 0 on the axis of truth collects the unscored frames.
    kinds = np.zeros((len(reference.classes), n_speakers, 3), np.int64)
    for first in range(0, reference.n_frames, _BLOCK_FRAMES):
        block = slice(first, first + _BLOCK_FRAMES)
        for counts, truth in zip(kinds, reference.truth, strict=True):
            np.add.at(counts.reshape(-1), 3 * speakers[block].astype(np.int64) + truth[block] + 1, 1)
    return {"n_negatives": kinds[..., 1].T, "n_positives": kinds[..., 2].T}


def _count_confusions(
    posteriors: Posteriors, reference: Reference, speakers: Array, n_speakers: int
) -> Array:
    n_columns = posteriors.shape[1]
    # Index 0 on the axis of labels collects the unscored frames.
    confusion = np.zeros((n_speakers, 1 + n_columns, n_columns), np.int64)
    for first in range(0, len(posteriors), _BLOCK_FRAMES):
        block = slice(first, first + _BLOCK_FRAMES)
        speaker, guesses = speakers[block].astype(np.int64), posteriors[block].argmax(axis=1)
        cells = (speaker * (1 + n_columns) + reference.labels[block] + 1) * n_columns + guesses
        np.add.at(confusion.reshape(-1), cells, 1)
    return confusion[:, 1:]


def _count_events(
    reference: Reference, detected: Sequence[Spans], speakers: Array, n_speakers: int
) -> Arrays:
    counts: dict[str, list[Array]] = {"n_events": [], "n_found": [], "n_false": []}
    for row, spans in enumerate(detected):
        targets = Targets.of(reference, row)
        matches, of_event = targets.match_by_every_rule(spans), speakers[targets.events.recordings]
        counts["n_events"].append(np.bincount(of_event, minlength=n_speakers))
        counts["n_found"].append(_sum_by(of_event, matches.is_found.T, n_speakers))
        of_detection = speakers[matches.detected.recordings]
        counts["n_false"].append(_sum_by(of_detection, matches.is_false.T, n_speakers))
    return {name: np.stack(by_class, axis=1) for name, by_class in counts.items()}


def _sum_by(numbers: Array, values: Array, n_numbers: int) -> Array:
    sums = np.zeros((n_numbers, *values.shape[1:]))
    np.add.at(sums, numbers, values)
    return sums


def _cell(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else round(value, 10)
