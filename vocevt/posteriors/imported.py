"""Another system's posteriors, from CSV files of `recording,frame,garbage,laughter,filler`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vocevt.arrays import Array, Posteriors
from vocevt.corpus.reference import Reference
from vocevt.errors import InputError
from vocevt.frames import count_frames
from vocevt.posteriors.foreign import PosteriorFile, open_posteriors, read_batches
from vocevt.text.strings import list_some, quote

_N_NAMED = 3
"""Finding a row's line takes a slow second reading, so only this many recordings' faults are named."""


@dataclass
class _Rows:
    """The rows of all files, counted through from 0."""

    files: list[tuple[int, PosteriorFile]] = field(default_factory=list)
    """Each with its first row."""
    n_rows: int = 0

    def where(self, row: int) -> str:
        first, file = next((first, file) for first, file in reversed(self.files) if first <= row)
        return file.where(row - first)


class Imported(dict[str, Posteriors]):
    """Posteriors by recording, which know the rows of each recording's first and last frame."""

    def __init__(self, posteriors: dict[str, Posteriors], rows: _Rows, ends: dict[str, list[int]]) -> None:
        super().__init__(posteriors)
        self._rows, self._ends = rows, ends

    @property
    def lengths(self) -> dict[str, int]:
        return {name: len(posteriors) for name, posteriors in self.items()}

    def refuse_unknown(self, names: Iterable[str]) -> None:
        """`names` are those of all the corpus's recordings."""
        known = set(names)
        if unknown := [name for name in self if name not in known]:
            others = f" Nor has it {list_some(unknown[1:])}." if unknown[1:] else ""
            raise InputError(
                f"{self._rows.where(self._ends[unknown[0]][0])}: the corpus has no recording "
                f"{quote(unknown[0])}.{others} Its names are like {list_some(sorted(known), 2)}."
            )

    def where_it_ends(self, name: str) -> str:
        return self._rows.where(self._ends[name][1])


def read_imported(paths: Sequence[Path], classes: Sequence[str]) -> Imported:
    """Rows may come in any order and any file. Garbage, if not given, is what the classes leave."""
    rows, codes = _Rows(), dict[str, int]()
    batches = []
    for path in paths:
        file, body = open_posteriors(path, classes)
        rows.files.append((rows.n_rows, file))
        for batch in read_batches(file, body, codes):
            batches.append(batch)
            rows.n_rows += len(batch[0])
        del body
    recordings, frames, values = (np.concatenate(column) for column in zip(*batches, strict=True))
    del batches
    starts = np.concatenate([[0], np.cumsum(np.bincount(recordings))])
    order = _order(recordings, frames, starts, list(codes), rows)
    posteriors = dict(zip(codes, np.split(values.take(order, axis=0), starts[1:-1]), strict=True))
    ends = np.column_stack([order[starts[:-1]], order[starts[1:] - 1]]).tolist()
    return Imported(posteriors, rows, dict(zip(codes, ends, strict=True)))


def _order(recordings: Array, frames: Array, starts: Array, names: list[str], rows: _Rows) -> Array:
    """The rows by recording and frame. Each has one place, so nothing is sorted; a clash shows a fault."""
    numbers = np.arange(len(frames))
    last_frames = (np.diff(starts) - 1).astype(np.int32)[recordings]
    places = starts[recordings] + np.minimum(frames, last_frames)
    order = np.empty_like(numbers)
    order[places] = numbers
    wrong = (order[places] != numbers) | (frames > last_frames)
    if wrong.any():
        faulty = np.unique(recordings[wrong])[:_N_NAMED]
        raise InputError(_gap(names[k], np.flatnonzero(recordings == k), frames, rows) for k in faulty)
    return order


def _gap(name: str, own: Array, frames: Array, rows: _Rows) -> str:
    own = own[np.argsort(frames[own], kind="stable")]
    due = int(np.argmax(frames[own] != np.arange(len(own))))
    where, frame = rows.where(int(own[due])), frames[own[due]]
    if frame < due:
        return f"{where}: frame {frame} of {name} is repeated. Give each frame once."
    return (
        f"{where}: {name} has frame {frame}, but frame {due} is missing. "
        "Give a row for every 10 ms, counted from 0."
    )


def arrange(imported: Imported, reference: Reference) -> Posteriors:
    """The posteriors of the reference's recordings, laid end to end."""
    due = {recording.name: count_frames(recording.n_samples) for recording in reference.recordings}
    problems = []
    if absent := [name for name, n_frames in due.items() if n_frames and name not in imported]:
        problems.append(f"The imported posteriors have no rows for {list_some(absent)}.")
    uneven = [name for name, n_frames in due.items() if name in imported and len(imported[name]) != n_frames]
    if uneven:
        name, others = uneven[0], f" The same goes for {list_some(uneven[1:])}." if uneven[1:] else ""
        fault = "Frames are missing" if len(imported[name]) < due[name] else "There are too many frames"
        problems.append(
            f"{imported.where_it_ends(name)}: {name} ends with frame {len(imported[name]) - 1}, but its "
            f"audio with frame {due[name] - 1}. {fault}: give a row for every 10 ms.{others}"
        )
    if problems:
        raise InputError(problems)
    nothing = np.empty((0, 1 + len(reference.classes)), np.float32)
    return np.concatenate([nothing, *(imported.get(name, nothing) for name in due)])
