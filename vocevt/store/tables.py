"""Small CSV tables, in which users' text stays text when a spreadsheet opens them."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

from vocevt.store.atomic import write_text

Row: TypeAlias = Mapping[str, Any]

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def format_csv(rows: Sequence[Row], columns: Iterable[str] | None = None) -> str:
    """Columns default to the rows' keys in order of appearance. None is an empty cell."""
    names = list(columns or dict.fromkeys(name for row in rows for name in row))
    lines: list[list[Any]] = [names, *([row.get(name) for name in names] for row in rows)]
    written: list[str] = []
    # With its default line ending, csv quotes both of that ending's characters. Ours is then cut to one.
    writer = csv.writer(SimpleNamespace(write=written.append))
    writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in cells] for cells in lines)
    return "".join(f"{line[:-2]}\n" for line in written)


def write_csv(path: Path, rows: Sequence[Row], columns: Iterable[str] | None = None) -> None:
    write_text(path, format_csv(rows, columns))


def read_csv(path: Path) -> list[dict[str, str]]:
    """A table that `write_csv` wrote."""
    with path.open(newline="", encoding="utf-8", errors="surrogateescape") as file:
        names, *rows = ([from_text(cell) for cell in cells] for cells in csv.reader(file))
    return [dict(zip(names, row, strict=True)) for row in rows]
