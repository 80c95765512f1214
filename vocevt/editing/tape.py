"""A stream of blocks that is read by position, once, from start to end."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from vocevt.arrays import Array


class Tape:
    """Holds only the blocks of (n_samples, n_channels) that were looked at and are not yet passed."""

    def __init__(self, blocks: Iterable[Array]) -> None:
        self._coming, self._held = iter(blocks), deque[Array]()
        self.at = 0
        """How many samples are passed."""

    def advance(self, stop: float) -> Iterator[Array]:
        """Yield the samples up to position `stop`, or to the end if that comes first."""
        while self.at < stop and (self._held or self._hold_next()):
            block = self._held.popleft()
            if len(block) > stop - self.at:
                self._held.appendleft(block[int(stop) - self.at :])
                block = block[: int(stop) - self.at]
            self.at += len(block)
            yield block

    def skip(self, stop: float) -> None:
        deque(self.advance(stop), maxlen=0)

    def peek(self, stop: int) -> Array:
        """Copy the samples from here to position `stop` without passing them. At the end there are fewer."""
        pieces: list[Array] = []
        n_left = stop - self.at
        while n_left > 0 and (len(pieces) < len(self._held) or self._hold_next()):
            pieces.append(self._held[len(pieces)][:n_left])
            n_left -= len(pieces[-1])
        return np.concatenate(pieces) if pieces else np.empty((0, 1))

    def _hold_next(self) -> bool:
        if (block := next(self._coming, None)) is not None:
            self._held.append(block)
        return block is not None
