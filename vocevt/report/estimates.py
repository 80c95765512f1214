"""The figures of one split under one filter, in a run or as a mean over runs, and how sure they are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from vocevt.arrays import Array, Arrays
from vocevt.metrics.bootstrap import SpeakerCounts, figure_interval, interval, p_value, with_intervals
from vocevt.metrics.seeds import Variance, between_seeds
from vocevt.report.results import DEV_MARKS
from vocevt.store.tables import Row

Case: TypeAlias = tuple[str, str]
"""A split and a filter."""


@dataclass(frozen=True, eq=False)
class Run:
    """What a comparison needs of one finished run."""

    name: str
    corpus: str
    speakers: str
    model_key: str
    """A digest of the settings that shape its model, apart from the seed and the fold."""
    filter_keys: Mapping[str, str]
    """A digest of each filter's settings."""
    seed: int
    """It tells repeats on the same recordings apart."""
    fold: int | None
    metrics: Mapping[Case, Row]
    counts: Mapping[Case, SpeakerCounts]
    """Each split's first filter is `raw`."""
    family_label: str = ""
    """The user's name for its mean with the runs that differ from it only in seed or fold."""

    def resampled(self, case: Case, names: Sequence[str]) -> Array:
        """Give these figures in each resample, as (n_names, n_resamples)."""
        # The seed follows from the sample: runs that share it are paired, and folds are drawn independently.
        counts = self.counts[case]
        figures = counts.widened(int(counts.sample, 16))
        return np.array([figures[name] for name in names])


Grid: TypeAlias = dict[str, dict[int, Run]]
"""Runs by the sample of speakers that they were scored on, which tells folds apart, and then by seed."""


