"""One table across runs: their metrics, paired intervals for differences, and means over seeds and folds."""

import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vocevt.arrays import Arrays
from vocevt.metrics.bootstrap import Tally, interval, with_intervals
from vocevt.store.tables import Row


@dataclass(frozen=True)
class Run:
    name: str
    corpus: str
    recipe: str
    """Stands for its settings, apart from the seed and the fold."""
    variant: tuple[int, int | None]
    """Its seed and its fold."""
    metrics: Mapping[tuple[str, str], Row]
    tallies: Mapping[tuple[str, str], Tally]
    """Both by split and filter; each split's first filter is `raw`."""


@dataclass(frozen=True)
class _Entry:
    """One split under one filter, in one run or as the mean of several."""

    name: str
    runs: Sequence[Run]
    where: tuple[str, str]

    @cached_property
    def tallies(self) -> list[Tally]:
        return [run.tallies[self.where] for run in self.runs]

    @cached_property
    def resampled(self) -> Arrays:
        # The draws follow from the sample: runs that share it are paired, and folds are drawn apart.
        each = [tally.resampled(int(tally.sample, 16)) for tally in self.tallies]
        names = set.intersection(*map(set, each))
        if len({len(own["uaauc"]) for own in each}) > 1:  # a fold with a lone speaker has no resamples
            return dict.fromkeys(names, np.empty(0))
        return {name: np.mean([own[name] for own in each], axis=0) for name in names}

    @cached_property
    def row(self) -> Row:
        rows = [run.metrics[self.where] for run in self.runs]
        about = {"run": self.name, "corpus": self.runs[0].corpus, "n_runs": len(rows)}
        if len(rows) == 1:
            return about | dict(rows[0])
        kept = {name: rows[0][name] for name in ("split", "filter", "fitted_on_dev")}
        names = (name for name in rows[0] if name not in kept and not name.startswith("ci_"))
        values = {name: own for name in names if None not in (own := [row[name] for row in rows])}
        means = {name: round(statistics.fmean(own), 10) for name, own in values.items()}
        return (
            about
            | kept
            | means
            | {f"sd_{name}": round(statistics.stdev(own), 10) for name, own in values.items()}
        )

    def difference(self, other: "_Entry") -> Row:
        """Nothing, unless both were scored on the same frames of the same speakers."""
        if self is other or {own.sample for own in self.tallies} != {own.sample for own in other.tallies}:
            return {}
        cells: dict[str, object] = {"against_run": other.name, "against_filter": other.where[1]}
        for name in with_intervals(self.tallies[0].classes):
            cells[f"diff_{name}"] = round(self.row[name] - other.row[name], 10)
            if name in self.resampled and name in other.resampled:
                ends = interval((self.resampled[name] - other.resampled[name]).round(10))
                cells[f"diff_low_{name}"], cells[f"diff_high_{name}"] = ends
        return cells


def compare_runs(runs: Sequence[Run], splits: Sequence[str], filters: Sequence[str] = ()) -> list[Row]:
    """For each split a row for each run and filter, then those of the means. No `filters` means all."""
    families: dict[str, dict[object, Run]] = {}
    for run in runs:
        families.setdefault(run.recipe, {}).setdefault(run.variant, run)
    repeats = [list(own.values()) for own in families.values() if len(own) > 1]
    return [
        row
        for split in splits
        for groups in ([[run] for run in runs], repeats)
        for row in _against_first(groups, split, filters)
    ]


def _against_first(groups: Sequence[Sequence[Run]], split: str, filters: Sequence[str]) -> list[Row]:
    """A row is set against the first run under the same filter; failing that, against its raw posteriors."""
    rows: list[Row] = []
    firsts: dict[str, _Entry] = {}
    for runs in groups:
        name, is_first = _common_name([run.name for run in runs]), not firsts
        for where in runs[0].metrics:
            if where[0] != split or any(where not in run.metrics for run in runs):
                continue
            entry = _Entry(name, runs, where)
            if is_first:
                firsts[where[1]] = entry
            raw = next(iter(firsts.values()))
            if not filters or where[1] in filters:
                rows.append({**entry.row, **entry.difference(raw if is_first else firsts.get(where[1], raw))})
    return rows


def _common_name(names: Sequence[str]) -> str:
    """Such as `sweep/seed=*` for `sweep/seed=1` and `sweep/seed=2`."""
    parts = [re.split(r"(\d+)", name) for name in names]
    if len({tuple(own[::2]) for own in parts}) > 1:
        return f"{names[0]}, ..."
    return "".join(own[0] if len(set(own)) == 1 else "*" for own in zip(*parts, strict=True))
