"""Counting the events of many recordings. Events and minutes are summed, and divided once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Literal, NamedTuple, TypeAlias

from vocevt.annotations import TIERED_SUFFIXES
from vocevt.audio import measure_s
from vocevt.corpus.usual_labels import USUAL
from vocevt.counting.intervals import Intervals, overlap_s, union
from vocevt.counting.shares import Share, Speakers
from vocevt.counting.turns import TurnFinder
from vocevt.errors import ConfigError, InputError
from vocevt.events.labels import Labels
from vocevt.events.lookup import find_events
from vocevt.events.recording import Recording, Status
from vocevt.events.unread import keep_understood
from vocevt.runtime.progress import track
from vocevt.store.tables import Row
from vocevt.text.strings import normalise

By: TypeAlias = Literal["recording", "speaker"]
FIGURES = ("n_events", "minutes", "per_minute", "total_s", "median_s")


@dataclass
class Tally:
    """What was found of one class, for one recording or speaker."""

    n_events: int = 0
    searched_s: float = 0.0
    durations_s: list[float] = field(default_factory=list)
    """A point has none."""
    statuses: set[Status] = field(default_factory=set)

    def figures(self) -> Row:
        minutes = self.searched_s / 60
        return {
            "n_events": self.n_events,
            "minutes": round(minutes, 6),
            "per_minute": round(self.n_events / minutes, 6) if minutes else None,
            "total_s": round(float(sum(self.durations_s)), 6),
            "median_s": round(median(self.durations_s), 6) if self.durations_s else None,
            "status": next(iter(self.statuses)) if len(self.statuses) == 1 else "partly checked",
        }


class Counts(NamedTuple):
    by: By
    rows: list[Row]
    """The name, `label`, `FIGURES` and `status`."""
    totals: list[Row]
    """For each class, over all recordings and their whole length."""
    n_by_status: Counter[Status]
    """Of recordings."""
    speaker_rule: str


def count_files(
    audio: Iterable[Path],
    events: Path | None,
    problems: list[str],
    *,
    by: By | None = None,
    labels: Iterable[str] = (),
    tiers: Sequence[str] = (),
    speaker: str | None = None,
    turns: Path | None = None,
    turns_tiers: Sequence[str] = (),
) -> Counts:
    """Count each class for each recording or speaker. A recording that fails is added to `problems` and left out."""
    names_speakers = bool(speaker or turns or turns_tiers)
    if by not in (None, "speaker") and (names_speakers or by != "recording"):
        raise ConfigError("Count --by recording, or else --by speaker, which --speaker and turns imply.")
    by = "speaker" if names_speakers else by or "recording"
    chosen = Labels(labels, tiers, turns_tiers)
    recordings = find_events(audio, events, problems, chosen)
    recordings = keep_understood(recordings, chosen.wanted, "counted", problems)
    _share_classes_added_by_hand(recordings)
    classes, speakers = chosen.wanted or _classes(recordings), None
    if by == "speaker" and recordings:
        finder = TurnFinder(turns, turns_tiers, events, n_recordings=len(recordings))
        speakers = Speakers(
            recordings, speaker or "auto", finder, has_turns_option=bool(turns or turns_tiers)
        )
    tallies: dict[str, dict[str, Tally]] = {}
    totals, n_by_status, spellings = (
        {label: Tally() for label in classes},
        Counter[Status](),
        dict[str, str](),
    )
    for recording in track(recordings, "Counting", len(recordings)):
        whole = Share(recording.name, recording.events)
        try:
            recording.require_searched_for(chosen.wanted)
            recording.require_within(duration_s := measure_s(recording.audio, recording.track))
            shares = speakers.divide(recording) if speakers else [whole]
        except InputError as error:
            problems += error.problems
            continue
        n_by_status[recording.status] += 1
        _add(totals, recording, whole, duration_s)
        for share in shares:
            name = spellings.setdefault(normalise(share.name), share.name)
            _add(
                tallies.setdefault(name, {label: Tally() for label in classes}), recording, share, duration_s
            )
    rows: list[Row] = [
        {by: name, "label": label, **tally.figures()}
        for name in (sorted(tallies, key=normalise) if speakers else tallies)
        for label, tally in tallies[name].items()
    ]
    total_rows: list[Row] = [
        {by: "all", "label": label, **tally.figures()} for label, tally in totals.items()
    ]
    return Counts(by, rows, total_rows, n_by_status, speakers.rule if speakers else "")


def _share_classes_added_by_hand(recordings: Sequence[Recording]) -> None:
    """Take a class that someone marked in one file as sought in all files that a person worked on."""
    by_hand = {event.label for recording in recordings for event in recording.events if event.is_checked}
    for recording in recordings:
        if not recording.is_only_detections:
            recording.classes |= by_hand


def _classes(recordings: Sequence[Recording]) -> list[str]:
    """List the classes that the files have, and both usual ones unless the files show that one was not sought."""
    found = {label for recording in recordings for label in recording.classes}
    lists_its_classes = all(
        recording.status == "detections" and recording.path.suffix.lower() in TIERED_SUFFIXES
        for recording in recordings
    )
    if not found or (found & USUAL.keys() and not lists_its_classes):
        found |= USUAL.keys()
    found |= {label for recording in recordings if recording.search for label in recording.search.thresholds}
    found = {label for label in found if any(recording.was_searched_for(label) for recording in recordings)}
    return [label for label in USUAL if label in found] + sorted(found - USUAL.keys())


def _add(tallies: dict[str, Tally], recording: Recording, share: Share, duration_s: float) -> None:
    for label, tally in tallies.items():
        searched = _searched(recording, label, duration_s)
        tally.searched_s += sum(overlap_s(share.times, start_s, end_s) for start_s, end_s in searched)
        tally.statuses.add(recording.status)
    for event in share.events:
        if event.label in tallies:
            tallies[event.label].n_events += 1
            if (length_s := min(event.offset_s, duration_s) - max(event.onset_s, 0)) > 0:
                tallies[event.label].durations_s.append(length_s)


def _searched(recording: Recording, label: str, duration_s: float) -> Intervals:
    """List the times in which events of the class were looked for: the marked stretches, a TextGrid's, or all."""
    annotation = recording.annotation
    if not recording.was_searched_for(label):
        return []
    if recording.stretches:
        spans = [mark[:2] for mark in recording.stretches if mark.label in ("", label)]
    elif recording.path.suffix.lower() == ".textgrid" and annotation.duration_s > annotation.start_s:
        spans = [(annotation.start_s, annotation.duration_s)]
    else:
        return [(0.0, duration_s)]
    return union((max(start_s, 0.0), min(end_s, duration_s)) for start_s, end_s in spans)
