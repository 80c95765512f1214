"""Satisfying Make, which goes by the times of files where vocevt goes by their content."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path


def newest_input(paths: Iterable[Path]) -> int:
    """Give the latest time, in ns, at which these paths or anything within them changed. Hidden files do not count."""
    newest_ns, waiting = 0, list(map(os.fspath, paths))
    for path in waiting:
        with suppress(OSError):
            newest_ns = max(newest_ns, os.stat(path).st_mtime_ns)  # noqa: PTH116 (a Path for each file is slow)
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                    continue
                with suppress(OSError):
                    newest_ns = max(newest_ns, entry.stat().st_mtime_ns)
    return newest_ns


def refresh(files: Sequence[Path], newest_ns: int) -> None:
    """Touch the files of an up-to-date stage if its inputs are newer, since Make would run it again for ever."""
    if any(path.stat().st_mtime_ns < newest_ns for path in files):
        with suppress(PermissionError):
            for path in files:
                os.utime(path)
