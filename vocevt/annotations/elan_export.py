"""The time columns of ELAN's tab-delimited export, which has no header.

A row is: tier, participant, begin, end, duration, text, file. Any of them may be left out, and each time comes in
every notation that was ticked: `00:00:01.500`, `1.5`, `1500` and `00:00:01:12`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from vocevt.text.rows import TextRow, is_time, parse_time

_NOTATION = re.compile(
    r"(?P<clock>\d+:\d\d:\d\d[.,]\d+)|(?P<seconds>\d*[.,]\d+)|(?P<whole>\d+)|(?P<frames>\d+:\d\d:\d\d[:;]\d\d)"
)
_N_ROWS_TRIED = 200
_ROUNDING_S = 0.0021
_LEAST_TYPICAL_MS = 50
"""Whole numbers are milliseconds if the typical span is this long: in seconds it would be no vocal event."""


class TimeColumns(NamedTuple):
    columns: dict[str, int]
    """By role: two of onset, offset and duration."""
    unit_s: float
    all_columns: range


def find_time_columns(rows: Sequence[TextRow]) -> TimeColumns | None:
    """Find the longest run of columns that reads as ELAN's times in the rows, if there is one."""
    rows = rows[:_N_ROWS_TRIED]
    candidates = (
        _try_columns(rows, range(first, first + n_times * n_notations), n_notations)
        for first in (2, 1, 0)
        for n_times in (3, 2)
        for n_notations in (1, 2, 3, 4)
    )
    return max(filter(None, candidates), key=lambda found: len(found.all_columns), default=None)


def _notation(cell: str) -> str | None:
    match = _NOTATION.fullmatch(cell)
    return match.lastgroup if match else None


def _try_columns(rows: Sequence[TextRow], run: range, n_notations: int) -> TimeColumns | None:
    """Read the columns as two or three times, each in as many notations. None if they do not fit."""
    notations = [_notation(rows[0].cell(column)) for column in run]
    ticked = notations[:n_notations]
    if None in notations or len(set(ticked)) < n_notations or ticked == ["frames"]:
        return None
    if n_notations > 1 and notations != ticked * (len(run) // n_notations):
        return None
    if (
        is_time(rows[0].cell(run.stop))
        and rows[0].cell(run.stop + 1)
        and ".eaf" not in rows[0].cell(run.stop + 1)
    ):
        return None  # the times go on
    chosen = next(index for index, notation in enumerate(ticked) if notation != "frames")
    columns = run[chosen::n_notations]
    parsed = ([parse_time(row.cell(column)) for column in columns] for row in rows)
    times = [[time for time in row if time is not None] for row in parsed]
    tiers = [row.cells[0] if run.start else "" for row, found in zip(rows, times, strict=True) if found]
    times = [found for found in times if found]
    if not times or any(len(found) < len(columns) for found in times):
        return None
    if len(columns) == 3 and any(abs(end - begin - length) > _ROUNDING_S for begin, end, length in times):
        return None
    roles = _roles(times, tiers) if len(columns) == 2 else ("onset", "offset")
    lengths = [found[1] if "duration" in roles else found[1] - found[0] for found in times]
    is_whole = all(row.cell(column).isdigit() for row in rows for column in columns)
    in_ms = is_whole and (n_notations > 1 or median(lengths) >= _LEAST_TYPICAL_MS)
    return TimeColumns(dict(zip(roles, columns, strict=False)), 0.001 if in_ms else 1.0, run)


def _roles(times: list[list[float]], tiers: list[str]) -> tuple[str, str]:
    """Tell which two times these are. An end follows its begin, and a tier's annotations never overlap."""
    if 2 * sum(second < first for first, second in times) < len(times):
        return "onset", "offset"
    if _overlap([(begin, begin + length) for begin, length in times], tiers) and not _overlap(
        [(end - length, end) for end, length in times], tiers
    ):
        return "offset", "duration"
    return "onset", "duration"


def _overlap(spans: list[tuple[float, float]], tiers: list[str]) -> bool:
    by_tier = defaultdict(list)
    for tier, span in zip(tiers, spans, strict=True):
        by_tier[tier].append(span)
    neighbours = (pair for tier_spans in by_tier.values() for pair in pairwise(sorted(tier_spans)))
    return any(earlier[1] > later[0] + _ROUNDING_S for earlier, later in neighbours)
