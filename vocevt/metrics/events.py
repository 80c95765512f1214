"""Matching one class's detected events to its reference events, by collar, by overlap and by any overlap.

Events of many recordings share one timeline, in samples, on which the recordings lie far apart. So no rule
can reach from one recording into the next, and the first recording's times need no conversion.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vocevt.arrays import Array, Starts
from vocevt.corpus.manifest import Event
from vocevt.corpus.reference import UNSCORED, Reference
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE
from vocevt.runtime.jit import kernel

RECORDING_SAMPLES = 1 << 38
"""Recording i begins at i times this, which is 4772 hours."""

COLLAR, OVERLAP, ANY_OVERLAP = RULES = ("collar200ms", "overlap50", "anyoverlap")
"""Stored counts are in this order, and those of earlier releases lack the later rules."""
_COLLAR_SAMPLES = SAMPLE_RATE // 5


class Spans(NamedTuple):
    """Events of one class on the timeline: in order, and none overlapping another."""

    onsets: Array
    offsets: Array
    scores: Array

    @classmethod
    def of(cls, by_recording: Iterable[Iterable[Event]], label: str) -> "Spans":
        """Lay the events with that label on the timeline, joining those that overlap."""
        times = sorted(
            (index * RECORDING_SAMPLES + event.onset_sample, index * RECORDING_SAMPLES + event.offset_sample)
            for index, events in enumerate(by_recording)
            for event in events
            if event.label == label
        )
        onsets, offsets = np.array(times, np.int64).reshape(-1, 2).T
        return cls(onsets, offsets, np.ones(len(times), np.float32)).joined(-1)

    @property
    def recordings(self) -> Array:
        return self.onsets // RECORDING_SAMPLES

    @property
    def lengths(self) -> Array:
        return np.asarray(self.offsets - self.onsets)

    def where(self, chosen: Array) -> "Spans":
        return Spans(self.onsets[chosen], self.offsets[chosen], self.scores[chosen])

    def joined(self, max_gap_samples: int) -> "Spans":
        """Join spans that are no further apart than this, keeping the highest of their scores."""
        if not len(self.onsets):
            return self
        reach = np.maximum.accumulate(self.offsets)
        firsts = np.flatnonzero(np.append(True, self.onsets[1:] - reach[:-1] > max_gap_samples))
        lasts = np.append(firsts[1:], len(reach)) - 1
        return Spans(self.onsets[firsts], reach[lasts], np.maximum.reduceat(self.scores, firsts))

    def covered(self, others: "Spans") -> Array:
        """Count the samples of each span that lie in `others`."""
        n_shared = np.zeros(len(self.onsets), np.int64)
        _count_shared(self.onsets, self.offsets, others.onsets, others.offsets, n_shared)
        return n_shared


@kernel
def _count_shared(onsets: Array, offsets: Array, firsts: Array, stops: Array, n_shared: Array) -> None:
    nearest = 0
    for span in range(len(onsets)):
        while nearest < len(firsts) and stops[nearest] <= onsets[span]:
            nearest += 1
        other = nearest
        while other < len(firsts) and firsts[other] < offsets[span]:
            n_shared[span] += min(stops[other], offsets[span]) - max(firsts[other], onsets[span])
            other += 1


def find_runs(flags: Array, starts: Starts) -> tuple[Array, Array]:
    """Find the first frame, and the one after the last, of each run of true flags within a recording."""
    padded = np.concatenate([[False], flags, [False]])
    begins, ends = padded[1:] > padded[:-1], padded[1:] < padded[:-1]
    begins[starts], ends[starts] = padded[starts + 1], padded[starts]
    return np.flatnonzero(begins), np.flatnonzero(ends)


def runs_above(scores: Array, starts: Starts, threshold: float) -> Spans:
    """Find the runs of frames that score at least `threshold`, each with its peak."""
    firsts, stops = find_runs(scores >= threshold, starts)
    recordings = starts.searchsorted(firsts, "right") - 1
    origins = recordings * RECORDING_SAMPLES - starts[recordings] * HOP_SAMPLES
    peaks = np.maximum.reduceat(scores, firsts)
    return Spans(origins + firsts * HOP_SAMPLES, origins + stops * HOP_SAMPLES, peaks)


class Matches(NamedTuple):
    """Which events were found and which detections are false, with a row for each rule, in the order of RULES."""

    detected: Spans
    """The detections that are scored."""
    is_found: Array
    """(n_rules, n_reference_events)"""
    is_false: Array
    """(n_rules, n_detections)"""


@dataclass(frozen=True)
class Targets:
    """One class's reference events. Those that overlap count as one, since no detector can part them."""

    events: Spans
    unscored: Spans

    @classmethod
    def of(cls, reference: Reference, row: int) -> "Targets":
        events = Spans.of((recording.events for recording in reference.recordings), reference.classes[row])
        return cls(events, runs_above(reference.truth[row] == UNSCORED, reference.starts, 1))

    def match(self, detected: Spans) -> Matches:
        """Match detections by collar and by overlap. One that lies mostly in unscored frames is left out.

        Decodings are tuned by these two rules alone, since any overlap would reward long detections.
        """
        if len(self.unscored.onsets):
            detected = detected.where(2 * detected.covered(self.unscored) <= detected.lengths)
        events = self.events
        is_found = np.zeros((2, len(events.onsets)), np.bool_)
        is_false = np.ones((2, len(detected.onsets)), np.bool_)
        _match_by_collar(*events[:2], *detected[:2], is_found[0], is_false[0])
        # By overlap, a detection must lie half in events, and an event half in such detections.
        is_false[1] = 2 * detected.covered(events) < detected.lengths
        n_covered = events.covered(detected.where(np.flatnonzero(~is_false[1])))
        is_found[1] = 2 * n_covered >= np.maximum(1, events.lengths)
        return Matches(detected, is_found, is_false)

    def match_by_every_rule(self, detected: Spans) -> Matches:
        detected, is_found, is_false = self.match(detected)
        is_paired, is_unpaired = np.zeros_like(is_found[0]), np.ones_like(is_false[0])
        _match_by_any_overlap(*self.events[:2], *detected[:2], is_paired, is_unpaired)
        return Matches(detected, np.vstack([is_found, is_paired]), np.vstack([is_false, is_unpaired]))


