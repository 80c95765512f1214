"""Each recording's events, from the best of the files that it has.

A table that the review page saved comes first, then a file that a person made or corrected, then detections,
and last a file that holds only other things, such as words. Two people's files that disagree are an error.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from vocevt.annotations import provenance
from vocevt.annotations.table import EventTable, group_into_tiers
from vocevt.annotations.tiers import Annotation
from vocevt.corpus.files import may_hold_events
from vocevt.detection.inputs import find_audio, name_outputs
from vocevt.errors import ConfigError, InputError
from vocevt.events.files import EVENT_READERS, EventFiles, SharedTable, find_search
from vocevt.events.labels import Labels
from vocevt.events.reading import read_events
from vocevt.events.recording import Recording
from vocevt.runtime.progress import log
from vocevt.text.strings import list_some, normalise

_REVIEW_COLUMN = "decision"
_COPYING_S = 60.0
"""Files that were copied together differ in age by no more than this."""


def find_events(
    audio: Iterable[Path],
    events: Path | None,
    problems: list[str],
    labels: Labels | None = None,
    *,
    results: Path | None = None,
) -> list[Recording]:
    """Read the events of each audio file, and of all audio in each folder. What fails is added to `problems`.

    `events` is a folder or one file; without it, the files beside the audio are read. `results` is a resolved folder
    of edited copies, which are no inputs where it lies within a folder of `audio`.
    """
    inputs = list(audio)
    paths = find_audio(inputs, problems)
    if results and any(given.resolve() in results.parents for given in inputs):
        paths = [path for path in paths if not path.parent.resolve().is_relative_to(results)]
    names = name_outputs(paths)
    finder = EventFinder(events, labels or Labels(), n_recordings=len(names))
    recordings = []
    for path, name in names.items():
        try:
            recordings.append(finder.find(path, name))
        except InputError as error:
            problems += error.problems
    searches_folders = events is None or events.is_dir()
    if searches_folders and any(map(os.path.isdir, inputs)) and (lonely := finder.files.unclaimed()):
        log.warning(
            "Files of events without audio are left out (%d): %s.", len(lonely), list_some(map(str, lonely))
        )
    return recordings


class EventFinder:
    def __init__(self, events: Path | None, labels: Labels, *, n_recordings: int) -> None:
        self._events, self._labels = events, labels
        self._only_file = events if events and not events.is_dir() else None
        self.files = EventFiles(self._only_file.parent if self._only_file else events)
        self._shared = _open_named_file(self._only_file, n_recordings) if self._only_file else None

    def find(self, audio: Path, name: str) -> Recording:
        """Read one recording's events, or raise an InputError that says why it has none."""
        if audio.suffix.lower() in EVENT_READERS:
            raise InputError(f"{audio} is a file of events. Name its audio, and give this one with --events.")
        try:
            audio.stat()
            if self._shared:
                if table := self._shared.rows_of(audio, name):
                    return self._from_rows(audio, name, table)
                raise InputError(
                    f"{self._only_file} has no row for {audio}. If the table is from a review, move it into the "
                    "folder of the detections, and give that folder with --events."
                )
            return (
                self._from_file(audio, name, self._only_file) if self._only_file else self._best(audio, name)
            )
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None

    def _best(self, audio: Path, name: str) -> Recording:
        paths = self.files.named_for(audio, name)
        found = [self._from_file(audio, name, path) for path in paths if may_hold_events(path)]
        by_people = [one for one in found if one.status != "detections" and (one.events or one.rejected)]
        for path, table in self.files.reviews_of(audio, name):
            if self._is_namesakes(table, found):
                continue
            saved_s = path.stat().st_mtime
            changed_s = audio.stat().st_mtime
            if changed_s > saved_s + _COPYING_S and any(
                one.path.stat().st_mtime > changed_s for one in found
            ):
                raise InputError(
                    f"{path} was saved before {audio} was last changed, and its events were found again since. Move "
                    f"the table away, or if its times still fit, name it: --events {path}"
                )
            later = [one for one in by_people if one.path.stat().st_mtime > saved_s]
            return _agreed([self._from_rows(audio, name, table), *later])
        if by_people:
            return _agreed(by_people)
        if not found:
            where = f"in {self._events}" if self._events else "beside it"
            advice = "" if self._events else " Give the folder of its detections, as in --events found."
            raise InputError(f"{audio} has no file of events {where}.{advice} `vocevt detect` makes one.")
        return found[0] if len(found) == 1 else max(found, key=_rank_without_events)

    def _is_namesakes(self, table: EventTable, found: Sequence[Recording]) -> bool:
        """Whether a review is of another recording with this stem.

        `detect` sets such recordings apart by their folders, but a review of just one names no folder. Then only
        the times of its events tell.
        """
        if (
            not self._events
            or "/" in table.rows[0].file
            or all(one.path.parent == self._events for one in found)
        ):
            return False
        times_s = {round(time_s, 2) for one in found for event in one.events for time_s in event[:2]}
        spans = (row.span for row in table.rows if row.span)
        return times_s.isdisjoint(round(time_s, 2) for span in spans for time_s in span[:2])

    def _from_file(self, audio: Path, name: str, path: Path) -> Recording:
        annotation = EVENT_READERS[path.suffix.lower()](path, audio)
        if path.suffix.lower() in (".csv", ".tsv") and not path.stat().st_size:
            raise InputError(
                f"{path} is empty, as after a failed export. For no events, give it the line onset,offset,label."
            )
        unedited = provenance.recognise(path, annotation)
        recording = Recording(audio, name, path, annotation, search=find_search([path]))
        read_events(recording, self._labels, unedited.tiers if unedited else (), is_review=False)
        return recording

    def _from_rows(self, audio: Path, name: str, table: EventTable) -> Recording:
        tiers = [
            tier._replace(participant=speaker)
            for speaker in dict.fromkeys(row.speaker for row in table.rows)
            for tier in group_into_tiers(row for row in table.rows if row.speaker == speaker)
        ]
        recording = Recording(audio, name, table.path, Annotation(tiers, audio=audio))
        if is_review := _REVIEW_COLUMN in map(normalise, table.other_columns):
            recording.search = find_search(self.files.all_of(recording))
        read_events(recording, self._labels, (), is_review=is_review)
        return recording


