"""What a kind of features must provide."""

from abc import abstractmethod
from typing import ClassVar

from vocevt.arrays import Array, Features
from vocevt.frames import Excerpt
from vocevt.settings import Settings


class Extractor(Settings):
    """The `features` section of a config, and the code that makes those features."""

    type: str
    version: ClassVar[int] = 1
    """Raise it when the same settings give other values, so that cached features are made again."""
    is_spectrum: ClassVar[bool] = False
    """Whether the columns are neighbouring frequency bands, which a network may convolve over."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """One name for each column."""

    @property
    @abstractmethod
    def context_frames(self) -> int:
        """How far to each side of a frame the audio can change its features."""

    @abstractmethod
    def extract(self, excerpt: Excerpt) -> Features:
        """Finite features for `excerpt.frames`, the same however the recording was cut into excerpts."""

    @property
    def n_cached_columns(self) -> int:
        """How many columns the cache holds. To hold fewer, also override `extract_cached` and `complete`."""
        return len(self.names)

    def extract_cached(self, excerpt: Excerpt) -> Features:
        """The columns of `extract` that the cache holds."""
        return self.extract(excerpt)

    def complete(self, cached: Features, frames: slice | Array) -> Features:
        """Compute all columns of some frames from the cached columns of their recording."""
        return cached[frames]

    @property
    def groups(self) -> tuple[str, ...]:
        """For each column, the group of related columns that importance permutes together."""
        return self.names

    def identity(self) -> dict[str, object]:
        """All that decides the values. It keys the cache, and a model refuses features with another."""
        return {**super().identity(), "version": self.version}
