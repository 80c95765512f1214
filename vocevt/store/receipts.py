"""Receipts, which record what vocevt wrote into a user's folder and from which recording.

Each output has one of its own in a hidden folder beside it, so jobs that share the folder need no lock.
"""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from vocevt.store.atomic import write_bytes
from vocevt.store.keys import digest_bytes, digest_file, key_of

FORMAT_VERSION = 1
CLIPS_ENDING = ".clips"

_FOLDER = ".vocevt-written"
_N_PIECES, _PIECE_BYTES = 64, 1 << 16


class Source(NamedTuple):
    """The recording that an output was made from."""

    path: str
    fingerprint: str

    @classmethod
    def of(cls, audio: Path) -> "Source":
        """Identify a file by its size and content. Of a large one, evenly spread pieces are read."""
        n_bytes, digests = audio.stat().st_size, []
        with audio.open("rb", buffering=0) as file:
            for start in range(0, n_bytes, max(_PIECE_BYTES, n_bytes // _N_PIECES)):
                file.seek(start)
                digests.append(digest_bytes(file.read(_PIECE_BYTES)))
        return cls(os.path.realpath(audio), key_of(n_bytes, digests))

    def is_same_recording(self, audio: Path) -> bool:
        """Whether `audio` is the same file, perhaps exported again, or a copy of it."""
        return self.path == os.path.realpath(audio) or self.fingerprint == Source.of(audio).fingerprint


class Candidate(NamedTuple):
    onset_s: float
    offset_s: float
    label: str
    score: float
    channel: int | None
    """Counted from 1, if each channel was analysed separately."""


class Search(NamedTuple):
    """What `review` needs to know of a detection, and not every file of events can hold."""

    thresholds: dict[str, float]
    """By class."""
    events: list[Candidate]
    near_misses: list[Candidate]
    track: int | None
    channel: int | None
    """The one channel that was analysed, counted from 1."""


class Receipt(NamedTuple):
    digest: str
    """Of the output, as it was written."""
    source: Source
    search: Search | None = None
    """Only for a file of events."""


def write_receipt(output: Path, receipt: Receipt) -> None:
    """Write it in place, which is quicker than renaming. One that is cut short counts as missing, and loses nothing."""
    fields = {"format_version": FORMAT_VERSION, "digest": receipt.digest, "source": receipt.source._asdict()}
    if receipt.search:
        fields["search"] = receipt.search._asdict()
    path, content = _receipt_path(output), json.dumps(fields).encode()
    try:
        path.write_bytes(content)
    except FileNotFoundError:
        write_bytes(path, content)  # which makes the folder


def read_receipt(output: Path) -> Receipt | None:
    """Read the receipt for this path. None if it is missing, damaged or of another version."""
    try:
        fields = json.loads(_receipt_path(output).read_bytes())
        if fields["format_version"] == FORMAT_VERSION:
            return Receipt(fields["digest"], Source(**fields["source"]), _read_search(fields.get("search")))
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return None


def _read_search(fields: dict[str, Any] | None) -> Search | None:
    if fields is None:
        return None
    events, near_misses = (
        [Candidate(*values) for values in fields[name]] for name in ("events", "near_misses")
    )
    return Search(fields["thresholds"], events, near_misses, fields["track"], fields["channel"])


def remove_receipt(output: Path) -> None:
    _receipt_path(output).unlink(missing_ok=True)


def has_old_receipt(output: Path) -> bool:
    """Whether release 0.2.0 wrote this content. Its receipts are empty files that are named by the digest."""
    folders = [folder for parent in output.absolute().parents if os.path.isdir(folder := parent / _FOLDER)]  # noqa: PTH112
    return any((folder / digest_file(output)).exists() for folder in folders)


def _receipt_path(output: Path) -> Path:
    """A clip's receipt is kept outside its folder, which then holds nothing but sounds."""
    n_within = 2 if output.parent.name.endswith(CLIPS_ENDING) else 1
    return output.parents[n_within - 1] / f"{_FOLDER}/{key_of(output.parts[-n_within:])}.receipt"
