"""Spreading tasks over this machine's CPUs or a Dask cluster, through joblib."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from vocevt.errors import ConfigError, missing_extra
from vocevt.runtime.progress import track
from vocevt.runtime.threads import Pool, until_abandoned

Task = TypeVar("Task")
Result = TypeVar("Result")


def allowed_cpus() -> int:
    """The CPUs that this process may use: its affinity, its cgroup's quota and its SLURM allocation."""
    import joblib

    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    n_cpus: int = joblib.cpu_count()
    return min(n_cpus, int(granted)) if granted.isdigit() and int(granted) else n_cpus


class _Threads:
    """Those of one block. They are counted at first need, so a command with one task never imports joblib."""

    def __init__(self, jobs: int | None) -> None:
        self.jobs = jobs
        """As asked for; None for all allowed CPUs."""
        self.made_pool: Pool | None = None

    @property
    def pool(self) -> Pool:
        if self.made_pool is None:
            n_cpus = 1 if self.jobs == 1 else allowed_cpus()
            self.made_pool = Pool(min(self.jobs or n_cpus, n_cpus))
        return self.made_pool


_ALONE = _Threads(1)
# Tasks see the defaults, so one that spreads work of its own does that work itself.
_threads: ContextVar[_Threads] = ContextVar("threads", default=_ALONE)
_cluster: ContextVar[Callable[[], Any] | None] = ContextVar("cluster", default=None)


def n_jobs() -> int:
    """How many threads the calling code may keep busy."""
    return _threads.get().pool.n_threads


def on_cluster() -> bool:
    return _cluster.get() is not None


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Within this block, `parallel_map` uses `jobs` threads, or the Dask cluster at `scheduler`.

    What is not given is as in the enclosing block; without one, it is all allowed CPUs and no cluster.
    """
    if jobs is not None and jobs < 1:
        raise ConfigError(f"jobs is {jobs}. Give 1 or more, or None for all allowed CPUs.")
    with ExitStack() as stack:
        stack.enter_context(_libraries_on_one_thread())
        if _threads.get() is _ALONE or jobs not in (None, _threads.get().jobs):
            stack.enter_context(_new_threads(jobs))
        if scheduler:
            stack.callback(_cluster.reset, _cluster.set(stack.enter_context(_connect(scheduler))))
        yield


@contextmanager
def at_most(jobs: int) -> Iterator[None]:
    """Lower the enclosing block's number of threads, if it is higher."""
    outer = _threads.get()
    n_outer = outer.made_pool.n_threads if outer.made_pool else outer.jobs
    with ExitStack() as stack:
        if n_outer is None or n_outer > jobs:
            stack.enter_context(_new_threads(jobs))
        yield


@contextmanager
def _new_threads(jobs: int | None) -> Iterator[None]:
    threads = _Threads(jobs)
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)
        if threads.made_pool:
            threads.made_pool.close()


def _libraries_on_one_thread() -> AbstractContextManager[object]:
    """Their sums would otherwise depend on the number of jobs."""
    from threadpoolctl import threadpool_limits

    # Only a loaded library can be limited, and scipy brings a BLAS of its own. The command line limits both
    # through the environment, which spares it this import.
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        import_module("scipy.linalg")
    limits: AbstractContextManager[object] = threadpool_limits(1)
    return limits


def _connect(scheduler: str) -> AbstractContextManager[Callable[[], Any]]:
    try:
        from vocevt.runtime.cluster import connect
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    return connect(scheduler)


def parallel_map(
    function: Callable[[Task], Result], tasks: Iterable[Task], what: str | None = None, *, local: bool = False
) -> Iterator[Result]:
    """Yield `function(task)` for each task, in order; tasks are taken as workers come free. `what` names the progress.

    On a cluster the function and the tasks are pickled, so they carry absolute paths and not features.
    With `local`, tasks stay on this machine's threads and may share its memory. They may be as short as a
    millisecond, and only two for each thread are drawn ahead of the results that were taken.
    """
    total = len(tasks) if isinstance(tasks, Sized) else None
    results: Iterator[Result]
    if (new_backend := _cluster.get()) and not local:
        results = _through_joblib(function, tasks, new_backend())
    elif (total is not None and total <= 1) or n_jobs() == 1:
        results = map(function, until_abandoned(tasks))
    elif local:
        results = _threads.get().pool.map(function, tasks)
    else:
        from vocevt.runtime.backend import PoolBackend

        results = _through_joblib(function, tasks, PoolBackend(_threads.get().pool))
    return track(results, what, total) if what else results


def ahead(items: Iterator[Result], n_items: int) -> Iterator[Result]:
    """The items, up to `n_items` of them drawn early by threads that are free."""
    return items if n_jobs() == 1 else _threads.get().pool.ahead(items, n_items)


def _through_joblib(
    function: Callable[[Task], Result], tasks: Iterable[Task], backend: object
) -> Iterator[Result]:
    from joblib import Parallel, delayed

    pool = Parallel(-1, backend=backend, return_as="generator", batch_size=1, pre_dispatch="2*n_jobs")
    # A large argument would be stored on one Dask worker and lost with it. Inside the function, it is not.
    yield from pool(delayed(partial(function, task))() for task in tasks)


def gather(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`parallel_map` with `local`, as a list."""
    return list(parallel_map(function, tasks, local=True))
