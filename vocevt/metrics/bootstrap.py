"""Intervals from resampling speakers. Counts are kept per group of speakers, so no resample reads a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from vocevt.arrays import Array, Arrays
from vocevt.frames import FRAME_RATE
from vocevt.metrics.events import OVERLAP, RULES, f1_score
from vocevt.metrics.ranking import THRESHOLD_FREE, RocPoints
from vocevt.store.keys import key_of

N_RESAMPLES = 2000
MAX_GROUPS = 100
FALSE_ALARMS = "false_alarms_per_hour"

Interval: TypeAlias = tuple[float, float] | tuple[None, None]


def group_speakers(speakers: Sequence[str]) -> Array:
    """Number each speaker's group: one speaker a group, or beyond MAX_GROUPS a shuffled share of them."""
    order = np.argsort([key_of(speaker) for speaker in speakers])
    return np.argsort(order) % MAX_GROUPS


@dataclass(frozen=True)
class SpeakerCounts:
    """The counts behind one row of metrics. The first axis of each is the group of speakers:

    n_positives, n_negatives, n_events (n_groups, n_classes); n_found, n_false (n_groups, n_classes, n_rules);
    confusion (n_groups, truth, guess); wins (n_groups, n_classes, n_groups), as in `Ranking`.
    Events that were scored without posteriors have no confusion, wins or curves.
    """

    classes: tuple[str, ...]
    sample: str
    """A digest of the speakers and their numbers of frames in each class. Equal samples can be paired."""
    totals: Arrays
    curves: Arrays
    """n_true, n_false (n_classes, n_groups, n_points) and figures (n_classes, 2), as in `Ranking`."""

    @property
    def n_groups(self) -> int:
        return len(next(iter(self.totals.values())))

    def values(self) -> dict[str, float]:
        return {name: float(a[0]) for name, a in self._figures(np.ones((1, self.n_groups))).items()}

    def resampled(self, seed: int) -> Arrays:
        """Compute each figure in each resample, NaN where undefined. A seed draws the same groups in any run."""
        n = self.n_groups
        if n < 2:
            return {name: np.empty(0) for name in self.values()}
        draws = np.random.default_rng(seed).integers(n, size=(N_RESAMPLES, n))
        draws += n * np.arange(N_RESAMPLES)[:, None]
        return self._figures(np.bincount(draws.ravel(), minlength=draws.size).reshape(-1, n).astype(float))

    def widened(self, seed: int) -> Arrays:
        """Spread the resamples as Student's t spreads a normal curve, since few speakers understate their variance."""
        resampled, n = self.resampled(seed), self.n_groups
        if n < 2:
            return resampled
        factors = np.sqrt(n / np.random.default_rng([seed, 1]).chisquare(n - 1, N_RESAMPLES))
        return {name: value + factors * (resampled[name] - value) for name, value in self.values().items()}

    def _figures(self, weights: Array) -> Arrays:
        sums = {name: np.tensordot(weights, counts, 1) for name, counts in self.totals.items()}
        if not self.curves:
            undefined = np.full(sums["n_events"].shape, np.nan)
            return figures(sums, self.classes, self.totals, dict.fromkeys(THRESHOLD_FREE, undefined))
        sums["wins"] = np.einsum("bcg,bg->bc", sums["wins"], weights)
        return figures(sums, self.classes, self.totals, self._threshold_free(weights))

    def _threshold_free(self, weights: Array) -> Arrays:
        """Estimate AP and EER: the exact value, shifted as far as the weights shift that of the thinned curve."""
        moved = []
        for n_true, n_false, exact in zip(
            self.curves["n_true"], self.curves["n_false"], self.curves["figures"], strict=True
        ):
            whole = RocPoints(n_true.sum(axis=0, dtype=float), n_false.sum(axis=0, dtype=float))
            moved.append(exact + (RocPoints(weights @ n_true, weights @ n_false).figures() - whole.figures()))
        return dict(zip(THRESHOLD_FREE, np.stack(moved).clip(0, 1).T, strict=True))


def figures(sums: Arrays, classes: tuple[str, ...], totals: Arrays, more: Arrays) -> Arrays:
    """Compute the metrics, by column, for each row of counts. UAR is over the classes that occur in `totals`.

    `more` has figures (n_rows, n_classes) that do not follow from the counts.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        n_events = sums["n_events"]
        aucs = sums.get("wins", np.nan) / sums["n_positives"] / sums["n_negatives"]
        columns = by_class("auc", aucs, classes, "uaauc") | {"uar": np.full(len(aucs), np.nan)}
        if (confusion := sums.get("confusion")) is not None:
            recalls = confusion.diagonal(axis1=1, axis2=2) / confusion.sum(axis=2)
            columns["uar"] = recalls[:, totals["confusion"].sum(axis=(0, 2)) > 0].mean(axis=1)
        for name, values in more.items():
            columns |= by_class(name, values, classes)
        for at, rule in enumerate(RULES[: sums["n_found"].shape[-1]]):
            n_found, n_false = sums["n_found"][..., at], sums["n_false"][..., at]
            # Detecting nothing scores 0 where there was something to find.
            precision = n_found / np.maximum(n_found + n_false, n_events > 0)
            columns |= by_class(f"precision_{rule}", precision, classes)
            columns |= by_class(f"recall_{rule}", n_found / n_events, classes)
            columns |= by_class(f"f1_{rule}", f1_score(n_found, n_false, n_events), classes)
        hours = (sums["n_positives"] + sums["n_negatives"]) / (3600 * FRAME_RATE)
        rates = sums["n_false"][..., RULES.index(OVERLAP)] / hours
        return columns | by_class(FALSE_ALARMS, rates, classes) | {FALSE_ALARMS: rates.sum(axis=1)}


def by_class(name: str, values: Array, classes: tuple[str, ...], mean_name: str | None = None) -> Arrays:
    """Split `values` (..., n_classes) into a column for each class, and add one for their mean."""
    columns = {f"{name}_{label}": values[..., row] for row, label in enumerate(classes)}
    return columns | {mean_name or name: values.mean(axis=-1)}


def with_intervals(classes: tuple[str, ...]) -> list[str]:
    """List the columns that get an interval."""
    events = [*(f"{name}_{rule}" for name in ("f1", "precision", "recall") for rule in RULES), FALSE_ALARMS]
    per_class = [f"{name}_{label}" for name in ("auc", *THRESHOLD_FREE, *events) for label in classes]
    return ["uaauc", "uar", *THRESHOLD_FREE, *events, *per_class]


def interval(resampled: Array) -> Interval:
    """Bound the central 95% of the resamples in which the figure is defined."""
    defined = resampled[np.isfinite(resampled)]
    if not len(defined):
        return None, None
    # With ends that are resamples themselves, a gain's interval leaves out 0 just when its p-value is below 0.05.
    return float(np.quantile(defined, 0.025, method="lower")), float(
        np.quantile(defined, 0.975, method="higher")
    )


def figure_interval(name: str, resampled: Array) -> Interval:
    """Give a column's interval, within the values that the figure can take."""
    return interval(resampled.clip(0, np.inf if name.startswith(FALSE_ALARMS) else 1).round(10))


def p_value(gains: Array) -> float | None:
    """Give the two-sided p-value of no gain: twice the share of the resamples on the rarer side of zero."""
    defined = gains[np.isfinite(gains)]
    if not len(defined):
        return None
    n_beyond = min(np.count_nonzero(defined <= 0), np.count_nonzero(defined >= 0))
    return round(min(1.0, 2 * (int(n_beyond) + 1) / (len(defined) + 1)), 6)
