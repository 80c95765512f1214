"""The files that may hold a recording's events."""

import os
from collections import ChainMap, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations import READERS, Reader, subtitles
from vocevt.annotations.table import EventRow, EventTable, read_table
from vocevt.corpus.files import may_hold_events, recording_name
from vocevt.corpus.reviews import find_reviews
from vocevt.errors import InputError
from vocevt.events.recording import Recording
from vocevt.store.receipts import Search, Source, read_receipt
from vocevt.text.strings import list_some, normalise

_SUBTITLES: dict[str, Reader] = {".srt": subtitles.read, ".vtt": subtitles.read}
EVENT_READERS = ChainMap(_SUBTITLES, READERS)
"""A corpus's readers, and then those for the subtitles that `detect` writes."""


class Listing(NamedTuple):
    by_stem: dict[str, list[Path]]
    """A folder's annotation files by their normalised stem, in the order of `EVENT_READERS`."""
    reviews: list[Path]
    """The tables that the review page saved there, the newest first."""


class EventFiles:
    """Finds files in the folder of `--events`, or beside the audio. Each folder and table is read once."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._listings: dict[Path, Listing] = {}
        self._table = cache(SharedTable)
        self._asked_for: set[str] = set()

    def _listing(self, folder: Path) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = _list_folder(folder)
        return self._listings[folder]

    def unclaimed(self) -> list[Path]:
        """List the files of events, in the folders that were searched, that have no recording's name."""
        return [
            path
            for listing in self._listings.values()
            for stem, paths in listing.by_stem.items()
            if stem not in self._asked_for
            for path in paths
            if path not in listing.reviews and _holds_events(path)
        ]

    def named_for(self, audio: Path, name: str) -> list[Path]:
        """List the recording's own files. `name` is what `detect` would call it in a call like this one."""
        self._asked_for |= {normalise(audio.name), normalise(audio.stem)}
        if self._folder is None:
            by_stem = self._listing(audio.parent).by_stem
            return by_stem.get(normalise(audio.name)) or by_stem.get(normalise(audio.stem), [])
        others: dict[Path, str] = {}
        for candidate in _names(audio, name):
            within, _, stem = candidate.rpartition("/")
            paths = self._listing(self._folder / within).by_stem.get(normalise(stem), [])
            sources = {path: receipt.source for path in paths if (receipt := read_receipt(path))}
            foreign = {
                path: source.path for path, source in sources.items() if not source.is_same_recording(audio)
            }
            others |= foreign
            if len(foreign) < len(sources) or (paths and not foreign):
                _require_unchanged(audio, {path: sources[path] for path in sources.keys() - foreign})
                return [path for path in paths if path not in foreign]
        for path, source in others.items():
            raise InputError(
                f"{path} is the result for another recording, {source}, and not for {audio}. If the times fit "
                f"this one too, name that file, or the table from its review: --events {path}"
            )
        return []

    def all_of(self, recording: Recording) -> list[Path]:
        """List the file that was read and the recording's others, such as the detections beside a review."""
        try:
            return [recording.path, *self.named_for(recording.audio, recording.name)]
        except InputError:  # they are another recording's
            return [recording.path]

    def reviews_of(self, audio: Path, name: str) -> list[tuple[Path, EventTable]]:
        """List the review tables that name the recording, the newest first, each with just its rows."""
        paths = self._listing(self._folder or audio.parent).reviews
        return [(path, rows) for path in paths if (rows := self._table(path).rows_of(audio, name))]


class SharedTable:
    """A table with a column of files."""

    def __init__(self, path: Path) -> None:
        self.table = read_table(path)
        self.table.require_labels()
        self._by_stem: defaultdict[str, dict[str, list[EventRow]]] = defaultdict(dict)
        for row in self.table.rows:
            self._by_stem[_parts(row.file)[-1]].setdefault(row.file, []).append(row)

    def rows_of(self, audio: Path, name: str) -> EventTable | None:
        """Keep the rows whose file ends like the audio's path, or the other way round. None if there are none."""
        parts = _parts(audio.as_posix())
        by_file = self._by_stem.get(parts[-1], {})
        fitting = [file for file in by_file if _end_alike(_parts(file), parts)]
        if "/" in name:  # another input has the same stem, so the stem alone does not tell which is meant
            fitting = [file for file in fitting if len(_parts(file)) > name.count("/")]
        if len(by_file) == 1 and "/" not in name and any(map(os.path.isabs, by_file)):
            fitting = [file for file in by_file if file in fitting or not Path(file).exists()]  # it was moved
        with_suffix = [file for file in fitting if file.casefold().endswith(audio.suffix.casefold())]
        if with_suffix or name.endswith(
            audio.name
        ):  # which it does if another input differs only in its suffix
            fitting = with_suffix
        if len(fitting) > 1:
            raise InputError(
                f"{self.table.path}: {audio} may be any of {list_some(fitting)}. Keep one spelling."
            )
        return self.table._replace(rows=by_file[fitting[0]]) if fitting else None


def find_search(paths: Iterable[Path]) -> Search | None:
    """Find what `detect` noted in the receipt of one of these files."""
    return next((receipt.search for receipt in map(read_receipt, paths) if receipt and receipt.search), None)


def _require_unchanged(audio: Path, sources: dict[Path, Source]) -> None:
    """Raise InputError if the audio was exported again after detection, which may have moved every event."""
    for path, source in sources.items():
        if (
            audio.stat().st_mtime > path.stat().st_mtime
            and source.fingerprint != Source.of(audio).fingerprint
        ):
            raise InputError(
                f"{audio} was changed after {path} was made from it. Run `vocevt detect` again. If the times still "
                f"fit, as after a change of tags, name that file, or the table from its review: --events {path}"
            )


def _holds_events(path: Path) -> bool:
    try:
        return may_hold_events(path) and any(
            tier.spans for tier in EVENT_READERS[path.suffix.lower()](path).tiers
        )
    except InputError:
        return False


def _parts(file: str) -> list[str]:
    return [part for part in normalise(recording_name(file)).split("/") if part != ".."] or [""]


def _end_alike(first: list[str], second: list[str]) -> bool:
    return all(one == other for one, other in zip(reversed(first), reversed(second), strict=False))


def _names(audio: Path, name: str) -> list[str]:
    """List the names that `detect` may have given the outputs, which depend on what else it was given."""
    n_least = name.count("/")  # with fewer folders, a name could be that of another input
    folders = audio.parts[1:-1]
    prefixes = [
        "".join(f"{part}/" for part in folders[len(folders) - n :]) for n in range(n_least, len(folders) + 1)
    ]
    return [name, *(prefix + ending for prefix in prefixes for ending in (audio.name, audio.stem))]


def _list_folder(folder: Path) -> Listing:
    listing, suffixes = Listing({}, []), list(EVENT_READERS)
    names: list[str] = []
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            names = os.listdir(folder)  # noqa: PTH208 (a Path for each of many thousand files is slow)
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from None
    files = [
        (stem, f".{suffix.lower()}", name) for name in names for stem, _, suffix in [name.rpartition(".")]
    ]
    readable = [file for file in files if file[1] in suffixes and not file[2].startswith(".")]
    for stem, suffix, name in sorted(readable, key=lambda file: (suffixes.index(file[1]), file[2])):
        if suffix in _SUBTITLES and not read_receipt(folder / name):
            continue  # a video's own subtitles, most likely
        listing.by_stem.setdefault(normalise(stem), []).append(folder / name)
    listing.reviews.extend(find_reviews(path for paths in listing.by_stem.values() for path in paths))
    return listing
