"""One table of events for a whole corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

from vocevt.annotations import ctm, provenance, rttm
from vocevt.annotations.columns import find_layout
from vocevt.annotations.table import EventRow, EventTable, group_into_tiers, read_table
from vocevt.annotations.tiers import Annotation, Tier
from vocevt.corpus.detections import ADVICE
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.files import AudioFinder, list_folder, may_hold_events
from vocevt.corpus.formats.annotated import AnnotatedCorpus, TierCollector, has_named_tiers
from vocevt.corpus.manifest import SPLIT_NAMES
from vocevt.corpus.patterns import matcher
from vocevt.corpus.reviews import find_reviews
from vocevt.corpus.settings import UserPath
from vocevt.corpus.speakers.rules import take_splits_from_folders
from vocevt.errors import InputError
from vocevt.text.rows import read_text_table
from vocevt.text.strings import list_some, normalise, quote

_NIST_READERS = {".rttm": rttm.read_table, ".ctm": ctm.read_table}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_NIST_READERS)


class TableCorpus(AnnotatedCorpus):
    """One table for all recordings: CSV or TSV with file, onset, offset and label, or RTTM or CTM."""

    format: Literal["table"] = "table"
    path: UserPath
    """The table, or a folder with one such table or with those that the review page saved."""
    audio: UserPath | None = None
    """The folder of the audio files. By default the table's."""
    unscored_table: UserPath | None = None
    """A second table, of spans to leave out: for the class of their label, or for all if they have none."""
    unlisted: Literal["skip", "no-events"] = "skip"
    """Whether audio that the table does not list is left out, or is known to hold no events."""

    states_speakers: ClassVar[bool] = True

    def list_entries(self, cache: Path) -> Listing:
        table, *earlier = map(read_events, self._table_paths())
        is_from_zero = _has_channel_zero(table)
        table, listing = _counted_from_one(table, is_from_zero), Listing()
        collector, excluded = TierCollector(self, listing), matcher(self.exclude)
        files = AudioFinder(self.audio or table.path.parent, searched=self.unlisted == "no-events")
        by_recording = _by_recording(table, files, listing.problems)
        table_of = dict.fromkeys(by_recording, table)
        for older in earlier:
            for recording, rows in _by_recording(older, files, listing.problems).items():
                if recording not in by_recording:
                    by_recording[recording], table_of[recording] = rows, older
        unlisted = files.unlisted({name for name, _ in by_recording})
        if self.unlisted == "no-events":
            by_recording |= {recording: [] for recording in unlisted}
        elif unlisted:
            listing.notes.append(
                f"Audio that {table.path.name} does not list is left out ({len(unlisted)}): "
                f"{list_some(name for name, _ in unlisted)}. If it has no events, set corpus.unlisted: no-events."
            )
        if "score" in table.roles:
            self._leave_out_detections(by_recording, listing)
        entry_rows = []
        for (name, audio), rows in by_recording.items():
            if excluded(name):
                continue
            path = table_of.get((name, audio), table).path
            entry = CorpusEntry(name, audio, "", f"{path}, line {rows[0].line}" if rows else str(audio))
            entry.group = next((row.conversation for row in rows if row.conversation), None)
            tiers: Sequence[Tier] = group_into_tiers(self.take_speaker_column(entry, rows))
            try:
                if has_named_tiers(tiers):
                    tiers = collector.choose(entry, tiers, f"{entry.where}: {name}")
                collector.add(entry, path, tiers, is_stated=not any(row.span for row in rows))
            except InputError as error:
                listing.problems += error.problems
                continue
            entry_rows.append(rows)
        if any(row.split for row in table.rows):
            _take_splits(table, entry_rows, listing)
        else:
            take_splits_from_folders(listing.entries)
        collector.finish()
        if self.unscored_table:
            self._take_unscored(self.unscored_table, files, listing, is_from_zero)
        listing.entries.sort(key=lambda entry: entry.name)
        return listing

    def _leave_out_detections(
        self, by_recording: dict[tuple[str, Path | None], list[EventRow]], listing: Listing
    ) -> None:
        """Drop the recordings whose rows are the unedited rows of a CSV file that `detect` wrote."""
        takes_detections = matcher(self.detections)
        unedited = [
            (name, audio)
            for (name, audio), rows in by_recording.items()
            if not takes_detections(name) and provenance.is_marked(Annotation(group_into_tiers(rows)), ".csv")
        ]
        for recording in unedited:
            del by_recording[recording]
        if unedited:
            (listing.notes if by_recording else listing.problems).append(
                f"Recordings whose rows are vocevt's unedited detections are left out ({len(unedited)}): "
                f"{list_some(name for name, _ in unedited)}. {ADVICE}"
            )

    def _table_paths(self) -> list[Path]:
        """List the one table, or a folder's reviews. Of those, the first that lists a recording counts for it."""
        if not self.path.is_dir():
            return [self.path]
        tables = find_tables(self.path)
        if tables and len(reviews := find_reviews(tables)) == len(tables):
            return reviews
        if len(tables) != 1:
            names = list_some(path.name for path in tables)
            found = f"several event tables: {names}" if tables else "no event table"
            raise InputError(f"{self.path} holds {found}. Set corpus.path to the table itself.")
        return tables

    def _take_unscored(self, path: Path, files: AudioFinder, listing: Listing, is_from_zero: bool) -> None:
        try:
            table = _counted_from_one(read_events(path, needs_labels=False), is_from_zero)
        except InputError as error:
            listing.problems += error.problems
            return
        meanings = self.meanings()
        channels: dict[str, list[CorpusEntry]] = {}
        for entry in listing.entries:
            channels.setdefault(entry.side_of or entry.name, []).append(entry)
        foreign = set()
        for (name, audio), rows in _by_recording(table, files, listing.problems).items():
            if name not in channels:
                if audio is None:
                    listing.problems.append(f"{path}, line {rows[0].line}: there is no recording {name}.")
                continue
            for span, channel in ((row.span, row.channel) for row in rows if row.span):
                for entry in channels[name]:
                    if channel is None or entry.channel in (None, channel - 1):
                        entry.unscored.append(ListedSpan(*span[:3], f"{path}, {span.place}"))
                if span.label and normalise(span.label) not in meanings:
                    foreign.add(quote(span.label))
        if foreign:
            listing.notes.append(
                f"{path}: spans labelled {list_some(sorted(foreign))} are left out for all classes."
            )