@dataclass(frozen=True)
class Estimate:
    name: str
    case: Case
    runs: Sequence[Run]
    """The runs that are averaged. Each fold counts equally, however many seeds it has."""
    all_runs: Sequence[Run]
    """All that are compared. Those with the same settings show the variance between seeds."""

    @cached_property
    def row(self) -> Row:
        first = self.runs[0].metrics[self.case]
        about = {"run": self.name, "corpus": self.runs[0].corpus, "n_runs": len(self.runs)}
        about["speakers"] = self.runs[0].speakers
        if len(self.runs) == 1:
            return {**about, **first}
        row = about | {name: first[name] for name in ("split", "filter", *DEV_MARKS)}
        rows = [run.metrics[self.case] for run in self.runs]
        names = [name for name in first if name not in row and not name.startswith("ci_")]
        names = [name for name in names if all(other.get(name) is not None for other in rows)]
        row |= {name: round(self._mean(name), 10) for name in names}
        row |= {f"sd_{name}": round(float(np.std([r[name] for r in rows], ddof=1)), 10) for name in names}
        for name in self._with_intervals:
            figures, variance = self._resampled[name], self._seed_variance(name)
            if variance and len(figures):
                figures = figures + variance.times(self._share).errors()
            row[f"ci_low_{name}"], row[f"ci_high_{name}"] = figure_interval(name, figures)
        return row

    def pairs_with(self, other: "Estimate") -> bool:
        """Whether both were scored on the same speakers' frames."""
        return self._averaged.keys() == other._averaged.keys()

    def gains_over(self, other: "Estimate") -> Row:
        """Give the differences, with paired intervals and p-values, from an estimate that it pairs with.

        Between runs that differ only in seed there is nothing to test, so they get the differences alone.
        """
        is_seed_only = self._settings == other._settings and self._seeds != other._seeds
        cells: dict[str, object] = {"against_run": other.name, "against_filter": other.case[1]}
        cells["differs_only_in_seed"] = int(is_seed_only)
        names = [name for name in self._with_intervals if name in other._with_intervals]
        cells["covers_seeds"] = int(not is_seed_only and self._gain_variance(other, names[0]) is not None)
        for name in names:
            cells[f"diff_{name}"] = round(self.row[name] - other.row[name], 10)
            gains = np.empty(0) if is_seed_only else self._resampled[name] - other._resampled[name]
            if len(gains) and (variance := self._gain_variance(other, name)):
                gains += variance.errors()
            cells[f"diff_low_{name}"], cells[f"diff_high_{name}"] = interval(gains.round(10))
            cells[f"p_{name}"] = p_value(gains.round(10))
        return cells

    def _gain_variance(self, other: "Estimate", name: str) -> Variance | None:
        """Estimate the variance that seeds give to the difference; None if neither side was repeated."""
        if self.runs[0].model_key == other.runs[0].model_key and self._seeds == other._seeds:
            # Two filters on the same models: what a seed does to both cancels out.
            gains = [
                [
                    runs[seed].metrics[self.case][name] - other_run.metrics[other.case][name]
                    for seed, other_run in other._repeats[sample].items()
                    if seed in runs and name in runs[seed].metrics[self.case]
                ]
                for sample, runs in self._repeats.items()
            ]
            paired = between_seeds(gains)
            return paired and paired.times(self._share)
        ours, theirs = self._seed_variance(name), other._seed_variance(name)
        if ours and theirs:
            return ours.times(self._share).plus(theirs.times(other._share))
        known = ours or theirs  # a side with one seed is taken to vary as the other does
        return known and known.times(self._share + other._share)

    def _seed_variance(self, name: str) -> Variance | None:
        by_fold = ([run.metrics[self.case] for run in runs.values()] for runs in self._repeats.values())
        return between_seeds([[row[name] for row in rows if name in row] for rows in by_fold])

    def _mean(self, name: str) -> float:
        return float(self._average(lambda run: run.metrics[self.case][name]))

    def _average(self, figure: Callable[[Run], Array]) -> Array:
        by_fold = [np.mean([*map(figure, runs.values())], axis=0) for runs in self._averaged.values()]
        return np.asarray(np.mean(by_fold, axis=0))

    @cached_property
    def _resampled(self) -> Arrays:
        names = self._with_intervals
        if any(run.counts[self.case].n_groups < 2 for run in self.runs):  # a lone speaker cannot be resampled
            return dict.fromkeys(names, np.empty(0))
        figures = self._average(lambda run: run.resampled(self.case, names))
        return dict(zip(names, figures, strict=True))

    @cached_property
    def _with_intervals(self) -> list[str]:
        """The figures that all its runs have. Earlier releases lack some, and so do events without posteriors."""
        names = with_intervals(self.runs[0].counts[self.case].classes)
        return [
            name for name in names if all(run.metrics[self.case].get(name) is not None for run in self.runs)
        ]

    @cached_property
    def _share(self) -> float:
        """The share of one run's variance that is left in the mean."""
        return sum(1 / len(runs) for runs in self._averaged.values()) / len(self._averaged) ** 2

    @property
    def _settings(self) -> tuple[str, str | None]:
        return self._settings_of(self.runs[0])

    def _settings_of(self, run: Run) -> tuple[str, str | None]:
        return run.model_key, run.filter_keys.get(self.case[1])

    @cached_property
    def _seeds(self) -> dict[str, set[int]]:
        return {sample: set(runs) for sample, runs in self._averaged.items()}

    @cached_property
    def _averaged(self) -> Grid:
        return self._grid(self.runs)

    @cached_property
    def _repeats(self) -> Grid:
        same = [
            run
            for run in self.all_runs
            if self.case in run.counts and self._settings_of(run) == self._settings
        ]
        grid = self._grid([*self.runs, *same])
        return {sample: grid[sample] for sample in self._averaged}

    def _grid(self, runs: Sequence[Run]) -> Grid:
        grid: Grid = {}
        for run in runs:
            grid.setdefault(run.counts[self.case].sample, {}).setdefault(run.seed, run)
        return grid
