"""One table of events for a whole corpus."""

from pathlib import Path
from typing import Literal

from vocevt.annotations.columns import find_layout
from vocevt.annotations.table import EventRow, EventTable, read_table
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.files import AudioFinder, list_folder
from vocevt.corpus.manifest import SPLIT_NAMES
from vocevt.corpus.marks import SpanCollector
from vocevt.corpus.settings import UserPath
from vocevt.corpus.speakers.rules import UserCorpus, join_speakers, take_splits_from_folders
from vocevt.errors import InputError
from vocevt.text.rows import read_text_table
from vocevt.text.strings import list_some, normalise, quote

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


class TableCorpus(UserCorpus):
    """A CSV or TSV table of file, onset, offset and label, and optionally speaker and split."""

    format: Literal["table"] = "table"
    path: UserPath
    """The table, or a folder with one such table."""
    audio: UserPath | None = None
    """The folder of the audio files. By default the table's."""
    unscored_table: UserPath | None = None
    """A second table, of spans to leave out: for the class of their label, or for all if they have none."""
    unlisted: Literal["skip", "no-events"] = "skip"
    """Whether audio that the table does not list is left out, or is known to hold no events."""

    def list_entries(self, cache: Path) -> Listing:
        table = read_events(self._table_path())
        listing, collector = Listing(), SpanCollector(self.meanings())
        files = AudioFinder(self.audio or table.path.parent, searched=self.unlisted == "no-events")
        by_recording = _by_recording(table, files, listing.problems)
        unlisted = files.unlisted({name for name, _ in by_recording})
        if self.unlisted == "no-events":
            by_recording |= {recording: [] for recording in unlisted}
        elif unlisted:
            listing.notes.append(
                f"Audio that {table.path.name} does not list is left out ({len(unlisted)}): "
                f"{list_some(name for name, _ in unlisted)}. If it has no events, set corpus.unlisted: no-events."
            )
        for (name, audio), rows in by_recording.items():
            entry = CorpusEntry(name, audio, "", f"{table.path}, line {rows[0].line}" if rows else str(audio))
            collector.add(entry, table.path, (row.span for row in rows if row.span))
            listing.entries.append(entry)
        listing.problems += [
            f"{table.path}, line {row.line}: the event has no label. Give it one."
            for row in table.rows
            if row.span and not row.span.label
        ]
        collector.report(listing)
        entry_rows = list(by_recording.values())
        if any(row.split for row in table.rows):
            _take_splits(table, entry_rows, listing)
        else:
            take_splits_from_folders(listing.entries)
        if self.speaker == "auto" and any(row.speaker for row in table.rows):
            _take_speakers(entry_rows, listing)
        else:
            self.name_speakers(listing)
        if self.unscored_table:
            self._take_unscored(self.unscored_table, files, listing)
        listing.entries.sort(key=lambda entry: entry.name)
        return listing

    def _table_path(self) -> Path:
        if not self.path.is_dir():
            return self.path
        tables = find_tables(self.path)
        if len(tables) != 1:
            names = list_some(path.name for path in tables)
            found = f"several event tables: {names}" if tables else "no event table"
            raise InputError(f"{self.path} holds {found}. Set corpus.path to the table itself.")
        return tables[0]

    def _take_unscored(self, path: Path, files: AudioFinder, listing: Listing) -> None:
        try:
            table = read_events(path, needs_labels=False)
        except InputError as error:
            listing.problems += error.problems
            return
        entries, meanings = {entry.name: entry for entry in listing.entries}, self.meanings()
        foreign = set()
        for (name, audio), rows in _by_recording(table, files, listing.problems).items():
            if name not in entries:
                if audio is None:
                    listing.problems.append(f"{path}, line {rows[0].line}: there is no recording {name}.")
                continue
            for span in (row.span for row in rows if row.span):
                entries[name].unscored.append(ListedSpan(*span[:3], f"{path}, {span.place}"))
                if span.label and normalise(span.label) not in meanings:
                    foreign.add(quote(span.label))
        if foreign:
            listing.notes.append(
                f"{path}: spans labelled {list_some(sorted(foreign))} are left out for all classes."
            )


def read_events(path: Path, *, needs_labels: bool = True) -> EventTable:
    table = read_table(path)
    for role in ("file", "label") if needs_labels else ("file",):
        if table.rows and role not in table.roles:
            raise InputError(
                f'{path} has no column "{role}". Name the columns file, onset, offset and label.'
            )
    if needs_labels and not table.rows:
        raise InputError(f"{path} has no rows. Give it one for each event: file, onset, offset and label.")
    return table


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


def _take_speakers(entry_rows: list[list[EventRow]], listing: Listing) -> None:
    spellings: dict[str, str] = {}
    speakers = {}
    for entry, rows in zip(listing.entries, entry_rows, strict=True):
        given = sorted({row.speaker for row in rows} - {""})
        if not given:
            listing.problems.append(f"{entry.where}: {entry.name} has no speaker, although others have.")
        speakers[entry.name] = {spellings.setdefault(normalise(name), name) for name in given or [entry.name]}
    joined = join_speakers(speakers)
    for entry in listing.entries:
        entry.speaker = joined[entry.name]
    if any(len(names) > 1 for names in speakers.values()):
        listing.notes.append("People who share a recording count as one speaker, and stay in one split.")
