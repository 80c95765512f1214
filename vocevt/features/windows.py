"""Statistics of contours over windows of frames. The first and last frames repeat beyond a table's ends."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from vocevt.arrays import Array, Features, read_only
from vocevt.frames import FRAME_RATE
from vocevt.runtime.jit import inline, kernel

Statistic: TypeAlias = Literal["mean", "std", "max", "min"]

_MEAN, _STD, _MAX, _MIN = range(4)
_UNWEIGHTED = -1
_FIXED_POINT = 2.0**30
_N_RUN_FRAMES = 600
"""Frames this close together share their running sums, which then stay in the CPU's cache."""


class Window(NamedTuple):
    """One feature: a statistic of a contour from frame `first` to frame `last`, counted from the frame in question."""

    contour: str
    statistic: Statistic
    first: int
    last: int
    weight: str | None = None
    """A positive contour that weights the frames of a mean or a deviation."""

    @property
    def name(self) -> str:
        """As in `mfcc1_mean_250ms`, `flux_max_next_100ms` or `zcr_loud_mean_210_to_500ms_before`."""
        near_ms, far_ms = sorted(abs(frame) * 1000 // FRAME_RATE for frame in (self.first, self.last))
        if self.first == -self.last:
            span = f"{(self.last - self.first + 1) * 1000 // FRAME_RATE}ms"
        elif near_ms == 0:
            span = f"{'next' if self.last else 'last'}_{far_ms}ms"
        else:
            span = f"{near_ms}_to_{far_ms}ms_{'after' if self.last > 0 else 'before'}"
        return "_".join(filter(None, (self.contour, self.weight, self.statistic, span)))


def around(
    contours: Sequence[str], statistic: Statistic, widths: Sequence[int], weight: str | None = None
) -> list[Window]:
    """Centred windows of each odd width, for each contour."""
    return [
        Window(contour, statistic, -(width // 2), width // 2, weight)
        for contour in contours
        for width in widths
    ]


def to_each_side(
    contours: Sequence[str], statistic: Statistic, spans: Sequence[tuple[int, int]]
) -> list[Window]:
    """For each contour and each span of (nearest, farthest) frames, a window before the frame and one after it."""
    sides = [side for near, far in spans for side in ((-far, -near), (near, far))]
    return [Window(contour, statistic, first, last) for contour in contours for first, last in sides]


class Windows:
    """Windows over a table whose columns are the named contours. Those of one contour and weight go best together."""

    def __init__(self, contours: Sequence[str], windows: Sequence[Window]) -> None:
        self.names = tuple(window.name for window in windows)
        self.contours = tuple(window.contour for window in windows)
        self._plan = np.array(
            [
                (
                    contours.index(window.contour),
                    contours.index(window.weight) if window.weight else _UNWEIGHTED,
                    get_args(Statistic).index(window.statistic),
                    window.first,
                    window.last,
                )
                for window in windows
            ]
        )
        self.reach_frames = int(np.abs(self._plan[:, 3:]).max())

    def measure(self, table: Array, frames: slice | Array = slice(None)) -> Features:
        """(n_frames, n_windows). A value depends on its window alone, and not on where the table begins."""
        rows = np.arange(*frames.indices(len(table))) if isinstance(frames, slice) else frames
        features = np.empty((len(rows), len(self.names)), np.float32)
        _measure(read_only(table), np.array(rows, np.int64), self._plan, self.reach_frames, features)
        return features


@kernel
def _measure(table: Array, frames: Array, plan: Array, reach: int, features: Array) -> None:
    n_most = _N_RUN_FRAMES + 2 * reach
    contours, extremes = np.empty((table.shape[1], n_most), np.float32), np.empty((2, n_most), np.float32)
    sums = np.zeros((3, n_most + 1), np.int64)
    begin = 0
    while begin < len(frames):
        end = begin + 1
        while end < len(frames) and frames[end - 1] <= frames[end] < frames[begin] + _N_RUN_FRAMES:
            end += 1
        run, origin = frames[begin:end], frames[begin] - reach
        n_padded = run[-1] + reach + 1 - origin
        for at in range(n_padded):
            row = table[min(max(origin + at, 0), len(table) - 1)]
            for contour in range(len(row)):
                contours[contour, at] = row[contour]
        for column in range(len(plan)):
            contour, weight, statistic = plan[column, 0], plan[column, 1], plan[column, 2]
            shift, width = plan[column, 3] - origin, plan[column, 4] - plan[column, 3] + 1
            values, found = contours[contour, :n_padded], features[begin:end, column]
            if column == 0 or contour != plan[column - 1, 0] or weight != plan[column - 1, 1]:
                _accumulate(values, contours[weight], weight != _UNWEIGHTED, sums)
            if statistic <= _STD:
                _moments(sums, run, shift, width, statistic == _STD, found)
            else:
                _extremes(
                    values, np.float32(1 if statistic == _MAX else -1), run, shift, width, extremes, found
                )
        begin = end


@inline
def _accumulate(values: Array, weights: Array, is_weighted: bool, sums: Array) -> None:
    """Running sums of the weights, the weighted values and their squares, as integers so that they are exact."""
    total = moment = square = 0
    for at in range(len(values)):
        weight = weights[at] * _FIXED_POINT if is_weighted else _FIXED_POINT
        total += int(weight)
        moment += int(weight * values[at])
        square += int(weight * values[at] * values[at])
        sums[0, at + 1], sums[1, at + 1], sums[2, at + 1] = total, moment, square


@inline
def _moments(sums: Array, frames: Array, shift: int, width: int, is_deviation: bool, found: Array) -> None:
    for at in range(len(frames)):
        first, stop = np.uint64(frames[at] + shift), np.uint64(frames[at] + shift + width)
        share = 1 / (sums[0, stop] - sums[0, first])
        mean = (sums[1, stop] - sums[1, first]) * share
        if is_deviation:
            found[at] = np.sqrt(np.float32(max((sums[2, stop] - sums[2, first]) * share - mean * mean, 0.0)))
        else:
            found[at] = mean


@inline
def _extremes(
    values: Array, sign: np.float32, frames: Array, shift: int, width: int, work: Array, found: Array
) -> None:
    """Maxima, or with a negative sign minima: double a window's width until two that overlap cover it."""
    highest, spare, covered = work[0], work[1], 1
    for at in range(len(values)):
        highest[at] = sign * values[at]
    while 2 * covered < width:
        later = highest[covered:]
        for at in range(len(values) - 2 * covered + 1):
            spare[at] = max(highest[at], later[at])
        highest, spare, covered = spare, highest, 2 * covered
    for at in range(len(frames)):
        first = frames[at] + shift
        found[at] = sign * max(highest[np.uint64(first)], highest[np.uint64(first + width - covered)])
