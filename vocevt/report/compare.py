"""One table across runs: their metrics, paired intervals for differences, and means over seeds and folds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vocevt.arrays import Arrays
from vocevt.metrics.bootstrap import SpeakerCounts, interval, with_intervals
from vocevt.store.tables import Row


@dataclass(frozen=True)
class Run:
    """What a comparison needs of one finished run."""

    name: str
    corpus: str
    settings_key: str
    """A digest of its settings, apart from the seed and the fold."""
    variant: tuple[int, int | None]
    """Its seed and its fold."""
    metrics: Mapping[tuple[str, str], Row]
    counts: Mapping[tuple[str, str], SpeakerCounts]
    """Both by split and filter; each split's first filter is `raw`."""


@dataclass(frozen=True)
class _Result:
    """The scores of one split under one filter, in one run or as the mean of several."""

    name: str
    corpus: str
    metrics: Sequence[Row]
    counts: Sequence[SpeakerCounts]

    @cached_property
    def resampled(self) -> Arrays:
        # The seed follows from the sample: runs that share it are paired, and folds are drawn independently.
        by_run = [counts.resampled(int(counts.sample, 16)) for counts in self.counts]
        if any(counts.n_groups < 2 for counts in self.counts):  # a lone speaker cannot be resampled
            return dict.fromkeys(by_run[0], np.empty(0))
        return {name: np.mean([run[name] for run in by_run], axis=0) for name in by_run[0]}

    @cached_property
    def row(self) -> Row:
        about = {"run": self.name, "corpus": self.corpus, "n_runs": len(self.metrics)}
        if len(self.metrics) == 1:
            return {**about, **self.metrics[0]}
        import pandas as pd

        about |= {name: self.metrics[0][name] for name in ("split", "filter", "fitted_on_dev")}
        table = pd.DataFrame(self.metrics).drop(columns=list(about), errors="ignore")
        table = table.filter(regex="^(?!ci_)").dropna(axis="columns")
        summary = pd.concat([table.mean(), table.std().add_prefix("sd_")]).round(10)
        return {**about, **summary.to_dict()}

    def gains_over(self, other: "_Result") -> Row:
        """Give the differences and their paired intervals, if both were scored on the same speakers' frames."""
        samples, other_samples = ({counts.sample for counts in side.counts} for side in (self, other))
        if self is other or samples != other_samples:
            return {}
        cells = {"against_run": other.name, "against_filter": other.row["filter"]}
        for name in with_intervals(self.counts[0].classes):
            cells[f"diff_{name}"] = round(self.row[name] - other.row[name], 10)
            gains = (self.resampled[name] - other.resampled[name]).round(10)
            cells[f"diff_low_{name}"], cells[f"diff_high_{name}"] = interval(gains)
        return cells


def compare_runs(runs: Sequence[Run], splits: Sequence[str], filters: Sequence[str] = ()) -> list[Row]:
    """Give each split a row for each run and filter, then rows of means over repeats. No `filters` means all."""
    families: dict[str, dict[object, Run]] = {}
    for run in runs:
        families.setdefault(run.settings_key, {}).setdefault(run.variant, run)
    repeats = [list(family.values()) for family in families.values() if len(family) > 1]
    return [
        row
        for split in splits
        for groups in ([[run] for run in runs], repeats)
        for row in _against_first(groups, split, filters)
    ]


def _against_first(groups: Sequence[Sequence[Run]], split: str, filters: Sequence[str]) -> list[Row]:
    """Give each row its gains over the first run under the same filter; failing that, over its raw posteriors."""
    rows: list[Row] = []
    baselines: dict[str, _Result] = {}
    for runs in groups:
        name, is_first = _common_name([run.name for run in runs]), not baselines
        for case in runs[0].metrics:
            if case[0] != split or any(case not in run.metrics for run in runs):
                continue
            metrics, counts = [run.metrics[case] for run in runs], [run.counts[case] for run in runs]
            filter_name, result = case[1], _Result(name, runs[0].corpus, metrics, counts)
            if is_first:
                baselines[filter_name] = result
            raw = next(iter(baselines.values()))
            baseline = raw if is_first else baselines.get(filter_name, raw)
            if not filters or filter_name in filters:
                rows.append({**result.row, **result.gains_over(baseline)})
    return rows


def _common_name(names: Sequence[str]) -> str:
    """Name several runs at once, such as `sweep/seed=*` for `sweep/seed=1` and `sweep/seed=2`."""
    parts = [re.split(r"(\d+)", name) for name in names]
    if len({tuple(pieces[::2]) for pieces in parts}) > 1:
        return f"{names[0]}, ..."
    return "".join(values[0] if len(set(values)) == 1 else "*" for values in zip(*parts, strict=True))