@kernel
def _match_by_any_overlap(
    onsets: Array, offsets: Array, firsts: Array, stops: Array, is_found: Array, is_false: Array
) -> None:
    """Pair events with detections that share a sample with them, as `_match_by_collar` does. A point is one sample."""
    free = 0
    for event in range(len(onsets)):
        while free < len(firsts) and stops[free] <= onsets[event]:
            free += 1
        if free < len(firsts) and firsts[free] < max(offsets[event], onsets[event] + 1):
            is_found[event], is_false[free] = True, False
            free += 1


@kernel
def _match_by_collar(
    onsets: Array, offsets: Array, firsts: Array, stops: Array, is_found: Array, is_false: Array
) -> None:
    """Pair reference events (`onsets`, `offsets`) with detections (`firsts`, `stops`), one to one.

    Neither side overlaps itself, so taking the earliest fit gives a maximum matching.
    """
    free = 0
    for event in range(len(onsets)):
        while free < len(firsts) and firsts[free] < onsets[event] - _COLLAR_SAMPLES:
            free += 1
        slack = max(_COLLAR_SAMPLES, (offsets[event] - onsets[event]) // 5)
        for at in range(free, len(firsts)):
            if firsts[at] > onsets[event] + _COLLAR_SAMPLES:
                break
            if abs(stops[at] - offsets[event]) <= slack:
                is_found[event], is_false[at], free = True, False, at + 1
                break


def f1_score(n_found: Array, n_false: Array, n_events: Array | int) -> Array:
    return np.asarray(2 * n_found / (n_found + n_false + n_events))
