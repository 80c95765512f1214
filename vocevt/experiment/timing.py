"""How long training took, in a run's `timings.json`."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numba.core import event

from vocevt.store.atomic import write_text

_FILE = "timings.json"
_VERSION = 2
"""Version 1 counted compiling, so its time is not comparable."""


@contextmanager
def timing_training(run: Path, *, is_resumed: bool) -> Iterator[None]:
    """Save the block's time by the clock, less the time spent compiling and loading kernels.

    A job that `is_resumed` does only part of the work, so it saves no time.
    """
    compiling_s: list[float] = []
    began = time.perf_counter()
    # numba holds this lock both to compile a kernel and to load one from its cache.
    with event.install_timer("numba:compiler_lock", compiling_s.append):
        yield
    train_s = None if is_resumed else round(time.perf_counter() - began - sum(compiling_s), 3)
    write_text(run / _FILE, json.dumps({"format_version": _VERSION, "train_s": train_s}) + "\n")


def training_seconds(run: Path) -> float | None:
    """Read how long training took; None if that is unknown."""
    try:
        times = json.loads((run / _FILE).read_bytes())
        return float(times["train_s"]) if times["format_version"] == _VERSION else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
