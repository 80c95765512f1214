"""Collecting garbage less often. Imports and corpora make many objects and few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 200_000
"""At Python's default, collecting is a fifth of a short command's time, and no other thread can share it."""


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
