"""Posteriors with some columns of the features swapped for other values, which importance asks for again and again."""

from collections.abc import Callable
from typing import Protocol, TypeAlias, runtime_checkable

from vocevt.arrays import Features, Posteriors, read_only
from vocevt.learners.base import Model

Swap: TypeAlias = Callable[[list[int], Features], Posteriors]
"""Takes columns and their new values, (n_frames, n_columns). No call affects the next."""


@runtime_checkable
class SwapsQuickly(Protocol):
    """A model that can redo just the part of its work which some columns affect."""

    def swapping(self, features: Features) -> Swap: ...


def swapping(model: Model, features: Features) -> Swap:
    """Prepare to predict these frames with one set of columns swapped at a time."""
    if isinstance(model, SwapsQuickly):
        return model.swapping(features)
    changed = features.copy()

    def swap(columns: list[int], values: Features) -> Posteriors:
        changed[:, columns] = values
        posteriors = model.predict(read_only(changed))
        changed[:, columns] = features[:, columns]
        return posteriors

    return swap
