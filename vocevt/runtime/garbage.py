"""Collecting garbage less often. Imports and corpora make many objects and few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 500_000
"""More than importing numba and loading kernels make, so that a short command never stops to collect."""


@contextmanager
def collecting_rarely() -> Iterator[None]:
    before = gc.get_threshold()
    if not 0 < before[0] < OBJECTS_BETWEEN_COLLECTIONS:
        yield
        return
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)
