"""Delimited text as people save it: the one place that splits rows and reads the numbers in them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Final, NamedTuple

from vocevt.errors import InputError
from vocevt.text.files import read_text
from vocevt.text.strings import normalise, quote

N_HEAD_ROWS = 50
"""The separator and the header are looked for in this many rows."""

_END = "\0"
"""Added as a last line. If it ends up within a cell, a quotation mark was not closed."""
_SEPARATOR_LINE = re.compile(r'"?sep=([,;\t|])"? *\n', re.IGNORECASE)
_TIME = re.compile(
    r"(?P<sign>[-+\u2212]?)(?:(?:(?P<hours>\d{1,4}):)?(?P<minutes>\d{1,6}):(?=[0-5]\d(?!\d)))?"
    r"(?P<number>[.,]?\d[\d.,' ]{0,400}?(?:e[-+]?\d{1,3})?) ?(?P<unit>ms|s|secs?|seconds?)?",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_DECIMAL_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


class TextRow(NamedTuple):
    line: int
    """The line on which the row begins, from 1."""
    cells: list[str]
    """Without outer spaces, and without the empty cells at the row's end. Never empty."""

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    @property
    def says_total(self) -> bool:
        return normalise(next(filter(None, self.cells))) in ("total", "totals", "sum")


@dataclass(frozen=True)
class TextTable:
    path: Path
    separator: str
    rows: list[TextRow]
    """Every row that holds something, titles and the header included."""

    def where(self, row: TextRow) -> str:
        return f"{self.path}, line {row.line}"

    def seconds(self, row: TextRow, column: int, unit_s: float = 1.0) -> float:
        """Read a time such as 12.5, 12,5, 1:02.5 or 500 ms. A bare number counts in `unit_s`."""
        cell = row.cell(column)
        unsure = _DECIMAL_OR_THOUSANDS.fullmatch(cell)
        if unsure and (unsure[1] in self._marks_in_doubt or (unit_s < 1 and not self._has_decimals)):
            raise InputError(
                f"{self.where(row)}: {quote(cell)} is ambiguous: beside the file's other numbers, its "
                f'"{unsure[1]}" may mark decimals or thousands. Write all times with one decimal mark '
                "and no thousands marks."
            )
        value = parse_time(cell, unit_s)
        if value is None:
            found = f"holds {quote(cell)}" if cell else "is empty"
            raise InputError(
                f"{self.where(row)}: column {column + 1} {found}, where a time should be. "
                "Write it in seconds, like 12.5."
            )
        return value

    @cached_property
    def _has_decimals(self) -> bool:
        """Whether some number can only be a decimal. Without one, 1.500 ms may well be 1500."""
        numbers = (cell for row in self.rows for cell in row.cells if ":" not in cell and is_time(cell))
        return any(_decimal_mark(cell) and not _DECIMAL_OR_THOUSANDS.fullmatch(cell) for cell in numbers)

    @cached_property
    def _marks_in_doubt(self) -> set[str]:
        """Find whether "." or "," may mark thousands, to judge by the file's other numbers."""
        numbers = [cell for row in self.rows for cell in row.cells if cell[:1].isdigit()]
        with_comma = [cell for cell in numbers if "," in cell and is_time(cell)]
        if not with_comma:
            return set()
        if any(_decimal_mark(c) == "," and not _DECIMAL_OR_THOUSANDS.fullmatch(c) for c in with_comma):
            return {"."}
        # 950 beside 1,200 may be whole milliseconds.
        doubtful = (_decimal_mark(c) == "." or (c.isdigit() and len(c) == 3) for c in numbers if is_time(c))
        return {","} if any(doubtful) else set()


def read_text_table(path: Path) -> TextTable:
    """Read a file of cells between commas, semicolons, tabs or spaces."""
    return parse_text_table(read_text(path), path)


def parse_text_table(text: str, path: Path, *, quotes: bool = True) -> TextTable:
    """Find the separator and split the text. Without `quotes`, quotation marks have no meaning."""
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], "\n" + text[declared.end() :]
    else:
        separator = _find_separator(text)
    return TextTable(path, separator, list(split_rows(text, path, separator, quotes)))


def parse_time(cell: str, unit_s: float = 1.0) -> float | None:
    """Convert to seconds, or to None if `cell` is not a finite time. A lone comma or point marks decimals."""
    if cell.isascii() and cell.replace(".", "", 1).isdigit() and len(cell) < 300:
        return float(cell) * unit_s
    match = _TIME.fullmatch(unicodedata.normalize("NFKC", cell))
    if match is None:
        return None
    number = match["number"]
    if (grouped := _GROUPED.fullmatch(number)) and not _DECIMAL_OR_THOUSANDS.fullmatch(number):
        number = number.replace(grouped[1], "")
    try:
        value = float(number.replace(",", "."))
    except ValueError:
        return None
    if match["unit"] or match["minutes"]:
        unit_s = 0.001 if (match["unit"] or "").lower() == "ms" else 1.0
    value = value * unit_s + 60 * int(match["minutes"] or 0) + 3600 * int(match["hours"] or 0)
    if not math.isfinite(value):
        return None
    return value if match["sign"] in ("", "+") else -value


def is_time(cell: str) -> bool:
    return parse_time(cell) is not None


def _decimal_mark(number: str) -> str:
    marks = re.findall("[.,]", number)
    return marks[-1] if marks and marks.count(marks[-1]) == 1 else ""


def _holds_times(cells: list[str]) -> bool:
    return sum(is_time(cell.strip()) for cell in cells) >= 2


def _find_separator(text: str) -> str:
    """Choose the separator that gives the most rows with two times, or else that splits the most rows."""
    lines = list(islice(filter(str.strip, text[:100_000].split("\n")), N_HEAD_ROWS))

    def merit(separator: str) -> tuple[bool, bool, int, int]:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
        n_timed = sum(map(_holds_times, rows))
        return n_timed > 0, separator != " ", n_timed, sum(len(row) > 1 for row in rows)

    return max((separator for separator in "\t;,| " if separator in text), key=merit, default=",")


def split_rows(text: str, path: Path, separator: str, quotes: bool = True) -> Iterator[TextRow]:
    """Yield the rows that are not empty."""
    lines = chain(io.StringIO(text), [_END])
    quoting: Final = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
    line = 1
    try:
        for raw in reader:
            if raw == [_END]:
                return
            if raw and raw[-1].endswith(_END):
                break
            if reader.line_num > line and _swallows_rows(raw, separator):
                break
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            # A table copied from a chat or a README may keep its code fence.
            if cells and not (len(cells) == 1 and cells[0].startswith("```")):
                yield TextRow(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a cell is longer than {csv.field_size_limit()} characters. "
            "Check for a quotation mark that is not closed."
        ) from None
    raise InputError(f"{path}, line {line}: a quotation mark is not closed. Close it or remove it.")


def _swallows_rows(cells: list[str], separator: str) -> bool:
    return any(_holds_times(line.split(separator)) for cell in cells for line in cell.split("\n")[1:])
