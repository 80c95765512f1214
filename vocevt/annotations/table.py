"""Event tables: a row for each event, with or without a header. DCASE's tables are of this kind."""

from pathlib import Path
from typing import NamedTuple

from vocevt.annotations.columns import Layout, find_layout
from vocevt.annotations.tiers import Annotation, Span, Tier, exact
from vocevt.errors import InputError
from vocevt.store.tables import from_text, write_csv
from vocevt.text.rows import TextRow, TextTable, read_text_table
from vocevt.text.strings import quote

TIER = "labels"
"""The name of the one tier of a format that has none."""

_LIMIT_PROBLEMS = 20


class EventRow(NamedTuple):
    """One row of an event table. A field is empty if the table has no such column."""

    line: int
    file: str
    speaker: str
    split: str
    span: Span | None
    """None in a row that only lists its file."""


class EventTable(NamedTuple):
    path: Path
    roles: frozenset[str]
    """Which of file, onset, offset, duration, label, speaker and split it has columns for."""
    rows: list[EventRow]

    def for_one_recording(self, audio: Path | None) -> Annotation:
        files = list(dict.fromkeys(row.file for row in self.rows))
        if len(files) > 1:
            raise InputError(
                f"{self.path} has events of several files, such as {quote(files[0])} and {quote(files[1])}. "
                "Read it with corpus.format: table."
            )
        return Annotation([Tier(TIER, [row.span for row in self.rows if row.span])], audio=audio)


def read(path: Path, audio: Path | None = None) -> Annotation:
    return read_table(path).for_one_recording(audio)


def read_table(path: Path) -> EventTable:
    return parse_table(read_text_table(path))


def parse_table(table: TextTable) -> EventTable:
    layout = find_layout(table)
    body = table.rows[layout.first_row :]
    if body and _is_total(body[-1], layout):
        body.pop()
    rows, problems = [], []
    for row in body:
        # Tables joined end to end repeat their header.
        if layout.header is None or row.cells != layout.header.cells:
            try:
                rows.append(_parse_row(table, layout, row))
            except InputError as error:
                problems += error.problems
        if len(problems) == _LIMIT_PROBLEMS:
            problems.append(f"{table.path}: the lines after line {row.line} were not checked.")
            break
    if problems:
        raise InputError(problems)
    return EventTable(table.path, frozenset(layout.columns), rows)


def _is_total(row: TextRow, layout: Layout) -> bool:
    return row.says_total and not all(row.cell(layout.columns.get(role)) for role in ("file", "label"))


def _parse_row(table: TextTable, layout: Layout, row: TextRow) -> EventRow:
    columns = layout.columns
    if layout.header and len(row.cells) > len(layout.header.cells) and table.separator in ", ":
        raise InputError(
            f"{table.where(row)} has {len(row.cells)} cells, and the header {len(layout.header.cells)}. "
            f'Put quotation marks around cells that hold "{table.separator}", or separate cells with tabs.'
        )
    file, speaker, split, label = [
        from_text(row.cell(columns.get(role))) for role in ("file", "speaker", "split", "label")
    ]
    if layout.label_runs_on:
        label = from_text(table.separator.join(row.cells[columns["label"] :]).strip())
    onset, end = columns["onset"], columns["offset" if "offset" in columns else "duration"]
    if file and not (label or row.cell(onset) or row.cell(end)):
        return EventRow(row.line, file, speaker, split, None)
    onset_s = table.seconds(row, onset, layout.units_s.get(onset, 1.0))
    end_s = table.seconds(row, end, layout.units_s.get(end, 1.0))
    offset_s = end_s if "offset" in columns else onset_s + end_s
    return EventRow(row.line, file, speaker, split, Span(onset_s, offset_s, label, place=f"line {row.line}"))


def event_records(annotation: Annotation) -> list[dict[str, object]]:
    """List the spans in order of time, as rows for CSV or JSON."""
    return [
        {
            "onset": exact(span.onset_s),
            "offset": exact(span.offset_s),
            "label": span.label,
            "score": None if span.score is None else round(float(span.score), 4),
            **({"channel": channel} if annotation.has_channels else {}),
        }
        for span, channel in annotation.in_order()
    ]


def write(path: Path, annotation: Annotation) -> None:
    columns = ["onset", "offset", "label", "score"]
    if annotation.has_channels:
        columns.append("channel")
    write_csv(path, event_records(annotation), columns)
