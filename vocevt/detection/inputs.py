"""Which recordings a call to `detect` means, and what their outputs are named."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from vocevt.corpus.tree import read_tree
from vocevt.errors import InputError
from vocevt.text.strings import normalise

POSTERIORS_ENDING = ".posteriors"
CLIPS_ENDING = ".clips"


def find_audio(inputs: Iterable[Path], problems: list[str]) -> list[Path]:
    """The files, and the audio at any depth of the folders: as absolute paths, each once."""
    found: list[Path] = []
    for given in inputs:
        # A link to a file is known by its own name.
        path = given.parent.resolve() / given.name if ".." in given.parts else given.absolute()
        try:
            found += _audio_within(path.resolve() if path.name == ".." else path) if path.is_dir() else [path]
        except InputError as error:
            problems += error.problems
        except OSError as error:
            problems.append(f"Cannot read {given}: {error.strerror}.")
    return list(dict.fromkeys(found))


def _audio_within(folder: Path) -> list[Path]:
    """Without the clips that an earlier call wrote there."""
    named = read_tree(folder).audio.items()
    if own := [
        path for name, paths in named if not posixpath.dirname(name).endswith(CLIPS_ENDING) for path in paths
    ]:
        return own
    raise InputError(f"{folder} holds no audio files. Name files of other extensions one by one.")


def name_outputs(paths: Sequence[Path]) -> dict[Path, str]:
    """Each file's stem. Files that share one keep their folders, and if that is not enough their extensions.

    Names that differ only in case count as the same, as they do on some file systems.
    """
    names = {path: path.stem for path in paths}
    for same in _clashes(names):
        common = os.path.commonpath([path.parent for path in same])
        names.update({path: str(path.parent.relative_to(common) / path.stem) for path in same})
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


def _clashes(names: dict[Path, str]) -> list[list[Path]]:
    groups: dict[str, list[Path]] = {}
    for path, name in names.items():
        groups.setdefault(normalise(name), []).append(path)
    return [same for same in groups.values() if len(same) > 1]
