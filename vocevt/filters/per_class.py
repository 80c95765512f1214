"""Filters that treat each event class separately."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from vocevt.arrays import Array, Arrays, Posteriors, Starts
from vocevt.corpus.reference import Reference
from vocevt.filters.base import Filter
from vocevt.filters.kernels import convolve
from vocevt.filters.scales import rescale
from vocevt.metrics.frame import auc, require_scorable
from vocevt.runtime.parallel import gather
from vocevt.store.tables import Row

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Signal:
    """One class's posteriors, in recordings laid end to end."""

    posteriors: Posteriors
    row: int
    starts: Starts

    @cached_property
    def scores(self) -> Array:
        return self.posteriors[:, 1 + self.row].copy()


@dataclass(frozen=True)
class LabelledSignal(Signal):
    """One class on the dev split."""

    label: str
    truth: Array
    speakers: tuple[str, ...]
    """One for each recording."""

    def auc(self, smoothed: Array) -> float:
        """The AUC of smoothed scores, rounded to float32 as the reported ones are."""
        return auc(smoothed.astype(np.float32), self.truth)

    def sample(self, n_positives: int, n_negatives: int) -> Array:
        """Pick event frames, then other frames, evenly spaced since neighbours say much the same."""
        kinds = (np.flatnonzero(self.truth == 1), n_positives), (np.flatnonzero(self.truth == 0), n_negatives)
        return np.concatenate(
            [at[np.linspace(0, len(at) - 1, min(n, len(at)), dtype=int)] for at, n in kinds]
        )

    def best_of(self, choices: Iterable[Choice], smooth: Callable[[Choice], Array]) -> Choice:
        """The choice whose smoothed scores have the highest AUC; the first of equals."""
        return max(choices, key=lambda choice: self.auc(smooth(choice)))


class ClassFilter(Filter):
    """A filter for each class, stored as `<class's row>.<name>`. Tables show `weights` and scalars."""

    @abstractmethod
    def fit_class(self, dev: LabelledSignal, rng: np.random.Generator) -> Arrays: ...

    def apply_class(self, fitted: Arrays, raw: Signal) -> Array:
        """Smooth one class into [0, 1]: by default with the fitted `weights`, then the rescaling if any."""
        smoothed = convolve(raw.scores, raw.starts, fitted["weights"])
        return rescale(fitted, smoothed) if "knots" in fitted else smoothed

    def fit(self, posteriors: Posteriors, dev: Reference, seed: int) -> Arrays:
        if self.learns_from_dev:
            require_scorable(dev)
        truth, starts, speakers = dev.truth, dev.starts, tuple(r.speaker for r in dev.recordings)

        def fit_row(row: int) -> Arrays:
            signal = LabelledSignal(posteriors, row, starts, dev.classes[row], truth[row], speakers)
            return self.fit_class(signal, np.random.default_rng([seed, row]))

        fitted: Arrays = {}
        for row, arrays in enumerate(gather(fit_row, range(len(dev.classes)))):
            fitted |= {f"{row}.{name}": np.asarray(array) for name, array in arrays.items()}
        return fitted

    def apply(self, fitted: Arrays, posteriors: Posteriors, starts: Starts) -> Posteriors:
        smoothed = np.empty(posteriors.shape, np.float32)
        garbage = np.ones(len(posteriors), np.float32)
        for row in range(posteriors.shape[1] - 1):
            smoothed[:, 1 + row] = self.apply_class(_of_class(fitted, row), Signal(posteriors, row, starts))
            garbage -= smoothed[:, 1 + row]
        smoothed[:, 0] = garbage.clip(min=0)
        return smoothed

    def tables(self, fitted: Arrays, classes: tuple[str, ...]) -> dict[str, list[Row]]:
        tables: dict[str, list[Row]] = {}
        for row, label in enumerate(classes):
            for name, rows in self.class_tables(_of_class(fitted, row)).items():
                for cells in rows:
                    tables.setdefault(name, []).append({"class": label, **cells})
        return tables

    def class_tables(self, fitted: Arrays) -> dict[str, list[Row]]:
        numbers = sorted((name, a.item()) for name, a in fitted.items() if a.ndim == 0)
        return {
            "weights": weight_rows(fitted.get("weights", np.empty(0))),
            "parameters": [{"name": name, "value": value} for name, value in numbers],
        }


def weight_rows(weights: Array) -> list[Row]:
    return [{"offset_frames": at, "weight": w} for at, w in enumerate(weights.tolist(), -(len(weights) // 2))]


def _of_class(fitted: Arrays, row: int) -> Arrays:
    return {name.partition(".")[2]: a for name, a in fitted.items() if name.startswith(f"{row}.")}
