"""joblib's Dask backend, made to end with a message where it would otherwise wait for ever."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client
from joblib._dask import DaskDistributedBackend

from vocevt.errors import VocevtError

_WAIT_FOR_WORKERS_S = 600


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def effective_n_jobs(self, n_jobs: int) -> int:
        """With one, joblib would do the work in this process."""
        return max(2, int(super().effective_n_jobs(n_jobs)))

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Any:
        """joblib is not told of a task that Dask gave up, as it does when the task's workers keep dying."""

        def pass_on_failure(done: Any) -> None:
            if error := done.exception():
                advice = "The same command carries on from here"
                callback(VocevtError(f"The cluster lost a task. {advice}. Dask says: {error}"))

        future = super().submit(func, callback)
        future.add_done_callback(pass_on_failure)
        return future


@contextmanager
def connect(scheduler: str) -> Iterator[Callable[[], Any]]:
    """Yield a maker of backends, one for each call of joblib."""
    try:
        client = Client(scheduler)
        client.wait_for_workers(1, _WAIT_FOR_WORKERS_S)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise VocevtError(f"Cannot use the Dask cluster at {scheduler}: {error}") from None
    with client:
        yield lambda: _Backend(client=client, wait_for_workers_timeout=0)
