"""The worst misses and false alarms of a split, with what the page needs to show and play each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vocevt import audio
from vocevt.arrays import Array, Posteriors, Samples
from vocevt.corpus.manifest import Recording
from vocevt.corpus.reference import Reference
from vocevt.detection.clips import cut_events
from vocevt.detection.decoding import Decoding, Detection
from vocevt.frames import FRAME_RATE, HOP_SAMPLES, SAMPLE_RATE, count_frames, frames_within
from vocevt.metrics.events import OVERLAP, RECORDING_SAMPLES, RULES, Spans, Targets, find_runs

_SHOWN_FRAMES = 400, 1000
"""The least and the most of a recording that is shown around a mistake."""


@dataclass(frozen=True)
class Mistake:
    is_miss: bool
    event: Detection
    """The missed event or the false alarm, with its highest posterior."""
    recording: Recording
    frames: range
    """The source's frames that are shown. The fields below count frames from the first of these."""
    posteriors: Posteriors
    reference: list[list[tuple[int, int]]]
    """For each class, the first frame and the stop of each event."""
    detected: list[list[tuple[int, int]]]


def find_mistakes(
    posteriors: Posteriors, reference: Reference, decoding: Decoding, n_each: int
) -> list[Mistake]:
    """Find each class's missed events that score lowest, then the false alarms that score highest."""
    detected, rule = decoding.decode(posteriors, reference.starts), RULES.index(OVERLAP)

    def frames_of(onset: int, offset: int) -> slice:
        index, first = divmod(onset, RECORDING_SAMPLES)
        origin = int(reference.starts[index]) * HOP_SAMPLES
        return frames_within(origin + first, origin + first + offset - onset)

    mistakes = []
    for row, label in enumerate(reference.classes):
        targets = Targets.of(reference, row)
        matches = targets.match(detected[row])
        missed = targets.events.where(~matches.is_found[rule])
        peaks = [
            posteriors[frames_of(a, b), 1 + row].max(initial=-1) for a, b, _ in zip(*missed, strict=True)
        ]
        missed = missed._replace(scores=np.array(peaks)).where(np.array(peaks) >= 0)  # some have no frame
        false = matches.detected.where(matches.is_false[rule])
        # A detection that touches no event is a worse mistake than one that is only too long.
        false_order = np.lexsort([-false.scores, false.covered(targets.events) > 0])
        for is_miss, spans, order in (
            (True, missed, missed.scores.argsort(kind="stable")),
            (False, false, false_order),
        ):
            for at in order[:n_each]:
                index, onset = divmod(int(spans.onsets[at]), RECORDING_SAMPLES)
                offset = onset + int(spans.lengths[at])
                event = Detection(onset / SAMPLE_RATE, offset / SAMPLE_RATE, label, float(spans.scores[at]))
                mistakes.append(_in_context(is_miss, event, index, posteriors, reference, detected))
    return mistakes


def _in_context(
    is_miss: bool,
    event: Detection,
    index: int,
    posteriors: Posteriors,
    reference: Reference,
    detected: list[Spans],
) -> Mistake:
    recording = reference.recordings[index]
    n_frames = count_frames(recording.n_samples)
    n_inside = round((event.offset_s - event.onset_s) * FRAME_RATE)
    n_shown = min(n_frames, int(np.clip(n_inside + 2 * FRAME_RATE, *_SHOWN_FRAMES)))
    first = int(np.clip(round(event.onset_s * FRAME_RATE) - (n_shown - n_inside) // 2, 0, n_frames - n_shown))
    shown = slice(reference.starts[index] + first, reference.starts[index] + first + n_shown)

    def within(firsts: Array, stops: Array) -> list[tuple[int, int]]:
        pairs = zip(firsts.clip(0, n_shown).tolist(), stops.clip(0, n_shown).tolist(), strict=True)
        return [(a, b) for a, b in pairs if a < b]

    origin = index * RECORDING_SAMPLES + first * HOP_SAMPLES
    labelled = [within(*find_runs(truth[shown] == 1, np.array([0, n_shown]))) for truth in reference.truth]
    found = [
        within((spans.onsets - origin) // HOP_SAMPLES, (spans.offsets - origin) // HOP_SAMPLES)
        for spans in detected
    ]
    first += recording.first_frame
    start_s = recording.first_frame / FRAME_RATE
    event = event._replace(onset_s=event.onset_s + start_s, offset_s=event.offset_s + start_s)
    return Mistake(
        is_miss, event, recording, range(first, first + n_shown), posteriors[shown], labelled, found
    )


def cut_sounds(mistakes: Sequence[Mistake]) -> dict[int, Samples]:
    """Cut the shown audio, by the mistake's index. Each recording is decoded once, and only as far as needed."""
    by_recording: dict[Recording, list[int]] = defaultdict(list)
    for at in sorted(range(len(mistakes)), key=lambda at: mistakes[at].frames.start):
        by_recording[mistakes[at].recording].append(at)
    sounds: dict[int, Samples] = {}
    for recording, indices in by_recording.items():
        if recording.source is not None:
            shown = [mistakes[at].frames for at in indices]
            spans = [
                Detection(frames.start / FRAME_RATE, frames.stop / FRAME_RATE, "", 0) for frames in shown
            ]
            blocks = audio.stream(recording.source, recording.channel, recording.track)
            sounds.update(zip(indices, cut_events(blocks, spans), strict=True))
    return sounds
