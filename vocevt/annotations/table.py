"""Event tables: a row for each event, with or without a header. DCASE's tables are of this kind."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations.columns import Layout, find_layout
from vocevt.annotations.tiers import TIER as TIER
from vocevt.annotations.tiers import Annotation, Span, Tier, exact, split_channel
from vocevt.errors import InputError
from vocevt.store.tables import from_text, write_csv
from vocevt.text.rows import TextRow, TextTable, parse_time, read_text_table
from vocevt.text.strings import list_some, normalise, quote

_LIMIT_PROBLEMS = 20
_CHANNEL = re.compile(r"(?:ch|channel)? ?([0-9]{1,4})(?:\.0)?")
_SIDES = {"a": 1, "l": 1, "left": 1, "b": 2, "r": 2, "right": 2}
_ALL_CHANNELS = ("", "mono", "stereo", "mix", "mixed", "both", "all")


class EventRow(NamedTuple):
    """One row of an event table. A field is empty if the table has no such column."""

    line: int
    file: str
    speaker: str
    split: str
    span: Span | None
    """None in a row that only lists its file."""
    tier: str = TIER
    channel: int | None = None
    """As the table numbers it."""
    conversation: str = ""


class EventTable(NamedTuple):
    path: Path
    roles: frozenset[str]
    """Those of `Layout.columns` that it has columns for."""
    rows: list[EventRow]
    other_columns: tuple[str, ...] = ()
    """The names of the columns that were not read."""

    def for_one_recording(self, audio: Path | None) -> Annotation:
        files = list(dict.fromkeys(row.file for row in self.rows))
        if len(files) > 1:
            raise InputError(
                f"{self.path} has events of several files, such as {quote(files[0])} and {quote(files[1])}. "
                "Read it with corpus.format: table."
            )
        if self.other_columns:
            self.require_labels()
        for row in self.rows:
            if row.channel == 0:
                raise InputError(
                    f"{self.path}, line {row.line}: there is no channel 0. Count the channels from 1."
                )
        return Annotation(group_into_tiers(self.rows) or [Tier(TIER, [])], audio=audio)

    def require_labels(self) -> None:
        """Raise InputError if there are rows, and no column of labels or tiers."""
        if self.rows and not self.roles & {"label", "tier"}:
            others = list_some(map(quote, self.other_columns))
            advice = f"Give that name to the one of {others} that holds the labels" if others else "Add one"
            raise InputError(f'{self.path} has no column "label". {advice}.')


def group_into_tiers(rows: Iterable[EventRow]) -> list[Tier]:
    """Make a tier for each tier name and channel. Only a named tier has its speaker for a participant."""
    spans: dict[tuple[str, int | None, str], list[Span]] = {}
    for row in rows:
        tier_spans = spans.setdefault((row.tier, row.channel, "" if row.tier == TIER else row.speaker), [])
        if row.span:
            tier_spans.append(row.span)
    return [
        Tier(name, found, channel or split_channel(name)[1], speaker)
        for (name, channel, speaker), found in spans.items()
    ]


def read(path: Path, audio: Path | None = None) -> Annotation:
    return parse_table(read_text_table(path), audio or path).for_one_recording(audio)


def read_table(path: Path) -> EventTable:
    return parse_table(read_text_table(path))


def parse_table(table: TextTable, recording: Path | None = None) -> EventTable:
    """Read the rows. `recording` has the stem of the audio, if the table is known to be about one."""
    layout = find_layout(table, recording)
    body = table.rows[layout.first_row :]
    if body and _is_total(body[-1], layout):
        body.pop()
    rows, problems = [], []
    for row in body:
        # Tables joined end to end repeat their header.
        if layout.header is None or row.cells != layout.header.cells:
            try:
                rows += _events_in(row, _parse_row(table, layout, row), layout)
            except InputError as error:
                problems += error.problems
        if len(problems) == _LIMIT_PROBLEMS:
            problems.append(f"{table.path}: the lines after line {row.line} were not checked.")
            break
    if problems:
        raise InputError(problems)
    roles = frozenset(layout.columns) | ({"tier"} if layout.tier_columns else set())
    names = enumerate(layout.header.cells if layout.header else ())
    others = (name for column, name in names if column not in layout.columns.values())
    return EventTable(table.path, roles, rows, tuple(others))


def _events_in(row: TextRow, event: EventRow, layout: Layout) -> list[EventRow]:
    """List a row's events: one for each tier that has a column and a label in it, and none for a gap."""
    if event.span is None or layout.header is None:
        return [event]
    if layout.tier_columns:
        filled = [column for column in layout.tier_columns if row.cell(column)]
        if not filled and len(layout.tier_columns) > 1:
            return [event]
        return [
            event._replace(tier=layout.header.cells[column], span=event.span._replace(label=row.cell(column)))
            for column in filled or layout.tier_columns
        ]
    # Praat lists the empty intervals too if asked to, and saves an empty cell as a question mark.
    if event.span.label in ("", "?") and "tmin" in layout.header.cells and "label" in layout.columns:
        return [event._replace(span=None)]
    return [event]