def _open_named_file(path: Path, n_recordings: int) -> SharedTable | None:
    """Check the file that `--events` names, and read it if it is a table with a column of files."""
    if not path.exists():
        raise ConfigError(f"{path} does not exist. Give --events the folder that `vocevt detect` wrote.")
    if path.suffix.lower() not in EVENT_READERS:
        raise ConfigError(f"{path} is no file of events. Their names end in {list_some(EVENT_READERS, 20)}.")
    if path.suffix.lower() in (".csv", ".tsv") and "file" in (shared := SharedTable(path)).table.roles:
        return shared
    if n_recordings > 1:
        raise ConfigError(f"{path} has the events of one recording. For several, give --events a folder.")
    return None


def _agreed(found: Sequence[Recording]) -> Recording:
    """Return the first, if the others hold the same events."""
    first, *others = found
    for other in others:
        if list(_outline(other)) != list(_outline(first)):
            raise InputError(
                f"{first.path} and {other.path} were both edited, and differ on the events of {first.audio.name}. "
                "Move the outdated one away, or name the right one with --events."
            )
    return first


def _outline(recording: Recording) -> Iterator[tuple[float, float, str]]:
    return ((round(event.onset_s, 2), round(event.offset_s, 2), event.label) for event in recording.events)


def _rank_without_events(recording: Recording) -> tuple[int, float]:
    """Rank a file that someone emptied above detections, and those above one that is about other things."""
    if recording.status == "detections":
        return 1, recording.path.stat().st_mtime
    is_about_events = recording.classes or not (recording.other_labels or recording.has_transcript)
    return 2 if is_about_events else 0, 0.0
