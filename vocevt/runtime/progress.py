"""Progress on stderr: a bar on a terminal, plain log lines anywhere else."""

import logging
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("vocevt")
_LINE_EVERY_S = 15.0
_showing = threading.Lock()


@lru_cache(maxsize=1024)
def say_once(message: str) -> None:
    """Warn of something in a file only once, though it is decoded for each channel and again for clips."""
    log.warning("%s", message)


def track(items: Iterable[Item], what: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`, showing how many are done. Only the outermost of nested loops is shown."""
    if not log.isEnabledFor(logging.INFO) or not _showing.acquire(blocking=False):
        yield from items
        return
    try:
        yield from _bar(items, what, total) if sys.stderr.isatty() else _lines(items, what, total)
    finally:
        _showing.release()


def _bar(items: Iterable[Item], what: str, total: int | None) -> Iterator[Item]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total, description=escape(what))


def _lines(items: Iterable[Item], what: str, total: int | None) -> Iterator[Item]:
    last_logged = time.monotonic()
    for n_done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last_logged > _LINE_EVERY_S:
            log.info("%s: %d%s", what, n_done, f" of {total}" if total else "")
            last_logged = time.monotonic()
