"""Which recordings a call to `detect` means, and what their outputs are named."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from itertools import count, takewhile
from pathlib import Path

from vocevt import audio
from vocevt.corpus.files import scan_folder
from vocevt.errors import InputError
from vocevt.runtime.progress import log
from vocevt.store.receipts import CLIPS_ENDING
from vocevt.text.strings import normalise

POSTERIORS_ENDING = ".posteriors"


def find_audio(inputs: Iterable[Path], problems: list[str]) -> list[Path]:
    """List the given files and all audio within the given folders, each once, as absolute paths."""
    found: list[Path] = []
    for given in inputs:
        # Only the folder is resolved, so that the outputs of a link are named after the link.
        path = Path(os.path.realpath(given.parent), given.name) if ".." in given.parts else given.absolute()
        try:
            found += (
                _audio_within(path.resolve() if path.name == ".." else path, problems)
                if path.is_dir()
                else [path]
            )
        except InputError as error:
            problems += error.problems
        except OSError as error:
            problems.append(f"Cannot read {given}: {error.strerror}.")
    return list(dict.fromkeys(found))


def _audio_within(folder: Path, problems: list[str]) -> list[Path]:
    """List the audio at any depth, without the clips that an earlier call wrote there."""
    files = scan_folder(folder)
    problems += files.problems
    if note := audio.skipped_note(files.others):
        log.warning("%s", note)
    by_name = files.audio
    names = [name for name in by_name if not posixpath.dirname(name).endswith(CLIPS_ENDING)]
    if not names:
        raise InputError(f"{folder} holds no audio files. If yours have unusual extensions, name each file.")
    return [path for name in names for path in by_name[name]]


def name_outputs(paths: Sequence[Path]) -> dict[Path, str]:
    """Name each file's outputs by its stem, adding its folders and then its extension where stems clash.

    Names that differ only in case count as the same, as they do on some file systems.
    """
    names = {path: path.stem for path in paths}
    for same in _clashes(names):
        folders = {path: _folders(path) for path in same}
        n_shared = count_shared_folders(folders.values())
        names.update({path: "/".join([*folders[path][n_shared:], path.stem]) for path in same})
    for same in _clashes(names):
        names.update({path: names[path] + path.suffix for path in same})
    taken: set[str] = set()
    for path in sorted(paths, key=str):
        numbered = (f"{names[path]} ({number})" for number in count(2))
        name = names[path]
        while not taken.isdisjoint(claims := {normalise(name), normalise(name + POSTERIORS_ENDING)}):
            name = next(numbered)
        taken |= claims
        names[path] = name
    return names


def count_shared_folders(paths: Iterable[Sequence[str]]) -> int:
    """Count the parts with which all of the paths begin."""
    return len(list(takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))))


def _folders(path: Path) -> list[str]:
    """List the folders that lead to the file. On Windows, its drive or network share is the first."""
    return [*re.findall(r"\w+", path.drive), *path.parts[1:-1]]


def _clashes(names: dict[Path, str]) -> list[list[Path]]:
    groups: dict[str, list[Path]] = {}
    for path, name in names.items():
        groups.setdefault(normalise(name), []).append(path)
    return [same for same in groups.values() if len(same) > 1]
