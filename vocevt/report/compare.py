"""One table across runs: their metrics, their gains over a baseline, and means over seeds and folds."""

import re
from collections.abc import Sequence

from vocevt.report.estimates import Estimate, Run
from vocevt.store.tables import Row


def compare_runs(runs: Sequence[Run], splits: Sequence[str], filters: Sequence[str] = ()) -> list[Row]:
    """Give each split a row for each run and filter, then rows of means over repeats. No `filters` means all."""
    repeats = [family for family in families(runs) if len(family) > 1]
    return [
        row
        for split in splits
        for groups in ([[run] for run in runs], repeats)
        for row in _against_first(groups, runs, split, filters)
    ]


def families(runs: Sequence[Run]) -> list[list[Run]]:
    """Group the runs that differ only in seed or fold."""
    grouped: dict[object, dict[object, Run]] = {}
    for run in runs:
        settings = run.model_key, frozenset(run.filter_keys.items())
        grouped.setdefault(settings, {}).setdefault((run.seed, run.fold), run)
    return [list(family.values()) for family in grouped.values()]


def _against_first(
    groups: Sequence[Sequence[Run]], all_runs: Sequence[Run], split: str, filters: Sequence[str]
) -> list[Row]:
    """Give each row its gains over the first run under the same filter; failing that, over its raw posteriors."""
    rows: list[Row] = []
    baselines: dict[str, Estimate] = {}
    for runs in groups:
        name, is_first = _common_name([run.name for run in runs]), not baselines
        for case in runs[0].metrics:
            if case[0] != split or any(case not in run.metrics for run in runs):
                continue
            filter_name, result = case[1], Estimate(name, case, runs, all_runs)
            if is_first:
                baselines[filter_name] = result
            raw = next(iter(baselines.values()))
            baseline = raw if is_first else baselines.get(filter_name, raw)
            if not filters or filter_name in filters:
                rows.append({**result.row, **({} if result is baseline else result.gains_over(baseline))})
    return rows


def _common_name(names: Sequence[str]) -> str:
    """Name several runs at once, such as `sweep/seed=*` for `sweep/seed=1` and `sweep/seed=2`."""
    parts = [re.split(r"(\d+)", name) for name in names]
    if len({tuple(pieces[::2]) for pieces in parts}) > 1:
        return f"{names[0]}, ..."
    return "".join(values[0] if len(set(values)) == 1 else "*" for values in zip(*parts, strict=True))
