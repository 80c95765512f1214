"""Running tasks on this machine's CPUs or on a Dask cluster.

Long tasks go through joblib's threads. Short or streamed ones go to a pool of concurrent.futures, which lasts as
long as the `workers` block and takes only a few tasks ahead. Those that are mostly Python go to child processes.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import Context, ContextVar, copy_context
from functools import partial
from importlib import import_module
from itertools import count, islice, takewhile
from typing import Any, NamedTuple, TypeVar

from vocevt.errors import ConfigError
from vocevt.runtime.cluster import Cluster, connect
from vocevt.runtime.garbage import collecting_rarely
from vocevt.runtime.processes import THREAD_NAME, can_fork, map_in_children
from vocevt.runtime.progress import track

Task = TypeVar("Task")
Result = TypeVar("Result")


class _Pool(NamedTuple):
    n_threads: int
    executor: Executor


class _Failure(NamedTuple):
    error: Exception


# A task runs in an empty context, so one that has tasks of its own does them itself, unless it was given threads.
_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)
_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)
"""Within a task: set once its result is no longer wanted."""
_host: ContextVar[Executor | None] = ContextVar("host", default=None)
"""Within a task of the pool: that pool, whose idle threads may help it."""


def allowed_cpus() -> int:
    """Count the CPUs that this process may use, by its affinity, its cgroup's quota and its SLURM allocation."""
    import joblib

    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    n_cpus: int = joblib.cpu_count()
    return min(n_cpus, int(granted)) if granted.isdigit() and int(granted) else n_cpus


def n_jobs() -> int:
    """How many threads the calling code may keep busy."""
    pool = _pool.get()
    return pool.n_threads if pool else 1


def n_workers() -> int:
    """How many of `parallel_map`'s tasks can run at once, here or on the cluster."""
    cluster = _cluster.get()
    return cluster.count_threads() if cluster else n_jobs()


def on_cluster() -> bool:
    return _cluster.get() is not None


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Within this block, vocevt uses `jobs` threads, or the Dask cluster at `scheduler`.

    What is not given is as in the enclosing block; without one, it is all allowed CPUs and no cluster.
    """
    if jobs is not None and jobs < 1:
        raise ConfigError(f"jobs is {jobs}. Give 1 or more, or None for all allowed CPUs.")
    with ExitStack() as stack:
        stack.enter_context(collecting_rarely())
        stack.enter_context(_blas_on_one_thread())
        if jobs or not _pool.get():
            n_cpus = 1 if jobs == 1 else allowed_cpus()
            stack.enter_context(_new_pool(min(jobs or n_cpus, n_cpus)))
        if scheduler:
            stack.callback(_cluster.reset, _cluster.set(stack.enter_context(connect(scheduler))))
        yield


@contextmanager
def _new_pool(n_threads: int) -> Iterator[None]:
    with ThreadPoolExecutor(n_threads, THREAD_NAME) as executor:
        token = _pool.set(_Pool(n_threads, executor))
        try:
            yield
        finally:
            _pool.reset(token)


def _blas_on_one_thread() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, so that sums do not depend on the number of jobs."""
    from threadpoolctl import threadpool_limits

    # Only a loaded library can be limited, and scipy brings a BLAS of its own. The command line limits both
    # through the environment, which spares it this import.
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        import_module("scipy.linalg")
    limits: AbstractContextManager[object] = threadpool_limits(1)
    return limits


