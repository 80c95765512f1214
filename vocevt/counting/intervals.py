"""Sets of times, as sorted lists of (start, end) that do not touch."""

from bisect import bisect_right
from collections.abc import Iterable
from operator import itemgetter
from typing import TypeAlias

Intervals: TypeAlias = list[tuple[float, float]]


def union(spans: Iterable[tuple[float, float]]) -> Intervals:
    joined: Intervals = []
    for start_s, end_s in sorted(spans):
        if joined and start_s <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_s)
        elif start_s < end_s:
            joined.append((start_s, end_s))
    return joined


def overlap_s(intervals: Intervals, start_s: float, end_s: float) -> float:
    """Sum the seconds of the intervals that lie between the two times."""
    total_s, at = 0.0, bisect_right(intervals, start_s, key=itemgetter(1))
    while at < len(intervals) and intervals[at][0] < end_s:
        total_s += min(intervals[at][1], end_s) - max(intervals[at][0], start_s)
        at += 1
    return total_s
