"""One table across runs: their metrics, their gains over a baseline, and means over seeds and folds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import TypeAlias

from vocevt.report.estimates import Estimate, Run
from vocevt.store.tables import Row

Group: TypeAlias = Sequence[Run]
"""The runs of one row: a single run, or those of a mean."""

_RAW = "raw"


@dataclass(frozen=True)
class Baseline:
    """What gains are over. A row is compared with the first candidate that was scored on the same speakers."""

    runs: Sequence[Run] = ()
    """The candidates; without any, all runs are."""
    filter: str | None = None
    """Without one, it is the row's filter. For the baseline's own rows, and a filter that it lacks, it is `raw`."""


FIRST_RUN = Baseline()


def compare_runs(
    runs: Sequence[Run],
    splits: Sequence[str],
    filters: Sequence[str] = (),
    baseline: Baseline = FIRST_RUN,
    *,
    means: bool = False,
) -> list[Row]:
    """Give each split a row for each run and filter, then rows of means over repeats. No `filters` means all.

    With `means`, runs that have repeats get no rows of their own.
    """
    singles, everyone = [[run] for run in runs], families(runs)
    repeats = [family for family in everyone if len(family) > 1]
    blocks = [(everyone, everyone)] if means else [(singles, singles), (repeats, repeats)]
    if baseline.runs:
        chosen = [family for family in everyone if any(run in baseline.runs for run in family)]
        blocks = (
            [(everyone, chosen)]
            if means
            else [(singles, [[run] for run in baseline.runs]), (repeats, chosen)]
        )
    rows: list[Row] = []
    for split in splits:
        for groups, candidates in blocks:
            baselines = [_estimates(group, runs, split) for group in candidates]
            for group in groups:
                rows += _rows(_estimates(group, runs, split), baselines, baseline.filter, filters)
    return rows


def families(runs: Sequence[Run]) -> list[list[Run]]:
    """Group the runs that differ only in seed or fold."""
    grouped: dict[object, dict[object, Run]] = {}
    for run in runs:
        settings = run.model_key, frozenset(run.filter_keys.items())
        grouped.setdefault(settings, {}).setdefault((run.seed, run.fold), run)
    return [list(family.values()) for family in grouped.values()]


def group_name(runs: Group) -> str:
    """Name a row's runs: by their label, or as `sweep/seed-*` for `sweep/seed-1` and `sweep/seed-2`."""
    if len(runs) == 1:
        return runs[0].name
    if len(labels := {run.family_label for run in runs}) == 1 and (label := labels.pop()):
        return label
    parts = [re.split(r"(\d+)", run.name) for run in runs]
    if len({tuple(pieces[::2]) for pieces in parts}) > 1:
        return f"{runs[0].name}, ..."
    return "".join(values[0] if len(set(values)) == 1 else "*" for values in zip(*parts, strict=True))


def describe_settings(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items() if value is not None)


def common_folder(names: Sequence[str]) -> str:
    """Give the folders with which all these names begin, up to and with the last slash."""
    shared = commonprefix(list(names))  # noqa: RUF071 (names need not be paths)
    return shared[: shared.rfind("/") + 1]


def _estimates(group: Group, all_runs: Sequence[Run], split: str) -> dict[str, Estimate]:
    """Give the group's estimates on a split, by filter."""
    name = group_name(group)
    cases = (case for case in group[0].metrics if all(case in run.metrics for run in group))
    return {case[1]: Estimate(name, case, group, all_runs) for case in cases if case[0] == split}


def _rows(
    estimates: dict[str, Estimate],
    baselines: Sequence[dict[str, Estimate]],
    baseline_filter: str | None,
    filters: Sequence[str],
) -> Iterator[Row]:
    for name, estimate in estimates.items():
        if filters and name not in filters:
            continue
        paired = (other for other in baselines if other and estimate.pairs_with(other[_RAW]))
        against = None
        if other := next(paired, None):
            is_itself = other[_RAW].runs == estimate.runs
            against = other.get(baseline_filter or (_RAW if is_itself or name not in other else name))
        if against is None or (against.runs, against.case) == (estimate.runs, estimate.case):
            yield estimate.row
        else:
            yield {**estimate.row, **estimate.gains_over(against)}
