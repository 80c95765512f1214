"""joblib on our own pool. Its threading backend would start four threads more than it has jobs."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from joblib.parallel import ParallelBackendBase

from vocevt.threads import Pool


class PoolBackend(ParallelBackendBase):  # type: ignore[misc]
    """For one call of joblib."""

    supports_return_generator = True

    def __init__(self, pool: Pool) -> None:
        super().__init__()
        self._pool = pool
        self._unfinished: set[Future[Any]] = set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return self._pool.n_threads

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Future[Any]:
        future = self._pool.submit(func)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        future.add_done_callback(callback)
        return future

    def retrieve_result(self, out: Future[Any], timeout: None = None) -> Any:
        return self._pool.result(out)

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for future in self._unfinished.copy():
            future.cancel()
