"""A pool whose owner works while it waits, so that `n` jobs are `n` threads in all."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextvars import Context
from functools import partial
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_END = object()


class Pool:
    """Helpers start as tasks arrive. Every task runs in an empty context, whichever thread takes it."""

    def __init__(self, n_threads: int) -> None:
        self.n_threads = n_threads
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._helpers: list[threading.Thread] = []
        self._changed = threading.Condition()
        self._is_closed = False

    def submit(self, call: Callable[[], Result], *, urgent: bool = False) -> Future[Result]:
        future: Future[Result] = Future()
        with self._changed:
            self._waiting.insert(0 if urgent else len(self._waiting), (future, call))
            if len(self._helpers) < self.n_threads - 1:
                # Daemons, so that an interrupted command does not wait for a long task.
                helper = threading.Thread(target=self._work, args=[lambda: self._is_closed], daemon=True)
                self._helpers.append(helper)
                helper.start()
            self._changed.notify()
        return future

    def result(self, future: Future[Result]) -> Result:
        """Take waiting tasks until that one is done."""
        future.add_done_callback(self._wake_all)
        self._work(future.done)
        return future.result()

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """In order, with two tasks a thread under way. Drawing tasks comes first, since it cannot be shared."""
        coming: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                coming.append(self.submit(partial(function, task)))
                while coming and (coming[0].done() or len(coming) > 2 * self.n_threads):
                    yield self.result(coming.popleft())
            while coming:
                yield self.result(coming.popleft())
        finally:
            for future in coming:
                future.cancel()

    def ahead(self, items: Iterator[Result], n_items: int) -> Iterator[Result]:
        """The items, drawn up to `n_items` early by whichever thread is free, before any other task."""
        coming: deque[Future[Any]] = deque()
        turn, is_over = threading.RLock(), False

        def draw_next(*_: object) -> None:
            with turn:
                if not is_over and len(coming) < n_items and (not coming or coming[-1].done()):
                    coming.append(self.submit(partial(next, items, _END), urgent=True))
                    coming[-1].add_done_callback(draw_next)

        try:
            while True:
                draw_next()
                if (item := self.result(coming[0])) is _END:
                    return
                with turn:
                    coming.popleft()
                yield item
        finally:
            with turn:
                is_over = True
            # The caller may now close what the items are read from.
            wait([future for future in coming if not future.cancel()])

    def close(self, *, join: bool) -> None:
        """Helpers end after the task that they are on."""
        self._is_closed = True
        self._wake_all()
        if join:
            for helper in self._helpers:
                helper.join()

    def _wake_all(self, *_: object) -> None:
        with self._changed:
            self._changed.notify_all()

    def _work(self, is_over: Callable[[], bool]) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or is_over())
                if is_over():
                    return
                future, call = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                _run(call, future)
            del future, call  # they may hold large arrays


def _run(call: Callable[[], Result], future: Future[Result]) -> None:
    try:
        result = Context().run(call)
    except BaseException as error:
        future.set_exception(error)
        if not isinstance(error, Exception) and threading.current_thread() is threading.main_thread():
            raise  # a signal does not wait its turn
    else:
        future.set_result(result)
