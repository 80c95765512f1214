"""joblib on our own pool. Its threading backend would start four threads more than it has jobs."""

from collections.abc import Callable
from typing import Any

from joblib.parallel import ParallelBackendBase

from vocevt.runtime.threads import Call, Pool


class PoolBackend(ParallelBackendBase):  # type: ignore[misc]
    """For one call of joblib."""

    supports_return_generator = True

    def __init__(self, pool: Pool) -> None:
        super().__init__()
        self._pool = pool
        self._unfinished: set[Call[Any]] = set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return self._pool.n_threads

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Call[Any]:
        call = self._pool.submit(func)
        self._unfinished.add(call)
        call.add_done_callback(self._unfinished.discard)
        call.add_done_callback(callback)
        return call

    def retrieve_result(self, out: Call[Any], timeout: None = None) -> Any:
        return self._pool.result(out)

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self._pool.abandon(self._unfinished.copy())
