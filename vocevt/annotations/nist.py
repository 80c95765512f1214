"""What NIST's RTTM and CTM share: lines of fields between spaces, each with a file, a channel and two times."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from vocevt.annotations.table import EventRow, EventTable, group_into_tiers
from vocevt.annotations.tiers import TIER, Annotation, Span, Tier, exact
from vocevt.errors import InputError
from vocevt.text.files import read_text
from vocevt.text.rows import TextRow, TextTable, is_time
from vocevt.text.strings import list_some, normalise, quote

NOT_GIVEN = "<NA>"
ParseLine = Callable[[TextTable, TextRow], EventRow]

_LIMIT_PROBLEMS = 20
_COMMENT = re.compile(r"\s*(;;|#+(\s|$)|```)")
_ESCAPE = re.compile("%(20|09|0A|25)")
_ESCAPED = re.compile("[ \t\n]|%(?=20|09|0A|25)")
_CHANNEL = re.compile("[0-9]{1,4}|[A-Z]")


def read_lines(path: Path, onset: int, parse_line: ParseLine) -> EventTable:
    """Parse each line that is no comment. The field `onset` has the channel before it and the duration after."""
    lines = list(_split_lines(path))
    # Only the times say what a comma means: a word may look like a number too.
    table = TextTable(path, " ", [TextRow(line.line, line.cells[onset : onset + 2]) for line in lines])
    rows, problems = [], []
    for line in lines:
        try:
            rows.append(parse_line(table, line))
        except InputError as error:
            problems += error.problems
        if len(problems) == _LIMIT_PROBLEMS:
            problems.append(f"{path}: the lines after line {line.line} were not checked.")
            break
    if problems:
        raise InputError(problems)
    if not any(line.cells[onset - 1].isalpha() and line.cells[onset - 1] != "NA" for line in lines):
        rows = _count_from_one(rows)
    return EventTable(path, frozenset({"file", "onset", "duration", "label", "channel"}), rows)


def _split_lines(path: Path) -> Iterator[TextRow]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip() and not _COMMENT.match(line):
            if "\t\t" in line.strip() and " " not in line:  # the later fields would move up
                raise InputError(
                    f"{path}, line {number}: a field between two tabs is empty. Fill it in, or remove a tab."
                )
            yield TextRow(number, line.split())


def is_not_given(field: str) -> bool:
    return field.upper() in ("", NOT_GIVEN, "NA")


def is_confidence(field: str) -> bool:
    return is_not_given(field) or is_time(field)


def parse_channel(table: TextTable, row: TextRow, column: int) -> int | None:
    """Read a number as it is, and a letter as a number from 1."""
    cell = row.cell(column).upper()
    if is_not_given(cell):
        return None
    if not _CHANNEL.fullmatch(cell):
        raise InputError(
            f"{table.where(row)}: field {column + 1} holds {quote(row.cell(column))}, where a channel should "
            "be. Write 1, 2 or A, B, and no spaces in the file's name."
        )
    return int(cell) if cell.isdigit() else ord(cell) - ord("A") + 1


def parse_span(table: TextTable, row: TextRow, column: int, label: str) -> Span:
    """Read the onset in `column` and the duration after it. A star marks a time that is only a guess."""
    onset, duration = row.cells[column : column + 2]
    is_aligned = "*" not in onset + duration
    if not is_aligned:
        row = row._replace(cells=[cell.rstrip("*") for cell in row.cells])
    onset_s = table.seconds(row, column)
    duration_s = 0.0 if duration == NOT_GIVEN else table.seconds(row, column + 1)
    if duration_s < 0:
        raise InputError(f"{table.where(row)}: the duration {duration} is negative. Correct it.")
    return Span(onset_s, exact(onset_s + duration_s), label, None, f"line {row.line}", is_aligned)


def _count_from_one(rows: Sequence[EventRow]) -> list[EventRow]:
    """Count the channels from 1. Where all lines have 0, or all have 1, that only fills the field."""
    channels = {row.channel for row in rows} - {None}
    if channels in ({0}, {1}):
        return [row._replace(channel=None) for row in rows]
    if 0 in channels:
        return [row if row.channel is None else row._replace(channel=row.channel + 1) for row in rows]
    return list(rows)


def rows_about(table: EventTable, audio: Path | None) -> list[EventRow]:
    """Take all rows if they are about one file, and else those that have the audio's name."""
    files = list(dict.fromkeys(row.file for row in table.rows))
    if len(files) <= 1:
        return table.rows
    names = {normalise(audio.stem), normalise(audio.name)} if audio else set()
    fitting = [file for file in files if normalise(PurePosixPath(file).name) in names]
    if len(fitting) != 1:
        raise InputError(
            f"{table.path} has lines of several files ({list_some(map(quote, files))})"
            f"{f', and not just one of them is {audio.name}' if audio else ''}. "
            "Read it with corpus.format: table."
        )
    return [row for row in table.rows if row.file == fitting[0]]


def for_one_recording(table: EventTable, audio: Path | None) -> Annotation:
    return Annotation(group_into_tiers(rows_about(table, audio)) or [Tier(TIER, [])], audio=audio)


def escape(text: str) -> str:
    """Make a field of the text: a space becomes %20, as in a URL."""
    return _ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", text)


def unescape(field: str) -> str:
    """Undo `escape`. A field that is not given is empty."""
    if "%" not in field:
        return "" if field.upper() == NOT_GIVEN else field
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), field)
