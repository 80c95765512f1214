"""Another system's posteriors, from CSV files of `recording,frame,garbage,laughter,filler`."""

from collections.abc import Callable, Sequence, Set
from itertools import islice
from pathlib import Path

import numpy as np

from vocevt.arrays import Array, Posteriors
from vocevt.corpus.manifest import Recording
from vocevt.corpus.naming import match_names
from vocevt.corpus.reference import Reference
from vocevt.errors import InputError
from vocevt.frames import count_frames
from vocevt.posteriors.finding import DETECTED_ENDING, find_posterior_files
from vocevt.posteriors.parsing import PosteriorFile
from vocevt.text.strings import list_some, quote

_N_NAMED = 3
"""Finding a row's line takes a slow second reading, so only this many recordings' faults are named."""


class Imported(dict[str, Posteriors]):
    """Posteriors by recording, with the file and line that each frame came from."""

    def __init__(
        self, posteriors: dict[str, Posteriors], where: Callable[[str, int], str], detected: Set[str]
    ) -> None:
        """`detected` are the names in the files that `detect` wrote."""
        super().__init__(posteriors)
        self._where, self._detected = where, detected
        self._as_given = {name: name for name in posteriors}

    @property
    def lengths(self) -> dict[str, int]:
        return {name: len(posteriors) for name, posteriors in self.items()}

    def where(self, name: str, frame: int) -> str:
        return self._where(self._as_given[name], frame)

    def take_names_of(self, recordings: Sequence[Recording]) -> None:
        """Rename the posteriors as the corpus names its recordings, and refuse those of any that it lacks.

        `detect` goes through all of a folder's audio, so what it wrote for other recordings is only left out.
        """
        names = match_names(self, ((found.name, found.source, found.channel) for found in recordings))
        if unknown := [name for name in self if name not in names and name not in self._detected]:
            others = f" Nor has it {list_some(unknown[1:])}." if unknown[1:] else ""
            known = sorted(recording.name for recording in recordings)
            raise InputError(
                f"{self.where(unknown[0], 0)}: the corpus has no recording "
                f"{quote(unknown[0])}, or several that end so.{others} Its names are like {list_some(known, 2)}."
            )
        renamed = {name: self[given] for given, name in names.items()}
        self._as_given = {name: self._as_given[given] for given, name in names.items()}
        self.clear()
        self.update(renamed)


def read_imported(paths: Sequence[Path], classes: Sequence[str]) -> Imported:
    """Read rows that may come in any order and any file. Garbage, if not given, is what the classes leave."""
    codes: dict[str, int] = {}
    files = [PosteriorFile(path, classes) for path in find_posterior_files(paths)]
    batches: list[tuple[Array, Array, Posteriors]] = []
    detected: set[str] = set()
    for file in files:
        n_known = len(codes)
        batches.extend(file.read(codes))
        if file.path.name.endswith(DETECTED_ENDING):
            detected.update(islice(reversed(codes), len(codes) - n_known))
    recordings, frames, values = (np.concatenate(column) for column in zip(*batches, strict=True))
    del batches
    order = np.argsort(recordings.astype(np.int64) << 32 | frames, kind="stable")
    starts = np.cumsum([0, *np.bincount(recordings)])

    def where(name: str, frame: int) -> str:
        row = int(order[starts[codes[name]] + frame])
        for file in files:
            if row < file.n_rows:
                break
            row -= file.n_rows
        return file.where(row)

    by_name = zip(codes, np.split(frames[order], starts[1:-1]), strict=True)
    gaps = (gap for name, found in by_name if (gap := _first_gap(name, found, where)))
    if problems := list(islice(gaps, _N_NAMED)):
        raise InputError(problems)
    posteriors = np.split(values.take(order, axis=0), starts[1:-1])
    return Imported(dict(zip(codes, posteriors, strict=True)), where, detected)


def _first_gap(name: str, frames: Array, where: Callable[[str, int], str]) -> str | None:
    """Describe the first place at which a recording's sorted frames do not count up from 0."""
    due = int(np.argmax(frames != np.arange(len(frames))))
    if frames[due] == due:
        return None
    if frames[due] < due:
        return f"{where(name, due)}: frame {frames[due]} of {name} is repeated. Give each frame once."
    return (
        f"{where(name, due)}: {name} has frame {frames[due]}, but frame {due} is missing. "
        "Give a row for every 10 ms, counted from 0."
    )


def arrange(imported: Imported, reference: Reference) -> Posteriors:
    """Lay the posteriors of the reference's recordings end to end, after checking their lengths."""
    due = {recording.name: count_frames(recording.n_samples) for recording in reference.recordings}
    problems = []
    if absent := [name for name, n_frames in due.items() if n_frames and name not in imported]:
        problems.append(f"The imported posteriors have no rows for {list_some(absent)}.")
    uneven = [name for name, n_frames in due.items() if name in imported and len(imported[name]) != n_frames]
    if uneven:
        name, others = uneven[0], f" The same goes for {list_some(uneven[1:])}." if uneven[1:] else ""
        last = len(imported[name]) - 1
        fault = "Frames are missing" if last + 1 < due[name] else "There are too many frames"
        problems.append(
            f"{imported.where(name, last)}: {name} ends with frame {last}, but its "
            f"audio with frame {due[name] - 1}. {fault}: give a row for every 10 ms.{others}"
        )
    if problems:
        raise InputError(problems)
    nothing = np.empty((0, 1 + len(reference.classes)), np.float32)
    return np.concatenate([nothing, *(imported.get(name, nothing) for name in due)])
