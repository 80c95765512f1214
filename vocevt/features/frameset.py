"""A split's features, read from the cache one recording at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from vocevt.arrays import Array, Features, read_only
from vocevt.corpus.reference import Reference
from vocevt.features.base import Extractor
from vocevt.frames import BLOCK_FRAMES
from vocevt.runtime.batches import in_batches
from vocevt.runtime.parallel import gather, parallel_map
from vocevt.store.mapped import MappedArray

_RECORDINGS_A_TASK = 16

Batch: TypeAlias = list[tuple[int, range]]
"""Stretches in order, each as its recording's index and its frames."""


@dataclass(frozen=True)
class FrameSet:
    """Features and labels. It holds paths and no features, so it is cheap to send to a worker."""

    reference: Reference
    entries: tuple[MappedArray, ...]
    """One for each of the reference's recordings."""
    names: tuple[str, ...]
    """The names of the columns in use."""
    columns: tuple[int, ...] | None = None
    """Which columns are in use; None for all."""
    extractor: Extractor | None = None
    """It completes the cached columns. None if they are all there is."""

    @property
    def n_features(self) -> int:
        return len(self.names)

    def features(self, index: int, frames: slice | Array = slice(None)) -> Features:
        """Read-only features of one recording, or of some of its frames."""
        cached = self.entries[index].open()
        features = self.extractor.complete(cached, frames) if self.extractor else cached[frames]
        if self.columns is not None:
            features = features.take(self.columns, axis=1)
        # A view would keep its file mapped and open, and macOS allows 256 open files.
        return read_only(np.require(features, requirements="O"))

    def take(self, frames: Array) -> Features:
        """The features of these frames of the set, which must be in order."""
        starts = self.reference.starts
        pieces = enumerate(np.split(frames, frames.searchsorted(starts[1:-1])))
        wanted = [(index, at - starts[index]) for index, at in pieces if len(at)]

        def read(batch: list[tuple[int, Array]]) -> list[Features]:
            return [self.features(index, at) for index, at in batch]

        batches = gather(read, in_batches(wanted, lambda _: 1, _RECORDINGS_A_TASK))
        return np.concatenate([features for batch in batches for features in batch])

    def read(self, batch: Batch) -> list[Features]:
        """Read each stretch's features."""
        return [
            self.features(index, slice(frames.start, frames.stop, frames.step)) for index, frames in batch
        ]

    def batches(self, n_frames: int = 32_000) -> list[Batch]:
        """Cut the set, in order, into short stretches, and group them into tasks of about `n_frames`."""
        stretches = (
            (index, range(first, min(first + BLOCK_FRAMES, entry.shape[0])))
            for index, entry in enumerate(self.entries)
            for first in range(0, entry.shape[0], BLOCK_FRAMES)
        )
        return in_batches(stretches, lambda stretch: len(stretch[1]), n_frames)

    def part(self, first: int, stop: int) -> "FrameSet":
        """The recordings from `first` up to `stop`."""
        reference = Reference(self.reference.classes, self.reference.recordings[first:stop])
        return replace(self, reference=reference, entries=self.entries[first:stop])

    def converted(self, convert: Callable[[Features], Array], step: int = 1) -> Iterator[Array]:
        """Convert every `step`-th frame of the set, and yield them in order, a batch at a time."""
        starts = self.reference.starts.tolist()

        def make(batch: Batch) -> Array:
            thinned = [
                (index, frames[-(starts[index] + frames.start) % step :: step]) for index, frames in batch
            ]
            return np.concatenate([convert(features) for features in self.read(thinned)])

        return parallel_map(make, self.batches(BLOCK_FRAMES * step), "Preparing frames", local=True)

    def pack(
        self, path: Path, convert: Callable[[Features], Array], width: int, dtype: DTypeLike
    ) -> MappedArray:
        """Write all frames to one file, each converted to `width` values, for reading in any order."""
        packed = MappedArray(str(path.absolute()), (self.reference.n_frames, width), np.dtype(dtype))
        packed.write(self.converted(convert))
        return packed
