"""Child processes, for tasks whose time goes to Python itself, of which threads run only one at a time.

The children are forked, so they start in milliseconds and have the parent's modules, kernels and tasks.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from contextvars import Context, ContextVar
from logging.handlers import BufferingHandler
from typing import Any

from vocevt.errors import VocevtError
from vocevt.runtime.progress import log, say_once

THREAD_NAME = "vocevt"
"""It begins the names of our own threads, which hold no lock that a child could need."""

_UNSAFE_LIBRARIES = ("onnxruntime", "torch")
"""They keep threads or a GPU, which a child would lack. Their work is outside Python, so threads serve them well."""

_meanwhile: ContextVar[Callable[[], object]] = ContextVar("meanwhile", default=lambda: None)
_work: Callable[[int], Any]
"""In a child: it does the task with that number."""


def can_fork() -> bool:
    """Whether forking is safe: on Linux, while no other thread may hold a lock that would never be released."""
    others = (thread for thread in threading.enumerate() if thread is not threading.current_thread())
    return (
        sys.platform == "linux"
        and all(thread.name.startswith(THREAD_NAME) for thread in others)
        and not any(name in sys.modules for name in _UNSAFE_LIBRARIES)
        and not multiprocessing.current_process().daemon
        and os.access("/dev/shm", os.W_OK)  # where the pool's locks live
    )


@contextmanager
def meanwhile(call: Callable[[], object]) -> Iterator[None]:
    """If the block starts children, make this call while they work."""
    token = _meanwhile.set(call)
    try:
        yield
    finally:
        _meanwhile.reset(token)


def map_in_children(function: Callable[[Any], Any], tasks: Sequence[Any], n_processes: int) -> Iterator[Any]:
    """Yield `function(task)` for each task, in order. Only the results are pickled.

    The children are forked at once, before a progress bar that shows the results starts its thread.
    """

    def results() -> Iterator[Any]:
        executor = ProcessPoolExecutor(
            n_processes, multiprocessing.get_context("fork"), _begin, (function, tasks)
        )
        try:
            outcomes = executor.map(_do_task, range(len(tasks)))
            _meanwhile.get()()
            yield None
            for result, warnings in outcomes:
                for warning in warnings:
                    say_once(warning)
                yield result
        except BrokenExecutor:
            raise VocevtError(
                "A worker was killed, perhaps for want of memory. Run the command again, with fewer --jobs."
            ) from None
        finally:
            executor.shutdown(cancel_futures=True)

    next(started := results())
    return started


def _do_task(number: int) -> tuple[Any, list[str]]:
    """In a child, return the task's result and its warnings, which are for the parent to show."""
    warnings = BufferingHandler(sys.maxsize)
    log.handlers[:] = [warnings]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the task removes its unfinished files
    try:
        return Context().run(_work, number), [record.getMessage() for record in warnings.buffer]
    except SystemExit:
        os._exit(1)  # the pool would take it for the task's error, and go on
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _begin(function: Callable[[Any], Any], tasks: Sequence[Any]) -> None:
    global _work
    _work, log.propagate = lambda number: function(tasks[number]), False
    log.setLevel(logging.WARNING)
    gc.freeze()  # a collection would copy all the parent's pages
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
