"""The files that `model.posteriors` stands for."""

import glob
from collections.abc import Iterable
from pathlib import Path

from vocevt.corpus.files import scan_folder
from vocevt.errors import InputError

DETECTED_ENDING = ".posteriors.csv"
"""Of the files that `detect --posteriors` writes."""


def find_posterior_files(given: Iterable[Path]) -> list[Path]:
    """Expand each folder and pattern, and list each file once."""
    found = []
    for path in given:
        if path.is_dir():
            found += _within(path)
        elif path.exists() or not any(sign in str(path) for sign in "*?["):
            found.append(path)
        elif matches := sorted(map(Path, glob.glob(str(path), recursive=True))):  # noqa: PTH207 (it may be absolute)
            found += [file for match in matches for file in (_within(match) if match.is_dir() else [match])]
        else:
            raise InputError(f"No file matches {path}. Check model.posteriors.")
    return list(dict.fromkeys(found))


def _within(folder: Path) -> list[Path]:
    """List the posteriors that `detect` wrote at any depth, or if there are none, all tables."""
    files = scan_folder(folder)
    if files.problems:
        raise InputError(files.problems)
    tables = [
        path
        for paths in files.annotations.values()
        for path in paths
        if path.suffix.lower() in (".csv", ".tsv")
    ]
    if not tables:
        raise InputError(f"{folder} holds no CSV files. `vocevt detect --posteriors` writes some.")
    return [path for path in tables if path.name.endswith(DETECTED_ENDING)] or tables
