"""Progress on stderr: a bar on a terminal, plain log lines anywhere else."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("vocevt")
_BAR_EVERY_S = 0.1
_LINE_EVERY_S = 15.0
_showing = threading.Lock()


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

    # Redrawing by itself would take a thread.
    with Progress(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(escape(what), total=total)
        yield from _reporting(
            items, lambda n_done: bar.update(task, completed=n_done, refresh=True), _BAR_EVERY_S
        )


def _lines(items: Iterable[Item], what: str, total: int | None) -> Iterator[Item]:
    of_total = f" of {total}" if total else ""
    return _reporting(items, lambda n_done: log.info("%s: %d%s", what, n_done, of_total), _LINE_EVERY_S)


def _reporting(items: Iterable[Item], report: Callable[[int], None], every_s: float) -> Iterator[Item]:
    last_reported = time.monotonic()
    for n_done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last_reported > every_s:
            report(n_done)
            last_reported = time.monotonic()
