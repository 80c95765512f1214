"""The page for checking events. Sounds and pictures are all inside it, and it loads nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from vocevt.annotations.tiers import ANNOTATED, plain_name
from vocevt.corpus.files import recording_name
from vocevt.corpus.settings import UNSCORED_LABEL
from vocevt.corpus.usual_labels import USUAL
from vocevt.detection.inputs import count_shared_folders
from vocevt.errors import ConfigError, InputError
from vocevt.events.files import EventFiles, find_search
from vocevt.events.labels import Labels
from vocevt.events.lookup import find_events
from vocevt.events.recording import Recording
from vocevt.events.unread import keep_understood
from vocevt.frames import GARBAGE
from vocevt.report.figures import colour
from vocevt.report.page import render
from vocevt.report.review.cutting import make_excerpts
from vocevt.report.review.items import Item, list_items, list_marks
from vocevt.store.atomic import write_text
from vocevt.store.keys import key_of
from vocevt.store.receipts import Search, Source
from vocevt.text.strings import list_some, normalise

_SIGNATURE = b'<script id="review" type="application/json">'

_Json = dict[str, object]


@dataclass(frozen=True)
class ReviewPage:
    """What `review` wrote."""

    path: Path
    n_events: int
    n_near_misses: int
    """Of those on the page."""
    notes: list[str]
    """What the page left out, as it says itself."""
    table_name: str
    """The name under which the page saves its table."""
    destination: str
    """Where that table belongs, such as "beside the audio"."""
    problems: list[str]
    """A message for each recording that is not on the page."""


def write_review(
    inputs: Iterable[Path], events: Path | None, out: Path, labels: Labels, limit: int
) -> ReviewPage:
    """Write a page with the `limit` most doubtful events of the wanted labels; its table carries all others."""
    if limit < 1:
        raise ConfigError(f"The limit is {limit}. It must be at least 1.")
    _check_target(out)
    problems: list[str] = []
    recordings = find_events(inputs, events, problems, labels)
    if not (recordings := keep_understood(recordings, labels.wanted, "shown", problems)):
        raise InputError(problems or "There is no recording to review.")
    folder = events if events is None or events.is_dir() else events.parent
    files = EventFiles(folder)
    event_files = [files.all_of(recording) for recording in recordings]
    searches, names = list(map(find_search, event_files)), _name_in_table(recordings, event_files, folder)
    classes = _classes(recordings, searches, labels)
    items = [
        item
        for index, (recording, search) in enumerate(zip(recordings, searches, strict=True))
        for item in list_items(index, recording, search, classes)
    ]
    items.sort(key=lambda item: item.rank)
    wanted = [item for item in items if item.event.label in (labels.wanted or classes)]
    excerpts, failures = make_excerpts(wanted[:limit], recordings, searches)
    problems += failures.values()
    if len(failures) == len(recordings):
        raise InputError(problems)
    items, wanted = ([item for item in some if item.recording not in failures] for some in (items, wanted))
    shown = [item for item in wanted if item in excerpts]
    page = ReviewPage(
        out,
        sum(not item.is_near_miss for item in shown),
        sum(item.is_near_miss for item in shown),
        _notes([item for item in wanted if item not in excerpts], recordings, searches, limit),
        _table_name(names),
        f'in the folder "{folder}"' if folder else "beside the audio",
        problems,
    )
    described = [_describe_recording(*pair, classes) for pair in zip(recordings, names, strict=True)]
    review = {
        "key": key_of([recording["key"] for recording in described]),
        "tableName": page.table_name,
        "destination": page.destination,
        "labels": {"annotated": ANNOTATED, "garbage": GARBAGE, "unscored": UNSCORED_LABEL},
        "nLeftOut": sum(item not in excerpts for item in wanted),
        "classes": classes,
        "colours": list(map(colour, range(len(classes)))),
        "recordings": described,
        "events": [_describe(item, excerpts.get(item)) for item in items],
    }
    title = recordings[0].audio.name if len(recordings) == 1 else f"{len(recordings)} recordings"
    write_text(out, render("review/page.html", review=review, title=title, notes=[*page.notes, *problems]))
    return page


def _check_target(out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"{out} is no name for a page. Give --out one that ends in .html.")
    if out.is_file() and out.stat().st_size and _SIGNATURE not in out.read_bytes():
        raise InputError(f"{out} is not a review page, so it is not replaced. Give --out another name.")


def _classes(recordings: Sequence[Recording], searches: Sequence[Search | None], labels: Labels) -> list[str]:
    """List the classes that an event can be given: the usual ones first, so that they keep their keys."""
    known = {name for recording in recordings for name in recording.classes}
    known |= {name for search in searches if search for name in search.thresholds}
    if known <= set(USUAL):
        known |= set(USUAL)
    known |= set(labels.wanted)
    return [name for name in USUAL if name in known] + sorted(known - set(USUAL))


def _describe(item: Item, excerpt: _Json | None) -> _Json:
    event = item.event
    return {
        "recording": item.recording,
        "onset": round(event.onset_s, 6),
        "offset": round(event.offset_s, 6),
        "label": event.label,
        "score": None if event.score is None else round(event.score, 4),
        "channel": event.channel,
        "isNearMiss": item.is_near_miss,
        "verdict": item.verdict,
        "excerpt": excerpt,
    }


def _describe_recording(recording: Recording, name: str, classes: Sequence[str]) -> _Json:
    marks = [
        {"onset": mark.onset_s, "offset": mark.offset_s, "label": mark.label, "channel": channel}
        for mark, channel in list_marks(recording, classes)
    ]
    unscored = [
        {"onset": span.onset_s, "offset": span.offset_s, "label": UNSCORED_LABEL, "channel": tier.channel}
        for tier in recording.annotation.tiers
        for span in (*tier.spans, *tier.blanks)
        if UNSCORED_LABEL in (normalise(span.label), plain_name(tier))
    ]
    return {"file": name, "key": Source.of(recording.audio).fingerprint, "marks": marks, "unscored": unscored}


def _name_in_table(
    recordings: Sequence[Recording], event_files: Sequence[list[Path]], folder: Path | None
) -> list[str]:
    """Name each recording by its path below the folder that they share, and by no fewer folders than `detect` did.

    So a review of anna/talk.wav alone is not taken for one of bob/talk.wav, whose detections lie beside it.
    """
    n_shared = count_shared_folders([recording.audio.parent.parts for recording in recordings])
    names = []
    for recording, paths in zip(recordings, event_files, strict=True):
        n_parts = max(len(path.relative_to(folder).parts) for path in paths) if folder else 1
        parts = recording.audio.parts
        names.append("/".join(parts[min(n_shared, len(parts) - n_parts) :]))
    return names


def _table_name(names: Sequence[str]) -> str:
    """Name the table for its recordings, so that those of several reviews can share a folder."""
    first = recording_name(names[0]).replace("/", "-").lstrip(".")
    return f"{first}.reviewed.csv" if len(names) == 1 else f"{first}+{len(names) - 1}.reviewed.csv"


def _notes(
    left_out: Sequence[Item], recordings: Sequence[Recording], searches: Sequence[Search | None], limit: int
) -> list[str]:
    notes = []
    if unchecked := [item for item in left_out if item.verdict is None]:
        n_near = sum(item.is_near_miss for item in unchecked)
        notes.append(
            f"Left out by --limit {limit}: {describe_counts(len(unchecked) - n_near, n_near)}, the least "
            "doubtful. To check them, raise it, or save the table and review again."
        )
    if n_checked := len(left_out) - len(unchecked):
        notes.append(
            f"Left out by --limit {limit}: {n_checked} that were checked before. The table keeps them."
        )
    pairs = zip(recordings, searches, strict=True)
    if names := [one.audio.name for one, search in pairs if search is None and one.status == "detections"]:
        notes.append(
            f"There are no near misses for {list_some(names)}: only the folder that `vocevt detect` wrote has them."
        )
    return notes


def describe_counts(n_events: int, n_near_misses: int) -> str:
    events = "1 event" if n_events == 1 else f"{n_events} events"
    near_misses = "1 near miss" if n_near_misses == 1 else f"{n_near_misses} near misses"
    return f"{events} and {near_misses}" if n_near_misses else events
