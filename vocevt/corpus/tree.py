"""The audio and annotation files under a folder, and which belongs to which."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations import READERS
from vocevt.errors import InputError
from vocevt.text.strings import normalise

_LOSSLESS = (".wav", ".flac", ".sph", ".aiff", ".aif")
_TWO_TIMES = re.compile(rb'\d[a-z]{0,7}[\t ,;|"]+[-.]?\d')
_HEAD_BYTES = 1 << 14


class Pair(NamedTuple):
    name: str
    audio: Path | None
    annotation: Path


@dataclass
class Tree:
    """Files by their recording's name. Of several with one name, the best to read comes first."""

    audio: dict[str, list[Path]] = field(default_factory=dict)
    annotations: dict[str, list[Path]] = field(default_factory=dict)


def recording_name(relative_path: str) -> str:
    """The path with forward slashes and composed accents, and without the extension of an audio file."""
    from vocevt.audio import SUFFIXES

    name = unicodedata.normalize("NFC", relative_path).replace("\\", "/").removeprefix("./")
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and (dot + suffix).lower() in SUFFIXES else name


def read_tree(folder: Path) -> Tree:
    from vocevt.audio import SUFFIXES

    tree = Tree()
    for relative, path in _walk(folder, "", set()):
        stem, dot, suffix = relative.rpartition(".")
        if (suffix := dot + suffix.lower()) in SUFFIXES:
            tree.audio.setdefault(recording_name(relative), []).append(path)
        elif suffix in READERS:
            tree.annotations.setdefault(recording_name(stem), []).append(path)
    for paths in tree.audio.values():
        if len(paths) > 1:
            paths.sort(key=lambda path: path.suffix.lower() not in _LOSSLESS)
    for paths in tree.annotations.values():
        if len(paths) > 1:
            paths.sort(key=lambda path: list(READERS).index(path.suffix.lower()))
    return tree


def _walk(folder: Path, prefix: str, seen: set[Path]) -> Iterator[tuple[str, Path]]:
    """Links are followed, but into no folder twice. Hidden files and what macOS adds are skipped."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        with os.scandir(folder) as found:
            children = sorted((child.name, child.is_dir()) for child in found)
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}. Check corpus.path.") from None
    for name, is_folder in children:
        if name.startswith(".") or name == "__MACOSX":
            continue
        if is_folder:
            yield from _walk(folder / name, f"{prefix}{name}/", seen)
        else:
            yield prefix + name, folder / name


def index_names(
    names: Iterable[str], keys_of: Callable[[list[str]], Iterable[list[str]]]
) -> dict[str, list[str]]:
    """The names under each of the keys that their folded parts give."""
    index: dict[str, list[str]] = {}
    for name in names:
        for key in dict.fromkeys(map("/".join, keys_of(normalise(name).split("/")))):
            index.setdefault(key, []).append(name)
    return index


def pair_files(tree: Tree) -> list[Pair]:
    """A pair for each annotated name.

    Audio is looked for beside the annotation. Only where that folder holds no audio, as with `wav/` beside
    `textgrids/`, is it looked for in others, and then just one of each must fit.
    """
    annotations = {name: paths[0] for name, paths in tree.annotations.items() if not _is_prose(paths[0])}
    found = {name: name for name in annotations if name in tree.audio}
    if len(found) < len(annotations):
        audio, with_audio = index_names(tree.audio, _likenesses), {n.rpartition("/")[0] for n in tree.audio}
        taken = set(found)
        for key, (name, *rivals) in index_names(annotations, _likenesses).items():
            fits = audio.get(key, [])
            if rivals or name in found or len(fits) != 1 or fits[0] in taken:
                continue
            if name.rpartition("/")[0] not in with_audio or normalise(name) == normalise(fits[0]):
                found[name] = fits[0]
                taken.add(fits[0])
    pairs = (
        Pair(found[name], tree.audio[found[name]][0], path) if name in found else Pair(name, None, path)
        for name, path in annotations.items()
    )
    return sorted(pairs, key=lambda pair: pair.name)


def _is_prose(path: Path) -> bool:
    """A `.txt` without times is a transcript, as aligners take them, or a README."""
    if path.suffix.lower() != ".txt" or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"")  # the digits of UTF-16 too
    return bool(head.strip(b"\xef\xbb\xbf\xfe\xff \t\r\n")) and not _TWO_TIMES.search(head)


def _likenesses(parts: list[str]) -> list[list[str]]:
    """The path itself, the path less any one folder, and the stem."""
    return [parts, *(parts[:at] + parts[at + 1 :] for at in range(len(parts) - 1)), parts[-1:]]
