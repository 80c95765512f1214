"""Putting a recording's outputs in place, unless one would replace someone's work or another recording's result.

Outputs are first written under hidden names. They take their real names only once all of them may.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vocevt.annotations import READERS, TIERED_SUFFIXES, WRITERS, provenance
from vocevt.annotations.tiers import join_scores
from vocevt.errors import InputError
from vocevt.store.atomic import hidden_beside
from vocevt.store.keys import digest_file
from vocevt.store.receipts import (
    Receipt,
    Search,
    Source,
    has_old_receipt,
    read_receipt,
    remove_receipt,
    write_receipt,
)

_ADVICE = "Move or delete it, or choose another folder with --out."
_RELATIVE_LINK = re.compile(rb' RELATIVE_MEDIA_URL="[^"]*"')
"""In an EAF file. It depends on the folder that the file was written in."""


def has_valid_receipt(path: Path, audio: Path) -> bool:
    """Whether a receipt shows the file to be an unedited output for this recording; False if it has none.

    Raises InputError if the receipt shows otherwise.
    """
    if (receipt := read_receipt(path)) is None:
        return False
    if receipt.digest != digest_file(path):
        raise _refusal(path)
    if not receipt.source.is_same_recording(audio):
        raise InputError(
            f"{path} is the result for another recording, {receipt.source.path}, so it is not replaced by that "
            f"for {audio}. Choose another folder with --out, or give both recordings in one call."
        )
    return True


def _refusal(path: Path) -> InputError:
    return InputError(
        f"{path} was not written by vocevt, or was edited since, so it is not replaced. {_ADVICE}"
    )


@dataclass
class Drafts:
    """The outputs of one recording, before they have their names."""

    audio: Path
    _by_target: dict[Path, Path] = field(default_factory=dict)
    _searches: dict[Path, Search] = field(default_factory=dict)
    _unmarked_writers: dict[Path, Callable[[Path], None]] = field(default_factory=dict)

    def add(self, target: Path) -> Path:
        """Return where to write the draft of `target`."""
        self._by_target[target] = hidden_beside(target)
        return self._by_target[target]

    def add_events(self, target: Path, search: Search, write_unmarked: Callable[[Path], None]) -> Path:
        """Do the same for a file of events. `write_unmarked` writes it as release 0.2.0 would."""
        self._searches[target], self._unmarked_writers[target] = search, write_unmarked
        return self.add(target)

    def publish(self, outdated: Iterable[Path]) -> None:
        """Give the drafts their names, and delete those of the `outdated` outputs that have no draft."""
        source = Source.of(self.audio)
        outdated = [path for path in outdated if path not in self._by_target]
        existing = {path for path in [*self._by_target, *outdated] if path.exists()}
        for path in sorted(existing):
            self._check(path)
        digests = {target: digest_file(draft) for target, draft in self._by_target.items()}
        for target, draft in self._by_target.items():
            if target in existing:
                draft.replace(target)
            else:
                self._create(target, draft)
        # Receipts come last: a job that loses a race must not claim a file that is the same for both recordings.
        for target, digest in digests.items():
            write_receipt(target, Receipt(digest, source, self._searches.get(target)))
        for path in outdated:
            path.unlink(missing_ok=True)
            remove_receipt(path)

    def discard(self) -> None:
        for draft in self._by_target.values():
            with suppress(OSError):
                draft.unlink()

    def _create(self, target: Path, draft: Path) -> None:
        """Take a name that was free by a hard link, which only one of several jobs can make."""
        try:
            target.hardlink_to(draft)
        except OSError:  # another job was quicker, or the disk has no links, as a memory card has none
            if target.exists():
                self._check(target)
            draft.replace(target)

    def _check(self, path: Path) -> None:
        """Raise InputError unless the file can be replaced or deleted without loss."""
        if has_valid_receipt(path, self.audio) or self._says_the_same(path):
            return
        if not (
            self._is_tied_to_audio(path) and (has_old_receipt(path) or self._holds_only_detections(path))
        ):
            raise InputError(
                f"{path} was not written by vocevt, or has no receipt to show that it is an unedited result for "
                f"{self.audio.name}, so it is not replaced. {_ADVICE}"
            )

    def _says_the_same(self, path: Path) -> bool:
        """Whether the file is just what would take its place, with or without the mark."""
        if path in self._by_target and digest_file(path) == digest_file(self._by_target[path]):
            return True
        return path in self._unmarked_writers and _is_written_by(path, self._unmarked_writers[path])

    def _is_tied_to_audio(self, path: Path) -> bool:
        """Whether the file lies beside the audio as its annotation, or names it as EAF and JSON files do."""
        sidecar = self.audio.with_suffix(path.suffix)
        if sidecar.exists() and sidecar.samefile(path):
            return True
        spellings = (os.fsencode(f'{self.audio.as_posix()}"'), json.dumps(str(self.audio)).encode())
        return path.suffix in (".eaf", ".json") and any(name in path.read_bytes() for name in spellings)

    def _holds_only_detections(self, path: Path) -> bool:
        """Whether the file's events fit their mark, and writing them again loses nothing, such as a note."""
        writer = next((writer for writer in WRITERS.values() if writer.suffix == path.suffix), None)
        if writer is None or (read := READERS.get(path.suffix.lower())) is None:
            return False
        try:
            annotation = read(path, self.audio)
        except InputError:
            return False
        is_marked = provenance.is_marked(annotation, path.suffix.lower())
        as_written = join_scores(annotation) if path.suffix.lower() in TIERED_SUFFIXES else annotation
        return is_marked and _is_written_by(path, lambda copy: writer.write(copy, as_written))


def _is_written_by(path: Path, write: Callable[[Path], None]) -> bool:
    """Whether `write` makes a file with just this content."""
    copy = hidden_beside(path)
    try:
        write(copy)
        return _RELATIVE_LINK.sub(b"", copy.read_bytes()) == _RELATIVE_LINK.sub(b"", path.read_bytes())
    finally:
        copy.unlink(missing_ok=True)
