"""The audio and annotation files under a folder, and which belongs to which."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations import READERS, rttm
from vocevt.annotations.columns import find_layout
from vocevt.corpus.usual_labels import usual_class
from vocevt.errors import InputError
from vocevt.text.rows import read_text_table
from vocevt.text.strings import list_some, normalise, quote

_LOSSLESS = (".wav", ".flac", ".sph", ".aiff", ".aif")
_TWO_TIMES = re.compile(rb'\d[a-z]{0,7}[\t ,;|"]+[-.]?\d')
_TIME_HEADING = re.compile(rb"min|onset|start|begin|from|duration", re.IGNORECASE)
_HEAD_BYTES = 1 << 14


class FilePair(NamedTuple):
    name: str
    audio: Path | None
    annotation: Path
    alternatives: tuple[Path, ...] = ()
    """Further annotation files of the recording, the best to read first."""


@dataclass
class CorpusFiles:
    """Files by their recording's name. Of several with one name, the best to read comes first."""

    audio: dict[str, list[Path]] = field(default_factory=dict)
    annotations: dict[str, list[Path]] = field(default_factory=dict)
    others: list[Path] = field(default_factory=list)
    """The files that are neither."""
    problems: list[str] = field(default_factory=list)
    """The folders within it that cannot be read."""


def recording_name(relative_path: str) -> str:
    """The path with forward slashes and composed accents, and without the extension of an audio file."""
    from vocevt.audio import SUFFIXES

    name = unicodedata.normalize("NFC", relative_path).replace("\\", "/").removeprefix("./")
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and (dot + suffix).lower() in SUFFIXES else name


def scan_folder(folder: Path) -> CorpusFiles:
    """Find the audio and annotation files at any depth."""
    from vocevt.audio import SUFFIXES

    files = CorpusFiles()
    for path, relative in _walk(folder, "", {os.path.realpath(folder)}, files.problems):
        suffix = path.suffix
        if suffix.lower() in SUFFIXES:
            files.audio.setdefault(recording_name(relative), []).append(path)
        elif suffix.lower() in READERS:
            files.annotations.setdefault(recording_name(relative.removesuffix(suffix)), []).append(path)
        else:
            files.others.append(path)
    for paths in files.audio.values():
        paths.sort(key=lambda path: path.suffix.lower() not in _LOSSLESS)
    for paths in files.annotations.values():
        paths.sort(key=lambda path: list(READERS).index(path.suffix.lower()))
    return files


def list_folder(folder: Path) -> list[Path]:
    """List a folder in order of name, without hidden files and what macOS adds."""
    return [folder / entry.name for entry in _visible_entries(folder)]


def _visible_entries(folder: Path, *, is_top: bool = True) -> list[os.DirEntry[str]]:
    try:
        entries = sorted(os.scandir(folder), key=attrgetter("name"))
    except OSError as error:
        advice = "Check corpus.path." if is_top else "Check its permissions."
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}. {advice}") from None
    return [entry for entry in entries if not entry.name.startswith(".") and entry.name != "__MACOSX"]


