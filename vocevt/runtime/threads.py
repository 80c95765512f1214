"""A pool whose owner works while it waits, so that `n` jobs are `n` threads in all."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextvars import Context, ContextVar
from functools import partial
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_END = object()


class Call(Future[Result]):
    """A function that waits for a thread, and then its result."""

    def __init__(self, function: Callable[[], Result]) -> None:
        super().__init__()
        self._function: Callable[[], Result] | None = function
        self.is_abandoned = False

    def make(self) -> None:
        function, self._function = self._function, None  # it may hold large arrays
        if not (self.set_running_or_notify_cancel() and function):
            return
        _running.set(self)
        try:
            result = function()
        except BaseException as error:
            self.set_exception(error)
            if not isinstance(error, Exception) and threading.current_thread() is threading.main_thread():
                raise  # a signal does not wait its turn
        else:
            self.set_result(result)


_running: ContextVar[Call[Any] | None] = ContextVar("running", default=None)


def until_abandoned(items: Iterable[Task]) -> Iterator[Task]:
    """The items. Within a call whose result is no longer wanted, the next one raises."""
    for item in items:
        if (call := _running.get()) and call.is_abandoned:
            raise CancelledError
        yield item


class Pool:
    """Helpers start as calls arrive. Every call is made in an empty context, whichever thread takes it."""

    def __init__(self, n_threads: int) -> None:
        self.n_threads = n_threads
        self._waiting: deque[Call[Any]] = deque()
        self._helpers: dict[threading.Thread, Call[Any] | None] = {}
        """Each with the call that it is making."""
        lock = threading.RLock()
        self._has_work, self._has_news = threading.Condition(lock), threading.Condition(lock)
        """What helpers wait for, and what the owner does."""
        self._is_closed = False

    def submit(self, function: Callable[[], Result], *, urgent: bool = False) -> Call[Result]:
        call = Call(function)
        with self._has_work:
            self._waiting.insert(0 if urgent else len(self._waiting), call)
            if len(self._helpers) < self.n_threads - 1:
                # A daemon, so that a second interrupt ends a command at once.
                helper = threading.Thread(target=self._help, daemon=True)
                self._helpers[helper] = None
                helper.start()
            self._has_work.notify()
            self._has_news.notify_all()
        return call

    def result(self, wanted: Call[Result]) -> Result:
        """Make waiting calls until that one is done."""
        while True:
            with self._has_news:
                self._has_news.wait_for(lambda: wanted.done() or self._waiting)
                if wanted.done():
                    return wanted.result()
                call = self._waiting.popleft()
            Context().run(call.make)

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """In order, with two tasks a thread under way. Drawing tasks comes first, since it cannot be shared."""
        coming: deque[Call[Result]] = deque()

        def take() -> Result:
            self.result(coming[0])
            return coming.popleft().result()

        try:
            for task in tasks:
                coming.append(self.submit(partial(function, task)))
                while coming and (coming[0].done() or len(coming) > 2 * self.n_threads):
                    yield take()
            while coming:
                yield take()
        finally:
            self.abandon(coming)

    def ahead(self, items: Iterator[Result], n_items: int) -> Iterator[Result]:
        """The items, drawn up to `n_items` early by whichever thread is free, before any other call."""
        coming: deque[Call[Any]] = deque()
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
            self.abandon(coming)

    def abandon(self, calls: Collection[Call[Any]]) -> None:
        """Return when no helper is making any of these, so that what they use can be closed or locked again."""
        for call in calls:
            call.is_abandoned = True
            call.cancel()
        with self._has_news:
            others = self._helpers.keys() - {threading.current_thread()}
            self._has_news.wait_for(lambda: not any(self._helpers[helper] in calls for helper in others))

    def close(self) -> None:
        """A helper that is still inside PyTorch when Python ends would abort the process."""
        with self._has_work:
            self._is_closed = True
            self._has_work.notify_all()
            calls = [*self._waiting, *filter(None, self._helpers.values())]
        self.abandon(calls)
        for helper in filter(threading.Thread.is_alive, list(self._helpers)):
            helper.join()

    def _help(self) -> None:
        me = threading.current_thread()
        while True:
            with self._has_work:
                self._helpers[me] = call = None
                self._has_news.notify_all()
                self._has_work.wait_for(lambda: self._is_closed or self._waiting)
                if self._is_closed:
                    return
                self._helpers[me] = call = self._waiting.popleft()
            Context().run(call.make)
