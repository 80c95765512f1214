"""How much of a recording its annotation covers."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vocevt.annotations.tiers import SLACK_S
from vocevt.corpus.entries import ListedSpan
from vocevt.corpus.manifest import Recording
from vocevt.corpus.reference import UNSCORED, Reference
from vocevt.frames import SAMPLE_RATE, to_samples

OVERRUN_S = 1.0
"""An event or a file that ends no more than this after its audio is cut to it."""

_LEAST_STRETCH_EVENTS = 1.5
"""Scored stretches that average less than this many events' lengths hold next to no ordinary speech."""
_LEAST_TAIL_S = 30.0
_LEAST_TAIL_SHARE = 0.2
_BOUT_SAMPLES = 2 * SAMPLE_RATE
"""Events come in bouts, so those that begin in the same step of this length count as one."""
_CORPUS_WEIGHT = 4
"""In judging a recording's rate, the corpus's counts for as much as this many of its own bouts."""
_FALSE_ALARMS = 0.01
"""The share of fully annotated corpora that would be asked about, if the model of their rates were true."""


def outside_extent(extent: ListedSpan, recording: Recording, problems: list[str]) -> list[ListedSpan]:
    """List the audio before and after what its annotation file covers. A file that covers more is a problem."""
    length_s = recording.n_samples / SAMPLE_RATE
    # A grid that starts late and ends late may be meant to be shifted, so even a small overrun is a misfit.
    overrun_s = SLACK_S if extent.onset_s > SLACK_S else OVERRUN_S
    if recording.source and (extent.offset_s > length_s + overrun_s or extent.onset_s < -OVERRUN_S):
        problems.append(
            f"{extent.where} runs from {extent.onset_s:g} to {extent.offset_s:g} s, but {recording.source} lasts "
            f"{length_s:.3f} s. Check that they belong together and that the audio is whole."
        )
    outside = [(0.0, extent.onset_s), (extent.offset_s, length_s)]
    return [ListedSpan(start, end, "", extent.where) for start, end in outside if end - start > SLACK_S]


def holds_only_events(recordings: Sequence[Recording], classes: tuple[str, ...]) -> bool:
    """Whether most of the audio is unscored, and the scored stretches are hardly longer than events."""
    lengths = [event.offset_sample - event.onset_sample for r in recordings for event in r.events]
    n_scored = sum(count_scored_samples(recording, classes) for recording in recordings)
    if not lengths or 2 * n_scored >= sum(r.n_samples for r in recordings if r.labelled):
        return False
    is_scored = (Reference(classes, tuple(recordings)).truth != UNSCORED).any(axis=0)
    n_stretches = np.count_nonzero(np.diff(is_scored, prepend=False) & is_scored)
    return bool(n_scored < _LEAST_STRETCH_EVENTS * n_stretches * np.mean(lengths))


def count_scored_samples(recording: Recording, classes: Sequence[str], start: int = 0) -> int:
    """Count the samples from `start` on that are scored for at least one of the classes."""
    if not recording.labelled:
        return 0
    if not recording.unscored:
        return max(0, recording.n_samples - start)
    changes = [(start, "", 0, 0), (recording.n_samples, "", 0, 0)]
    for onset, offset, label in recording.unscored:
        for name in classes:
            if label in ("", name):
                changes += [(onset, name, 1, 0), (offset, name, -1, 0)]
    for onset, offset, label in recording.events:
        if label in classes:
            changes += [(onset, "", 0, 1), (offset, "", 0, -1)]
    n_unscored_spans = dict.fromkeys(classes, 0)
    n_scored = n_events = previous = 0
    for at, name, unscored_change, event_change in sorted(changes):
        if (
            previous >= start
            and at <= recording.n_samples
            and (n_events or not all(n_unscored_spans.values()))
        ):
            n_scored += at - previous
        if name:
            n_unscored_spans[name] += unscored_change
        n_events, previous = n_events + event_change, at
    return n_scored


class _Course(NamedTuple):
    """A recording's bouts of some classes, and its scored time before and after their annotation stops."""

    n_bouts: int
    head_s: float
    tail_s: float


def find_early_stops(
    recordings: Sequence[Recording],
    annotated_until_s: Mapping[str, Mapping[str, float]],
    classes: Sequence[str],
) -> Iterator[str]:
    """Yield a sentence on each recording whose annotation stops implausibly early.

    Bouts are taken for a Poisson process whose rate differs between recordings by a gamma distribution. The
    classes whose tiers stop by one time are judged together.
    """
    long = [
        r for r in recordings if r.name in annotated_until_s and r.n_samples > _LEAST_TAIL_S * SAMPLE_RATE
    ]
    rates: dict[tuple[str, ...], float] = {}
    for recording in long:
        until_s = annotated_until_s[recording.name]
        last_s = max(until_s.values(), default=0.0)
        for stop_s in sorted({*until_s.values(), last_s}, reverse=True):
            stopped = tuple(name for name in classes if until_s.get(name, last_s) <= stop_s)
            course = _course(recording, stopped, stop_s)
            if not course.tail_s:
                continue
            if stopped not in rates:
                rates[stopped] = _rate(recordings, annotated_until_s, stopped)
            if rates[stopped] and _chance(course, rates[stopped]) < _FALSE_ALARMS / len(long):
                what = "events" if len(stopped) == len(classes) else f"events of {' or '.join(stopped)}"
                yield (
                    f"{recording.name} has no {what} after {stop_s:.0f} s and lasts "
                    f"{recording.n_samples / SAMPLE_RATE:.0f} s; at the corpus's rate the rest would hold about "
                    f"{rates[stopped] * course.tail_s:.0f}"
                )
                break


def _course(recording: Recording, classes: Sequence[str], stop_s: float) -> _Course:
    """Divide the recording at `stop_s`. A tail that is too short to doubt counts with the head."""
    n_bouts = len(
        {event.onset_sample // _BOUT_SAMPLES for event in recording.events if event.label in classes}
    )
    scored_s = count_scored_samples(recording, classes) / SAMPLE_RATE
    stop = to_samples(min(max(stop_s, 0.0), recording.n_samples / SAMPLE_RATE))
    tail_s = count_scored_samples(recording, classes, stop) / SAMPLE_RATE
    if tail_s < max(_LEAST_TAIL_S, _LEAST_TAIL_SHARE * scored_s):
        tail_s = 0.0
    return _Course(n_bouts, scored_s - tail_s, tail_s)


def _rate(
    recordings: Sequence[Recording],
    annotated_until_s: Mapping[str, Mapping[str, float]],
    classes: Sequence[str],
) -> float:
    """Measure the corpus's bouts per second, without the tails in doubt: all its recordings may have one."""
    courses = []
    for recording in recordings:
        until_s = annotated_until_s.get(recording.name)
        stop_s = math.inf if until_s is None else max(until_s.get(name, 0.0) for name in classes)
        courses.append(_course(recording, classes, stop_s))
    head_s = sum(course.head_s for course in courses)
    return sum(course.n_bouts for course in courses) / max(head_s, _LEAST_TAIL_S)


def _chance(course: _Course, rate: float) -> float:
    """The chance of no bout in the tail, given the head: a negative binomial's mass at 0."""
    known_s = _CORPUS_WEIGHT / rate + course.head_s
    return math.pow(known_s / (known_s + course.tail_s), _CORPUS_WEIGHT + course.n_bouts)
