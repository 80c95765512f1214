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
_ROUND, _THOUSANDS = re.compile(r"\d+([.,]0+)?"), re.compile(r"\d{1,3}([.,' ]\d{3}){2,}")
"""Whole numbers as a spreadsheet may have rewritten them."""
_UNIT_DOUBT = (
    "the times may be seconds or milliseconds. Write milliseconds without points or commas, or add a header "
    "that names the unit, as in start_s."
)
_ROLE_DOUBT = (
    "the second time is a duration, and the rows do not show whether the first is the begin or the end. Export "
    "the file again with both Begin Time and End Time, or add a header with onset (or offset) and duration."
)


class TimeColumns(NamedTuple):
    columns: dict[str, int]
    """By role: two of onset, offset and duration."""
    unit_s: float
    all_columns: range
    doubt: str = ""
    """If the cells allow a second reading, what it is and what to do."""


def find_time_columns(rows: Sequence[TextRow]) -> TimeColumns | None:
    """Find the longest run of columns that reads as ELAN's times in the rows, if there is one."""
    candidates = (
        _try_columns(rows[:_N_ROWS_TRIED], range(first, first + n_times * n_notations), n_notations)
        for first in (2, 1, 0)
        for n_times in (3, 2)
        for n_notations in (1, 2, 3, 4)
    )
    found = max(filter(None, candidates), key=lambda found: len(found.all_columns), default=None)
    if found is None or "duration" not in found.columns:
        return found
    return _with_first_time_settled(found, rows)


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
    times = [found for found in times if found]
    if not times or any(len(found) < len(columns) for found in times):
        return None
    if len(columns) == 3 and any(abs(end - begin - length) > _ROUNDING_S for begin, end, length in times):
        return None
    has_duration = len(columns) == 2 and 2 * sum(second < first for first, second in times) >= len(times)
    roles = ("onset", "duration" if has_duration else "offset")
    lengths = [found[1] if "duration" in roles else found[1] - found[0] for found in times]
    cells = [row.cell(column) for row in rows for column in columns]
    is_long = median(lengths) >= _LEAST_TYPICAL_MS
    in_ms = all(map(str.isdigit, cells)) and (n_notations > 1 or is_long)
    is_round = is_long and n_notations == 1 and all(map(_ROUND.fullmatch, cells))
    may_be_ms = is_round or any(map(_THOUSANDS.fullmatch, cells))
    doubt = _UNIT_DOUBT if may_be_ms and not in_ms else ""
    return TimeColumns(dict(zip(roles, columns, strict=False)), 0.001 if in_ms else 1.0, run, doubt)


def _with_first_time_settled(found: TimeColumns, rows: Sequence[TextRow]) -> TimeColumns:
    """Tell whether a begin or an end stands before the duration, if the rows rule out just one of them."""
    first, second, run = found.columns["onset"], found.columns["duration"], found.all_columns
    as_begins, as_ends = defaultdict(list), defaultdict(list)
    for number, row in enumerate(rows):
        time, length = (parse_time(row.cell(column), found.unit_s) for column in (first, second))
        if time is not None and length is not None:
            # Annotations that may be on different tiers, or in different files, may overlap.
            tier = (row.cells[0], row.cell(run.stop + 1)) if run.start else number
            as_begins[tier].append((time, time + length))
            as_ends[tier].append((time - length, time))
    may_begin, may_end = (all(map(_is_possible, tiers.values())) for tiers in (as_begins, as_ends))
    if may_end and not may_begin:
        return found._replace(columns={"offset": first, "duration": second})
    return found._replace(doubt=_ROLE_DOUBT) if may_begin == may_end else found


def _is_possible(spans: list[tuple[float, float]]) -> bool:
    """Whether the spans could be one tier's: none starts before 0, and none overlaps another."""
    return all(
        earlier[1] <= later[0] + _ROUNDING_S for earlier, later in pairwise([(0.0, 0.0), *sorted(spans)])
    )
