"""Posteriors as CSV: `recording,frame,garbage,<classes>`, with the digits that give each float32 back."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vocevt.arrays import Array, Posteriors, Starts
from vocevt.frames import GARBAGE
from vocevt.runtime.parallel import parallel_map
from vocevt.store.atomic import replacing
from vocevt.store.tables import as_text, format_csv

_TASK_FRAMES = 16_000


def write_posteriors(
    path: Path,
    classes: Sequence[str],
    names: Sequence[str],
    starts: Starts,
    posteriors: Posteriors,
    first_frames: Array | int = 0,
) -> None:
    """Write recordings that lie end to end. Each one's frames are numbered from its place in `first_frames`."""
    import pyarrow
    from pyarrow import csv

    cells = [as_text(name).encode(errors="backslashreplace") for name in names]
    needs_quotes = any(len(cell.translate(None, b',"\r\n')) < len(cell) for cell in cells)
    options = csv.WriteOptions(include_header=False, quoting_style="needed" if needs_quotes else "none")
    # Arrays are made from buffers, since `pyarrow.array` would import pandas, which takes a third of a second.
    offsets = np.cumsum([0, *map(len, cells)], dtype=np.int32)
    buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(b"".join(cells))]
    text = pyarrow.Array.from_buffers(pyarrow.string(), len(cells), buffers)

    origins = starts[:-1] - first_frames

    def as_column(numbers: Array) -> object:
        kind = pyarrow.from_numpy_dtype(numbers.dtype)
        return pyarrow.Array.from_buffers(kind, len(numbers), [None, pyarrow.py_buffer(numbers)])

    def format_rows(first: int) -> memoryview:
        frames = np.arange(first, min(first + _TASK_FRAMES, len(posteriors)))
        owners = np.searchsorted(starts, frames, "right") - 1
        values = np.ascontiguousarray(posteriors[first : first + _TASK_FRAMES].T, np.float32)
        recordings = pyarrow.DictionaryArray.from_arrays(as_column(owners), text)
        columns = [recordings, as_column(frames - origins[owners]), *map(as_column, values)]
        sink = pyarrow.BufferOutputStream()
        csv.write_csv(pyarrow.RecordBatch.from_arrays(columns, [""] * len(columns)), sink, options)
        return memoryview(sink.getvalue())

    with replacing(path) as partial, partial.open("wb") as file:
        file.write(format_csv([], ["recording", "frame", GARBAGE, *classes]).encode())
        file.writelines(parallel_map(format_rows, range(0, len(posteriors), _TASK_FRAMES), local=True))


def read_posteriors(path: Path, n_frames: int, n_classes: int) -> Posteriors:
    """Read the values in a file that `write_posteriors` wrote. `n_classes` includes garbage."""
    from pyarrow import csv

    names = [str(column) for column in range(n_classes)]
    reading = csv.ReadOptions(use_threads=False, skip_rows=1, column_names=["recording", "frame", *names])
    types = dict.fromkeys(names, "float32")
    converting = csv.ConvertOptions(column_types=types, include_columns=names, null_values=[])
    parsing = csv.ParseOptions(newlines_in_values=True)
    posteriors, first = np.empty((n_frames, n_classes), np.float32), 0
    with csv.open_csv(path, reading, parsing, converting) as batches:
        for batch in batches:
            for at, column in enumerate(batch.columns):
                posteriors[first : first + len(batch), at] = np.from_dlpack(column)
            first += len(batch)
    return posteriors