def parallel_map(
    function: Callable[[Task], Result], tasks: Iterable[Task], what: str | None = None, *, local: bool = False
) -> Iterator[Result]:
    """Yield `function(task)` for each task, in order. `what` names the progress bar.

    On a cluster the function and the tasks are pickled, so they carry absolute paths and not features.
    Where there are several threads for each task, a task may use them for tasks of its own.
    With `local`, tasks stay on this machine's threads and may share its memory. They may be as short as a
    millisecond, and only two for each thread are started ahead of the results that were taken.
    """
    n_tasks = len(tasks) if isinstance(tasks, Sized) else None
    pool, cluster = _pool.get(), _cluster.get()
    if cluster and not local:
        results = _map_in_executor(cluster.executor, function, tasks, 4 * n_workers())
    elif not pool or pool.n_threads == 1 or n_tasks in (0, 1):
        results = map(function, _until_stopped(tasks))
    elif local or n_tasks is None:
        results = _until_stopped(_map_in_pool(pool, function, tasks))
    elif (n_each := pool.n_threads // n_tasks) > 1:
        results = _map_in_joblib(n_tasks, partial(_with_threads, n_each, function), tasks)
    else:
        results = _map_in_joblib(pool.n_threads, function, tasks)
    return track(results, what, n_tasks) if what else results


def map_in_processes(function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """Start a child process for each job, and yield their results in order. Where that is unsafe, use threads."""
    n_processes = min(n_jobs(), len(tasks))
    if n_processes < 2 or not can_fork():
        return parallel_map(function, tasks)
    return map_in_children(function, tasks, n_processes)


def gather(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`parallel_map` with `local`, as a list. Within such a task, it shares its own tasks with idle threads."""
    if _pool.get() or not (host := _host.get()):
        return list(parallel_map(function, tasks, local=True))
    offers = [host.submit(copy_context().run, function, task) for task in tasks]
    try:
        # Helpers begin at the front. Never waiting for a task that has no thread keeps the pool from blocking.
        from_the_back = _until_stopped(reversed(range(len(tasks))))
        own = {at: function(tasks[at]) for at in from_the_back if offers[at].cancel()}
    finally:
        wait([offer for offer in offers if not offer.cancel()])
    return [own[at] if at in own else offer.result() for at, offer in enumerate(offers)]


@contextmanager
def in_background(call: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Make a short call on a thread of the pool while the block runs, and end when both have.

    With one job, or on a cluster, whose workers may need what the call writes, it is made first.
    """
    pool, made = _pool.get(), Future[Result]()
    if pool and pool.n_threads > 1 and not on_cluster():
        made = pool.executor.submit(Context().run, call)
    else:
        made.set_result(call())
    try:
        yield made
    finally:
        made.result()


def read_ahead(items: Iterator[Result], n_items: int) -> Iterator[Result]:
    """Yield the items, while a thread that is free draws the next `n_items`."""
    if not (pool := _pool.get()) or pool.n_threads == 1:
        yield from items
        return
    batch = list(islice(items, n_items))
    while batch:
        coming = pool.executor.submit(list, islice(items, n_items))
        try:
            yield from batch
        finally:
            is_started = not coming.cancel()
            wait([coming] if is_started else [])
        # Never waiting for a task that has no thread keeps callers within the pool from blocking each other.
        batch = coming.result() if is_started else list(islice(items, n_items))


def _with_threads(n_threads: int, function: Callable[[Task], Result], task: Task) -> Result:
    with _new_pool(n_threads):
        return function(task)


def _map_in_pool(pool: _Pool, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Map on the pool's threads. Tasks that are no longer wanted end at their next step."""
    stop = threading.Event()
    if not isinstance(tasks, Sized):  # drawing a task may decode audio, so it takes one of the threads too
        draw, end = partial(_run_task, stop, partial(next, iter(tasks))), object()
        drawn: Iterator[Any] = (pool.executor.submit(draw, end).result() for _ in count())
        tasks = takewhile(lambda task: task is not end, drawn)
    stoppable = partial(_run_task, stop, function, host=pool.executor)
    yield from _map_in_executor(pool.executor, stoppable, tasks, 2 * pool.n_threads, stop)


def _map_in_executor(
    executor: Executor,
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    n_ahead: int,
    stop: threading.Event | None = None,
) -> Iterator[Result]:
    """Like `executor.map`, which would take all tasks at once and leave them running after an error.

    `stop` is set before it waits for those that are still running.
    """
    started: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            started.append(executor.submit(function, task))
            while started and (started[0].done() or len(started) > n_ahead):
                yield started[0].result()
                started.popleft()
        while started:
            yield started[0].result()
            started.popleft()
    finally:
        if stop:
            stop.set()
        wait([future for future in started if not future.cancel()])


def _map_in_joblib(
    n_threads: int, function: Callable[[Task], Result], tasks: Iterable[Task]
) -> Iterator[Result]:
    """Raise the first task's error and not the quickest's, and end only when no task is running."""
    from joblib import Parallel, delayed

    stop, idle = threading.Event(), threading.Semaphore(n_threads)

    def attempt(task: Task) -> Result | _Failure:
        with idle:
            try:
                return _run_task(stop, function, task)
            except Exception as error:
                return _Failure(error)

    try:
        outcomes = Parallel(n_threads, "threading", "generator", batch_size=1)(map(delayed(attempt), tasks))
        for outcome in outcomes:
            yield outcomes.throw(outcome.error) if isinstance(outcome, _Failure) else outcome
    finally:
        stop.set()
        for _ in range(n_threads):
            idle.acquire()
        idle.release(n_threads)


def _run_task(
    stop: threading.Event, function: Callable[[Task], Result], task: Task, host: Executor | None = None
) -> Result:
    if stop.is_set():
        raise CancelledError
    context = Context()
    context.run(_stop.set, stop)
    context.run(_host.set, host)
    return context.run(function, task)


def _until_stopped(tasks: Iterable[Task]) -> Iterator[Task]:
    """Yield the tasks, so that a long task which is no longer wanted ends at its next step."""
    stop = _stop.get()
    for task in tasks:
        if stop and stop.is_set():
            raise CancelledError
        yield task
