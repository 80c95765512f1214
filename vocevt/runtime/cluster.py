"""The connection to a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import NamedTuple

from vocevt.errors import VocevtError, missing_extra

_WAIT_FOR_WORKERS_S = 600


class Cluster(NamedTuple):
    executor: Executor
    count_threads: Callable[[], int]
    """Workers come and go."""


@contextmanager
def connect(scheduler: str) -> Iterator[Cluster]:
    """Yield Dask's own executor. joblib's Dask backend would wait for ever for a task that Dask gave up."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    try:
        client = Client(scheduler)
        client.wait_for_workers(1, _WAIT_FOR_WORKERS_S)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise VocevtError(f"Cannot use the Dask cluster at {scheduler}: {error}") from None
    with client:
        try:
            yield Cluster(client.get_executor(pure=False), lambda: max(1, sum(client.nthreads().values())))
        except KilledWorker as error:
            raise VocevtError(
                f"The cluster lost a task. The same command carries on from here. Dask says: {error}"
            ) from None
