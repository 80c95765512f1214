"""One CSV file of another system's posteriors, read in batches through Arrow."""

from collections.abc import Iterator, Sequence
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


class PosteriorFile:
    """Reads one file, and finds the line of any of its rows for a message."""

    def __init__(self, path: Path, classes: Sequence[str]) -> None:
        self.path, self._classes = path, classes
        self.n_rows = 0

    def where(self, row: int) -> str:
        """Name the file and line of a row of data, counted from 0."""
        rows = split_rows(read_text(self.path, LIMIT_BYTES), self.path, self._separator)
        found = next(islice((found for found in rows if found.line >= self._first_line), row, None), None)
        return f"{self.path}, line {found.line}" if found else f"{self.path}, row {row + 1}"

    def read(self, codes: dict[str, int]) -> Iterator[tuple[Array, Array, Posteriors]]:
        """Yield each batch's recordings (as `codes`, which gains the new ones), frames and posteriors."""
        for batch in self._batches(self._open()):
            spellings = batch.column(0).dictionary_encode()
            names = [recording_name(from_text(name.strip())) for name in spellings.dictionary.to_pylist()]
            indices = spellings.indices.to_numpy()
            if "" in names:
                row = self.n_rows + int(np.argmax(indices == names.index("")))
                raise InputError(f"{self.where(row)}: the recording's name is missing.")
            recordings = np.array([codes.setdefault(name, len(codes)) for name in names], np.int32)[indices]
            frames, *values = (self._checked(batch, column) for column in range(1, batch.num_columns))
            if len(values) == len(self._classes):
                values.insert(0, np.maximum(0, 1 - sum(values)))
            yield recordings, frames.astype(np.int32), np.stack(values, axis=1, dtype=np.float32)
            self.n_rows += batch.num_rows

    def _open(self) -> Any:
        """Find the separator and the columns, and return the rows of data as an Arrow buffer."""
        import pyarrow as pa

        text = read_text(self.path, LIMIT_BYTES)
        head = text[:_HEAD_CHARACTERS].split("\n", N_HEAD_ROWS)[:N_HEAD_ROWS]
        table = parse_text_table("\n".join(head), self.path)
        wanted = ["recording", "frame", GARBAGE, *map(normalise, self._classes)]
        rows = [(row, [normalise(from_text(cell)) for cell in row.cells]) for row in table.rows]
        header, names = max(
            rows, key=lambda row: len(set(wanted) & set(row[1])), default=(TextRow(1, []), [])
        )
        for name in wanted:
            if names.count(name) > 1 or (name not in names and name != GARBAGE):
                raise InputError(
                    f"{table.where(header)} has {'two columns' if name in names else 'no column'} {quote(name)}. "
                    f"The header must name recording, frame and each class: {', '.join(self._classes)}."
                )
        first = next((row for row in table.rows if row.line > header.line), None)
        if first is None:
            raise InputError(f"{self.path} has a header and no rows. Give a row for each frame.")
        if len(first.cells) > len(header.cells):
            raise _ragged(table.where(first), len(first.cells), len(header.cells))
        self._separator, self._first_line = table.separator, first.line
        # The header's spelling of each wanted column, by the name that Arrow gives it.
        self._columns = {f"f{at}": header.cells[at] for at in (names.index(n) for n in wanted if n in names)}
        # Arrow's reading thread can outlive the interpreter, so it must hold no memory of Python's.
        body = pa.BufferOutputStream()
        for at in range(sum(len(line) + 1 for line in head[: first.line - 1]), len(text), _BLOCK_BYTES):
            body.write(text[at : at + _BLOCK_BYTES].encode())
        body.write(b"\n")
        return body.getvalue()

    def _batches(self, body: Any) -> Iterator[Any]:
        """Yield Arrow's batches of the wanted columns as text, without empty rows."""
        import pyarrow as pa
        import pyarrow.compute as pc
        from pyarrow import csv

        names, ragged = list(self._columns), []

        def on_ragged(row: Any) -> str:
            if not row.text.replace(self._separator, "").strip('"` \t'):
                return "skip"
            ragged.append(row)
            return "error"

        try:
            for batch in csv.open_csv(
                body,
                csv.ReadOptions(use_threads=False, autogenerate_column_names=True, block_size=_BLOCK_BYTES),
                csv.ParseOptions(delimiter=self._separator, invalid_row_handler=on_ragged),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=names),
            ):
                if pc.equal(pc.ascii_trim_whitespace(batch.column(1)), "").true_count:
                    cells = pc.binary_join_element_wise(*batch.columns, "")
                    batch = batch.filter(pc.not_equal(pc.ascii_trim_whitespace(cells), ""))
                yield batch
        except pa.ArrowKeyError:
            raise InputError(
                f"{self.where(0)} has fewer cells than the header. Check its separators."
            ) from None
        except pa.ArrowInvalid:
            if not ragged:
                raise InputError(
                    f"{self.path} cannot be split into rows. Check its quotation marks."
                ) from None
            above = f"\n{str(body, 'utf-8')}\n".partition(f"\n{ragged[0].text}\n")[0]
            line = self._first_line + above.count("\n")
            raise _ragged(
                f"{self.path}, line {line}", ragged[0].actual_columns, ragged[0].expected_columns
            ) from None

    def _checked(self, batch: Any, column: int) -> Array:
        """Parse a column and check its range. Column 1 holds frames, and the later ones posteriors."""
        numbers = _numbers(batch.column(column))
        if column == 1:
            right = (numbers >= 0) & (numbers < 2**31) & (numbers == np.floor(numbers))
        else:
            right = (numbers >= 0) & (numbers <= 1)
        if not right.all():
            row, name = int(np.argmin(right)), self._columns[batch.schema.names[column]]
            found = quote(batch.column(column)[row].as_py())
            due = "a whole number from 0" if column == 1 else "a finite number from 0 to 1"
            raise InputError(f"{self.where(self.n_rows + row)}: {name} is {found}, and must be {due}.")
        return numbers


def _ragged(where: str, n_cells: int, n_due: int) -> InputError:
    return InputError(f"{where} has {n_cells} cells where {n_due} are expected. Check its separators.")


def _numbers(cells: Any) -> Array:
    """Parse cells as numbers, with NaN for those that are none."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        numbers = pc.cast(cells, pa.float64())
    except pa.ArrowInvalid:
        cells = pc.replace_substring(pc.utf8_trim(cells, ' \t"\xa0'), ",", ".")
        is_number = pc.match_substring_regex(cells, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
        numbers = pc.cast(pc.if_else(is_number, cells, "nan"), pa.float64())
    return np.asarray(numbers)
