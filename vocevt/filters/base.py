"""What a smoothing filter must provide."""

from abc import abstractmethod
from typing import ClassVar

from vocevt.arrays import Arrays, Posteriors, Starts
from vocevt.corpus.reference import Reference
from vocevt.settings import Settings
from vocevt.store.tables import Row


class Filter(Settings):
    """One entry under `filters` in a config, and the code that fits and applies it."""

    type: str
    version: ClassVar[int] = 1
    """Raise it when the same settings give another filter, so that it is fitted again. `apply` must still
    take the arrays of every earlier version."""

    @property
    def learns_from_dev(self) -> bool:
        """Whether `fit` looks at dev labels, which makes the filter's dev figures optimistic."""
        return True

    @abstractmethod
    def fit(self, posteriors: Posteriors, dev: Reference, seed: int) -> Arrays:
        """Fit to the dev split's raw posteriors, and return the arrays that `apply` needs."""

    @abstractmethod
    def apply(self, fitted: Arrays, posteriors: Posteriors, starts: Starts) -> Posteriors:
        """Smooth each recording separately, repeating its end values."""

    def tables(self, fitted: Arrays, classes: tuple[str, ...]) -> dict[str, list[Row]]:
        """What was fitted, for people: `weights` (class, offset_frames, weight), `fitness` (class,
        generation, best, mean), `parameters` (class, name, value), as far as they apply."""
        return {}
