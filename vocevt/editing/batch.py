"""Cutting many recordings. One that fails is named, and the rest are done."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from vocevt.editing.outputs import Edited, write_edited
from vocevt.errors import VocevtError
from vocevt.events.labels import Labels
from vocevt.events.lookup import find_events
from vocevt.events.recording import Event, Recording
from vocevt.events.unread import keep_understood
from vocevt.runtime import progress
from vocevt.runtime.batches import map_files, spread
from vocevt.runtime.progress import log

_BATCH_BYTES = 2 << 20


def cut_files(
    audio: Sequence[Path],
    events: Path | None,
    out: Path,
    problems: list[str],
    *,
    labels: Iterable[str] = (),
    tiers: Sequence[str] = (),
    mute: bool = False,
    checked_only: bool = False,
    track: int | None = None,
) -> list[Edited]:
    """Write each recording without its events into the folder `out`. What fails is added to `problems`."""
    chosen, folder = Labels(tuple(labels) or ("filler",), tiers), out.resolve()
    recordings = find_events(audio, events, problems, chosen, results=folder)
    recordings = keep_understood(recordings, chosen.wanted, "cut", problems)
    edit = partial(_edit, chosen.wanted, folder, mute, checked_only, track)
    edited = map_files(edit, spread(recordings, _n_bytes, _BATCH_BYTES))
    results = list(progress.track(edited, "Editing", len(recordings)) if len(recordings) > 1 else edited)
    problems += [result for result in results if isinstance(result, str)]
    return [result for result in results if isinstance(result, Edited)]


def _n_bytes(recording: Recording) -> int:
    return recording.audio.stat().st_size


def _edit(
    classes: Sequence[str],
    folder: Path,
    mute: bool,
    checked_only: bool,
    track: int | None,
    recording: Recording,
) -> Edited | str:
    track = track or recording.track
    try:
        recording.require_searched_for(classes)
        return write_edited(
            recording, _to_edit(recording, classes, checked_only), folder, mute=mute, track=track
        )
    except VocevtError as error:
        return str(error)


def _to_edit(recording: Recording, classes: Sequence[str], checked_only: bool) -> list[Event]:
    events = [event for event in recording.events if event.label in classes]
    if recording.search and (heard := recording.search.channel):
        events = [event._replace(channel=event.channel or heard) for event in events]
    timed = [event for event in events if event.offset_s > event.onset_s]
    if n_points := len(events) - len(timed):
        log.warning("%s: events that are points (%d) have no length to cut.", recording.path, n_points)
    return [event for event in timed if event.is_checked or not checked_only]
