"""One CSV file of another system's posteriors, read in batches through Arrow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from vocevt.arrays import Array, Posteriors
from vocevt.corpus.files import recording_name
from vocevt.errors import InputError
from vocevt.frames import GARBAGE
from vocevt.store.tables import from_text
from vocevt.text.files import read_text
from vocevt.text.rows import N_HEAD_ROWS, TextRow, parse_text_table, split_rows
from vocevt.text.strings import normalise, quote

LIMIT_BYTES = 2_000_000_000
"""About 120 hours of two classes."""

_HEAD_CHARACTERS = 100_000
_BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class PosteriorFile:
    path: Path
    separator: str
    header: TextRow
    first_line: int
    columns: list[int | None]
    """Of the recording, the frame, garbage if it is there, and each class."""

    def where(self, row: int) -> str:
        """`row` counts the rows of data, from 0."""
        rows = split_rows(read_text(self.path, LIMIT_BYTES), self.path, self.separator)
        found = next(islice((own for own in rows if own.line >= self.first_line), row, None), None)
        return f"{self.path}, line {found.line}" if found else f"{self.path}, row {row + 1}"


def open_posteriors(path: Path, classes: Sequence[str]) -> tuple[PosteriorFile, Any]:
    """The file's layout, and its rows of data as an Arrow buffer."""
    text = read_text(path, LIMIT_BYTES)
    head = text[:_HEAD_CHARACTERS].split("\n", N_HEAD_ROWS)[:N_HEAD_ROWS]
    sheet = parse_text_table("\n".join(head), path)
    wanted = ["recording", "frame", GARBAGE, *map(normalise, classes)]
    rows = [(row, [normalise(from_text(cell)) for cell in row.cells]) for row in sheet.rows]
    header, names = max(rows, key=lambda row: len(set(wanted) & set(row[1])), default=(TextRow(1, []), []))
    for name in wanted:
        if names.count(name) > 1 or (name not in names and name != GARBAGE):
            raise InputError(
                f"{sheet.where(header)} has {'two columns' if name in names else 'no column'} {quote(name)}. "
                f"The header must name recording, frame and each class: {', '.join(classes)}."
            )
    first = next((row for row in sheet.rows if row.line > header.line), None)
    if first is None:
        raise InputError(f"{path} has a header and no rows. Give a row for each frame.")
    if len(first.cells) > len(header.cells):
        raise _ragged(sheet.where(first), len(first.cells), len(header.cells))
    columns = [names.index(name) if name in names else None for name in wanted]
    n_skipped = sum(len(line) + 1 for line in head[: first.line - 1])
    return PosteriorFile(path, sheet.separator, header, first.line, columns), _to_arrow(text, n_skipped)


def _to_arrow(text: str, start: int) -> Any:
    """In Arrow's own memory: its reading thread can outlive the interpreter, and must hold nothing of it."""
    import pyarrow as pa

    sink = pa.BufferOutputStream()
    for at in range(start, len(text), _BLOCK_BYTES):
        sink.write(text[at : at + _BLOCK_BYTES].encode())
    sink.write(b"\n")
    return sink.getvalue()


def _ragged(where: str, n_cells: int, n_due: int) -> InputError:
    return InputError(f"{where} has {n_cells} cells where {n_due} are expected. Check its separators.")


def read_batches(
    file: PosteriorFile, body: Any, codes: dict[str, int]
) -> Iterator[tuple[Array, Array, Posteriors]]:
    """Each batch's recordings as `codes`, which gains the new ones, its frames and its posteriors."""
    import pyarrow.compute as pc

    n_before = 0
    for batch in _batches_of_text(file, body):
        spellings = pc.dictionary_encode(batch.column(0))
        names = [recording_name(from_text(own.strip())) for own in spellings.dictionary.to_pylist()]
        indices = spellings.indices.to_numpy()
        if "" in names:
            row = n_before + int(np.argmax(indices == names.index("")))
            raise InputError(f"{file.where(row)}: the recording's name is missing.")
        recordings = np.array([codes.setdefault(name, len(codes)) for name in names], np.int32)[indices]
        frames, *values = (_checked(file, batch, k, n_before) for k in range(1, batch.num_columns))
        if file.columns[2] is None:
            values.insert(0, np.maximum(0, 1 - sum(values)))
        yield recordings, frames.astype(np.int32), np.stack(values, axis=1, dtype=np.float32)
        n_before += batch.num_rows


def _batches_of_text(file: PosteriorFile, body: Any) -> Iterator[Any]:
    """Arrow's record batches of the wanted columns, without empty rows."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv

    names = [f"f{column}" for column in file.columns if column is not None]
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(file.separator, "").strip('"` \t'):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        for batch in csv.open_csv(
            body,
            csv.ReadOptions(use_threads=False, autogenerate_column_names=True, block_size=_BLOCK_BYTES),
            csv.ParseOptions(delimiter=file.separator, invalid_row_handler=on_ragged),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=names),
        ):
            filled = pc.not_equal(pc.ascii_trim_whitespace(batch.column(1)), "")
            if filled.false_count:
                cells = pc.binary_join_element_wise(*batch.columns, "")
                batch = batch.filter(pc.not_equal(pc.ascii_trim_whitespace(cells), ""))
            yield batch
    except pa.ArrowKeyError:
        raise InputError(f"{file.where(0)} has fewer cells than the header. Check its separators.") from None
    except pa.ArrowInvalid:
        if not ragged:
            raise InputError(f"{file.path} cannot be split into rows. Check its quotation marks.") from None
        above = f"\n{str(body, 'utf-8')}\n".partition(f"\n{ragged[0].text}\n")[0]
        line = file.first_line + above.count("\n")
        where = f"{file.path}, line {line}"
        raise _ragged(where, ragged[0].actual_columns, ragged[0].expected_columns) from None


def _checked(file: PosteriorFile, batch: Any, column: int, n_before: int) -> Array:
    """Column 1 holds frames, and the later ones posteriors."""
    numbers = _numbers(batch.column(column))
    if column == 1:
        right, due = (
            (numbers >= 0) & (numbers < 2**31) & (numbers == np.floor(numbers)),
            "a whole number from 0",
        )
    else:
        right, due = (numbers >= 0) & (numbers <= 1), "a finite number from 0 to 1"
    if not right.all():
        row = int(np.argmin(right))
        name = file.header.cell(int(batch.schema.names[column][1:]))
        found = quote(batch.column(column)[row].as_py())
        raise InputError(f"{file.where(n_before + row)}: {name} is {found}, and must be {due}.")
    return numbers


def _numbers(cells: Any) -> Array:
    """NaN where a cell is no number."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        numbers = pc.cast(cells, pa.float64())
    except pa.ArrowInvalid:
        cells = pc.replace_substring(pc.utf8_trim(cells, ' \t"\xa0'), ",", ".")
        is_number = pc.match_substring_regex(cells, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
        numbers = pc.cast(pc.if_else(is_number, cells, "nan"), pa.float64())
    return np.asarray(numbers)