def _is_total(row: TextRow, layout: Layout) -> bool:
    return row.says_total and not all(row.cell(layout.columns.get(role)) for role in ("file", "label"))


def _parse_row(table: TextTable, layout: Layout, row: TextRow) -> EventRow:
    columns = layout.columns
    if layout.header and len(row.cells) > len(layout.header.cells) and table.separator in ", ":
        raise InputError(
            f"{table.where(row)} has {len(row.cells)} cells, and the header {len(layout.header.cells)}. "
            f'Put quotation marks around cells that hold "{table.separator}", or separate cells with tabs.'
        )
    file, speaker, split, label, tier = [
        from_text(row.cell(columns.get(role))) for role in ("file", "speaker", "split", "label", "tier")
    ]
    if layout.label_runs_on:
        label = from_text(table.separator.join(row.cells[columns["label"] :]).strip())
    channel = _channel(table, row, columns["channel"]) if "channel" in columns else None
    span = None
    first = columns["onset" if "onset" in columns else "duration"]
    second = columns["offset" if "offset" in columns else "duration"]
    if not file or label or row.cell(first) or row.cell(second):
        onset_s = table.seconds(row, first, layout.units_s.get(first, 1.0))
        offset_s = table.seconds(row, second, layout.units_s.get(second, 1.0))
        if "offset" not in columns:
            offset_s += onset_s
        elif "onset" not in columns:
            onset_s = offset_s - onset_s
        score = parse_time(row.cell(columns["score"])) if "score" in columns else None
        span = Span(onset_s, offset_s, label, score, f"line {row.line}")
    file, conversation = file.removesuffix(".eaf"), from_text(row.cell(columns.get("conversation")))
    return EventRow(row.line, file, speaker, split, span, tier or TIER, channel, conversation)


def _channel(table: TextTable, row: TextRow, column: int) -> int | None:
    cell = normalise(row.cell(column))
    if number := _CHANNEL.fullmatch(cell):
        return int(number[1])
    if cell in _SIDES or cell in _ALL_CHANNELS:
        return _SIDES.get(cell)
    raise InputError(
        f"{table.where(row)}: {quote(row.cell(column))} is no channel. Write its number from 1, or rename the "
        "column if it does not mean the channels of the audio."
    )


def event_records(annotation: Annotation) -> list[dict[str, object]]:
    """List the spans in order of time, as rows for CSV or JSON."""
    return [
        {
            "onset": exact(span.onset_s),
            "offset": exact(span.offset_s),
            "label": span.label,
            "score": None if span.score is None else round(float(span.score), 8),
            **({"channel": channel} if annotation.has_channels else {}),
        }
        for span, channel in annotation.in_order()
    ]


def write(path: Path, annotation: Annotation) -> None:
    columns = ["onset", "offset", "label", "score"]
    if annotation.has_channels:
        columns.append("channel")
    write_csv(path, event_records(annotation), columns)
