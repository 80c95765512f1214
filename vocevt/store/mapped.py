"""Arrays too large for memory, as files whose pages the system loads and drops as needed."""

import mmap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vocevt.arrays import Array
from vocevt.errors import VocevtError
from vocevt.store.atomic import replacing
from vocevt.store.refusals import refusal

_HUGE_PAGE_BYTES = 2 << 20


@dataclass(frozen=True)
class MappedArray:
    """A two-dimensional array that is the whole of a file. It pickles as its path."""

    path: str
    shape: tuple[int, int]
    dtype: np.dtype[np.generic]

    def write(self, parts: Iterable[Array]) -> None:
        """Write the array from `parts`, which hold its rows in order.

        Linux may keep in one huge page what is written as one, and then rows in any order read a fifth faster.
        """
        with replacing(Path(self.path)) as partial, partial.open("wb") as file:
            waiting = np.empty(0, np.uint8)
            for part in parts:
                content = np.ascontiguousarray(part, self.dtype).reshape(-1).view(np.uint8)
                waiting = np.concatenate([waiting, content])
                n_ready = len(waiting) - len(waiting) % _HUGE_PAGE_BYTES
                file.write(waiting[:n_ready].data)
                waiting = waiting[n_ready:]
            file.write(waiting.data)

    def open(self) -> Array:
        """Map the file, read-only. It stays open for as long as the array or any view of it lives."""
        if not self.shape[0]:
            return np.frombuffer(b"", self.dtype).reshape(self.shape)
        try:
            with Path(self.path).open("rb", buffering=0) as file:
                pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return np.frombuffer(pages, self.dtype).reshape(self.shape)
        except (FileNotFoundError, ValueError):
            raise VocevtError(
                f"{self.path} was removed or cut while in use. Run the command again."
            ) from None
        except OSError as error:
            raise refusal("read", self.path, error) from None