def _walk(folder: Path, prefix: str, seen: set[str], problems: list[str]) -> Iterator[tuple[Path, str]]:
    """Yield each file at any depth, with its path from the top. Links are followed, but into no folder twice."""
    for entry in _visible_entries(folder, is_top=not prefix):
        path = folder / entry.name
        if not (os.path.isdir(path) if entry.is_symlink() else entry.is_dir()):  # noqa: PTH112 (it never raises)
            yield path, prefix + entry.name
        elif (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            try:
                yield from _walk(path, f"{prefix}{entry.name}/", seen, problems)
            except InputError as error:
                problems += error.problems


def _index_names(
    names: Iterable[str], keys_of: Callable[[list[str]], Iterable[list[str]]]
) -> dict[str, list[str]]:
    """Index the names by each key that `keys_of` makes from their normalised parts."""
    index: dict[str, list[str]] = {}
    for name in names:
        for key in dict.fromkeys(map("/".join, keys_of(normalise(name).split("/")))):
            index.setdefault(key, []).append(name)
    return index


def pair_files(files: CorpusFiles) -> list[FilePair]:
    """Pair each annotation file with its audio.

    Audio is looked for beside the annotation. Only where that folder holds no audio, as with `wav/` beside
    `textgrids/`, is it looked for in others, and then just one of each must fit.
    """
    with_events = {name: list(filter(may_hold_events, paths)) for name, paths in files.annotations.items()}
    annotations = {name: paths for name, paths in with_events.items() if paths}
    found = {name: name for name in annotations if name in files.audio}
    audio = _index_names(files.audio, _path_variants)
    with_audio, taken = {name.rpartition("/")[0] for name in files.audio}, set(found)
    for key, (name, *rivals) in _index_names(annotations, _path_variants).items():
        fits = audio.get(key, [])
        if rivals or name in found or len(fits) != 1 or fits[0] in taken:
            continue
        if name.rpartition("/")[0] not in with_audio or normalise(name) == normalise(fits[0]):
            found[name] = fits[0]
            taken.add(fits[0])
    pairs = []
    for name, (best, *alternatives) in annotations.items():
        audio_path = files.audio[found[name]][0] if name in found else None
        pairs.append(FilePair(found.get(name, name), audio_path, best, tuple(alternatives)))
    return sorted(pairs, key=lambda pair: pair.name)


def may_hold_events(path: Path) -> bool:
    """False for a `.txt` without times, such as a README, for another program's JSON, and for speaker turns."""
    suffix = path.suffix.lower()
    if suffix == ".rttm":
        return not _holds_only_turns(path)
    if suffix not in (".txt", ".json") or not path.is_file() or not os.access(path, os.R_OK):
        return suffix != ".json"
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"")  # the digits of UTF-16 too
    if suffix == ".json":
        return b'"events"' in head and (b'"format_version"' in head or b'"onset"' in head)
    if not head.strip(b"\xef\xbb\xbf\xfe\xff \t\r\n") or _TWO_TIMES.search(head):
        return True
    try:
        return bool(_TIME_HEADING.search(head) and find_layout(read_text_table(path)))
    except InputError:
        return False


def _holds_only_turns(path: Path) -> bool:
    """Whether an RTTM file says only who speaks when. Other systems name a "speaker" for a class, like laughter."""
    try:
        rows = rttm.read_table(path).rows
    except InputError:
        return False
    named = {(row.tier, normalise(row.span.label)) for row in rows if row.span}
    return bool(named) and all(tier == rttm.TURNS and not usual_class(label) for tier, label in named)


def _path_variants(parts: list[str]) -> list[list[str]]:
    """The path itself, the path less any one folder, and the stem."""
    return [parts, *(parts[:at] + parts[at + 1 :] for at in range(len(parts) - 1)), parts[-1:]]


@dataclass
class AudioFinder:
    """Finds the audio file that a table's cell names."""

    folder: Path
    searched: bool = False

    @cached_property
    def _audio(self) -> dict[str, list[Path]]:
        self.searched = True
        return scan_folder(self.folder).audio

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        return _index_names(self._audio, _endings)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _index_names(self._audio, lambda parts: [parts])

    def find(self, file: str) -> tuple[str, Path | None]:
        """The recording's name and audio. The extension may be left off, and so may folders."""
        name = recording_name(file)
        if not file.startswith(("/", "..")) and name in self._audio:
            paths = self._audio[name]
            same_suffix = (found for found in paths if file.lower().endswith(found.suffix.lower()))
            return name, next(same_suffix, paths[0])
        path = self.folder / file.replace("\\", "/")
        if os.path.isfile(path):  # noqa: PTH113 (unlike Path.is_file, it takes a name that is too long)
            within = path.absolute().as_posix().removeprefix(f"{self.folder.absolute().as_posix()}/")
            return recording_name(within).lstrip("/"), path
        # One path must end with the other: anna/1 is not bob/1.
        endings = ["/".join(parts) for parts in _endings(normalise(name).split("/"))]
        nearest = self._by_ending.get(endings[0]) or next(filter(None, map(self._by_name.get, endings)), [])
        if len(nearest) > 1:
            raise InputError(f"{quote(file)} may be any of {list_some(nearest)}. Write it with its folder.")
        return (nearest[0], self._audio[nearest[0]][0]) if nearest else (name, None)

    def unlisted(self, names: set[str]) -> list[tuple[str, Path | None]]:
        """List the folder's audio that is not in `names`; none if the table's paths all led elsewhere."""
        audio = self._audio if self.searched else {}
        return [(name, paths[0]) for name, paths in audio.items() if name not in names]


def _endings(parts: list[str]) -> list[list[str]]:
    return [parts[first:] for first in range(len(parts))]
