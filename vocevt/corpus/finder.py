"""Which audio file a table's cell names."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vocevt.corpus.tree import index_names, read_tree, recording_name
from vocevt.errors import InputError
from vocevt.text.strings import list_some, normalise, quote


@dataclass
class AudioFinder:
    folder: Path
    searched: bool = False

    @cached_property
    def _audio(self) -> dict[str, list[Path]]:
        self.searched = True
        return read_tree(self.folder).audio

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        return index_names(self._audio, _endings)

    @cached_property
    def _by_fold(self) -> dict[str, list[str]]:
        return index_names(self._audio, lambda parts: [parts])

    def find(self, file: str) -> tuple[str, Path | None]:
        """The recording's name and audio. The extension may be left off, and so may folders."""
        name, path = recording_name(file), self.folder / file.replace("\\", "/")
        if not file.startswith(("/", "..")) and name in self._audio:
            paths = self._audio[name]
            return name, next((own for own in paths if own.suffix.lower() == path.suffix.lower()), paths[0])
        if os.path.isfile(path):  # noqa: PTH113 (unlike Path.is_file, it takes a name that is too long)
            within = path.absolute().as_posix().removeprefix(f"{self.folder.absolute().as_posix()}/")
            return recording_name(within).lstrip("/"), path
        # One path must end with the other: anna/1 is not bob/1.
        endings = ["/".join(parts) for parts in _endings(normalise(name).split("/"))]
        nearest = self._by_ending.get(endings[0]) or next(filter(None, map(self._by_fold.get, endings)), [])
        if len(nearest) > 1:
            raise InputError(f"{quote(file)} may be any of {list_some(nearest)}. Write it with its folder.")
        return (nearest[0], self._audio[nearest[0]][0]) if nearest else (name, None)

    def unlisted(self, names: set[str]) -> list[tuple[str, Path | None]]:
        """Nothing, if the table gave only paths that lead elsewhere."""
        audio = self._audio if self.searched else {}
        return [(name, paths[0]) for name, paths in audio.items() if name not in names]


def _endings(parts: list[str]) -> list[list[str]]:
    return [parts[first:] for first in range(len(parts))]
