"""A cache of what was worked out from each file, valid until the file changes."""

import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from vocevt.errors import InputError, VocevtError
from vocevt.runtime.batches import map_files, spread
from vocevt.runtime.progress import track
from vocevt.store.checksummed import ChecksumError, map_checked, writing_with_checksum
from vocevt.store.refusals import refusal

_VERSION = 2
_BATCH_BYTES = 32 << 20
_FILE_BYTES = 200_000
"""Opening a file takes about as long as reading this many bytes."""
# A file that changes twice within one tick of its file system's clock keeps its times. Both are looked at, since
# on Windows ctime is when the file was made.
_SETTLED_NS = 2 * 10**9


def cached_by_file(
    cache_file: Path, paths: Iterable[Path], examine: Callable[[Path], Any], what: str
) -> dict[Path, Any]:
    """Return, for each path, the JSON value that `examine` returns or the InputError that it raises.

    Jobs that share `cache_file` each replace it whole, so the worst that a race costs is a second reading.
    """
    known, settled_ns = _read(cache_file), time.time_ns() - _SETTLED_NS
    found: dict[Path, Any] = {}
    stamps: dict[Path, list[int]] = {}
    for path in dict.fromkeys(paths):
        stamp = _stamp(path)
        match known.get(os.fspath(path)):
            case [old_stamp, value] if old_stamp == stamp:
                found[path] = value
            case _:
                stamps[path] = stamp
    if stamps:
        batches = spread(list(stamps), lambda path: stamps[path][0] + _FILE_BYTES, _BATCH_BYTES)
        results = map_files(partial(_attempt, examine), batches)
        found.update(zip(stamps, track(results, what, len(stamps)), strict=True))
    fresh = {
        os.fspath(path): [stamp, found[path]]
        for path, stamp in stamps.items()
        if max(stamp[1:]) < settled_ns and not isinstance(found[path], InputError)
    }
    if fresh:
        with (
            suppress(VocevtError),
            writing_with_checksum(cache_file) as write,
        ):  # a read-only cache is slower, and no less right
            write(json.dumps({"format_version": _VERSION, "files": known | fresh}).encode())
    return found


def _read(cache_file: Path) -> dict[str, Any]:
    try:
        document = json.loads(bytes(map_checked(cache_file)))
    except ChecksumError:
        return {}
    return dict(document["files"]) if document["format_version"] == _VERSION else {}


def _stamp(path: Path) -> list[int]:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return [0, 0, 0]
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _attempt(examine: Callable[[Path], Any], path: Path) -> Any:
    try:
        return examine(path)
    except InputError as error:
        return error
    except OSError as error:
        return InputError(str(refusal("read", path, error)))