def read_events(path: Path, *, needs_labels: bool = True) -> EventTable:
    table = _NIST_READERS.get(path.suffix.lower(), read_table)(path)
    if table.rows and "file" not in table.roles:
        raise InputError(f'{path} has no column "file". Name the columns file, onset, offset and label.')
    if needs_labels:
        table.require_labels()
        if not table.rows:
            raise InputError(
                f"{path} has no rows. Give it one for each event: file, onset, offset and label."
            )
    return table


def _counted_from_one(table: EventTable, is_from_zero: bool) -> EventTable:
    """Renumber the channels if they count from 0, as a 0 in this table or in the main one shows."""
    if not (is_from_zero or _has_channel_zero(table)):
        return table
    rows = [row if row.channel is None else row._replace(channel=row.channel + 1) for row in table.rows]
    return table._replace(rows=rows)


def _has_channel_zero(table: EventTable) -> bool:
    return any(row.channel == 0 for row in table.rows)


def find_tables(folder: Path) -> list[Path]:
    """The files directly in a folder that look like a corpus's table, apart from `unscored.csv`."""
    return [
        path
        for path in list_folder(folder)
        if path.suffix.lower() in TABLE_SUFFIXES and not is_unscored(path) and lists_events(path)
    ]


def is_unscored(path: Path) -> bool:
    return "unscored" in path.stem.casefold()


def lists_events(path: Path) -> bool:
    if path.suffix.lower() in _NIST_READERS:
        return may_hold_events(path)
    try:
        return "file" in find_layout(read_text_table(path)).columns
    except InputError:
        return False


def _by_recording(
    table: EventTable, files: AudioFinder, problems: list[str]
) -> dict[tuple[str, Path | None], list[EventRow]]:
    by_file: dict[str, list[EventRow]] = {}
    for row in table.rows:
        by_file.setdefault(row.file, []).append(row)
    problems += [f"{table.path}, line {row.line}: the event has no file." for row in by_file.pop("", [])]
    by_recording: dict[tuple[str, Path | None], list[EventRow]] = {}
    for file, rows in by_file.items():
        try:
            by_recording.setdefault(files.find(file), []).extend(rows)
        except InputError as error:
            problems.append(f"{table.path}, line {rows[0].line}: {error}")
    return by_recording


def _take_splits(table: EventTable, entry_rows: list[list[EventRow]], listing: Listing) -> None:
    for entry, rows in zip(listing.entries, entry_rows, strict=True):
        for row in (row for row in rows if row.split):
            split = SPLIT_NAMES.get(normalise(row.split))
            if split is None:
                fault = f"the split {quote(row.split)} is not train, dev or test"
            elif entry.split not in (None, split):
                fault = f"{entry.name} is in {split} here and in {entry.split} above. Keep it in one split"
            else:
                entry.split = split
                continue
            listing.problems.append(f"{table.path}, line {row.line}: {fault}.")
            break
