"""Cutting recordings down to what is scored and its context, so that the rest costs no features."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vocevt.corpus.manifest import Corpus, Event, Recording
from vocevt.corpus.reference import UNSCORED, Reference
from vocevt.frames import FRAME_RATE, GRID_FRAMES, HOP_SAMPLES, count_frames

_STEP_FRAMES = 25 * GRID_FRAMES
"""Excerpts begin and end on multiples of this, so that a small change of the labels keeps their cached features."""


def scored_excerpts(corpus: Corpus, margin_s: float | None) -> tuple[Recording, ...]:
    """Replace each recording by the excerpts that lie within `margin_s` of its scored frames.

    A recording that is in several splits is cut alike in each, so that they share its features. One whose labels
    were withheld stays whole in dev and test, since its posteriors are wanted.
    """
    if margin_s is None:
        return corpus.recordings
    namesakes = defaultdict(list)
    for recording in corpus.recordings:
        namesakes[recording.name].append(recording)
    margin_frames = round(margin_s * FRAME_RATE)
    kept: list[Recording] = []
    for recording in corpus.recordings:
        n_frames = count_frames(recording.n_samples)
        has_gaps = bool(recording.unscored) if recording.labelled else recording.split == "train"
        if not has_gaps or n_frames <= margin_frames:
            kept.append(recording)
            continue
        runs = [run for other in namesakes[recording.name] for run in scored_runs(other, corpus.classes)]
        for frames in _widened(runs, margin_frames, n_frames):
            excerpt = recording if len(frames) == n_frames else _cut(recording, frames)
            if scored_runs(excerpt, corpus.classes):
                kept.append(excerpt)
    return tuple(kept)


def scored_runs(recording: Recording, classes: tuple[str, ...]) -> list[range]:
    """List the runs of frames that are scored for any class."""
    is_scored = (Reference(classes, (recording,)).truth != UNSCORED).any(axis=0)
    edges = np.flatnonzero(np.diff(is_scored, prepend=False, append=False))
    return [range(first, stop) for first, stop in edges.reshape(-1, 2).tolist()]


def keep_scored(recording: Recording, stretches: Sequence[tuple[int, int]]) -> Recording:
    """Leave all but these stretches of samples unscored. They are in order; an event that leaves them is dropped."""
    edges = [0, *(at for stretch in stretches for at in stretch), recording.n_samples]
    gaps = [Event(start, end, "") for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
    events, crossing = [], []
    for event in recording.events:
        if any(start <= event.onset_sample and event.offset_sample <= end for start, end in stretches):
            events.append(event)
        elif any(start < event.offset_sample and event.onset_sample < end for start, end in stretches):
            crossing.append(event)
    return replace(
        recording, events=tuple(events), unscored=tuple(sorted([*recording.unscored, *gaps, *crossing]))
    )


def _widened(runs: list[range], margin_frames: int, n_frames: int) -> list[range]:
    """Widen each run by the margin and on to the next step, and join those that then meet."""
    joined: list[range] = []
    for run in sorted(runs, key=lambda run: run.start):
        first = max(0, run.start - margin_frames) // _STEP_FRAMES * _STEP_FRAMES
        stop = min(n_frames, -(-(run.stop + margin_frames) // _STEP_FRAMES) * _STEP_FRAMES)
        if joined and first <= joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(stop, joined[-1].stop))
        else:
            joined.append(range(first, stop))
    return joined


def _cut(recording: Recording, frames: range) -> Recording:
    start = frames.start * HOP_SAMPLES
    is_last = frames.stop == count_frames(recording.n_samples)
    end = recording.n_samples if is_last else frames.stop * HOP_SAMPLES

    def within(spans: tuple[Event, ...]) -> tuple[Event, ...]:
        return tuple(
            Event(max(onset, start) - start, min(offset, end) - start, label)
            for onset, offset, label in spans
            if onset <= end and offset >= start
        )

    return replace(
        recording,
        n_samples=end - start,
        events=within(recording.events),
        unscored=within(recording.unscored),
        excerpt=frames,
    )
