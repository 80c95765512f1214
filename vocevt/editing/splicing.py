"""Removing or silencing spans in a stream of samples, with joins that do not click.

Each edge of a span moves outwards to the quietest point nearby, and is faded over 10 ms around that point. The fade
lies wholly outside the span and within 50 ms of it. All other samples pass through untouched.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vocevt.arrays import Array
from vocevt.audio.source import Video
from vocevt.editing.tape import Tape
from vocevt.events.recording import Event

REACH_S = 0.05
FADE_S = 0.01
_FAR_PENALTY = 1.0
"""The farthest point must have half the energy of the nearest to be chosen, so that no more is cut than helps."""


class Edit(NamedTuple):
    """A stretch that was cut or silenced, in samples of the input. Each end is the middle of its fade."""

    start: int
    stop: int
    labels: tuple[str, ...]
    is_cut: bool
    channel: int | None = None
    """Counted from 1, if only that one was silenced."""


@dataclass
class _Group:
    onset: int
    offset: int
    labels: dict[str, None]


@dataclass
class Splicer:
    rate: int
    video: Video | None = None
    """If given, cuts fall between its pictures."""
    edits: list[Edit] = field(default_factory=list)
    """Those that were made so far."""

    def __post_init__(self) -> None:
        self._reach, self._half = math.floor(REACH_S * self.rate), math.floor(FADE_S / 2 * self.rate)
        self._rising = np.sin(np.pi / 2 * (np.arange(2 * self._half)[:, None] + 0.5) / (2 * self._half)) ** 2

    def cut(self, blocks: Iterable[Array], events: Sequence[Event]) -> Iterator[Array]:
        """Yield the blocks without the events."""
        tape = Tape(blocks)
        for group in self._grouped(events):
            starts, stops = self._starts(group, self.video), self._stops(group, self.video)
            if stops.min() - max(starts.max(), -self._half) < 2 * self._half:  # less than a picture of it
                continue
            start, before = 0, None
            if group.onset > self._reach:
                yield from tape.advance(starts.min() - self._half)
                if (found := self._quietest(tape, starts)) is None:
                    break
                start = found
                yield from tape.advance(start - self._half)
                before = tape.peek(start + self._half)
            tape.skip(stops.min() - self._half)
            if (stop := self._stop_or_end(tape, group, stops)) is None:
                tape.skip(math.inf)
                stop = tape.at
                if before is not None:
                    yield _like(before, before[: self._half] * self._rising[::-2])
            else:
                tape.skip(stop - self._half)
                after = tape.peek(stop + self._half)
                tape.skip(stop + self._half)
                if before is None:
                    yield _like(after, after[self._half :] * self._rising[::2])
                else:
                    yield _like(after, before * self._rising[::-1] + after * self._rising)
            self.edits.append(Edit(start, stop, tuple(group.labels), is_cut=True))
        yield from tape.advance(math.inf)

    def mute(self, blocks: Iterable[Array], events: Sequence[Event], channel: int | None) -> Iterator[Array]:
        """Yield the blocks with the events silenced in one channel, counted from 1, or in all."""
        tape, columns = Tape(blocks), slice(channel - 1, channel) if channel else slice(None)

        def scaled(block: Array, gain: NDArray[np.float64] | int) -> Array:
            changed = block.copy()
            changed[:, columns] = _like(block, block[:, columns] * gain)
            return changed

        def faded(middle: int, gain: NDArray[np.float64]) -> Array:
            return scaled(np.concatenate(list(tape.advance(middle + self._half))), gain)

        for group in self._grouped(events):
            starts, stops, start = self._starts(group, None), self._stops(group, None), 0
            if group.onset > self._reach:
                yield from tape.advance(starts.min() - self._half)
                if (found := self._quietest(tape, starts, columns)) is None:
                    break
                start = found
                yield from tape.advance(start - self._half)
                yield faded(start, self._rising[::-1])
            yield from (scaled(block, 0) for block in tape.advance(stops.min() - self._half))
            stop = self._stop_or_end(tape, group, stops, columns)
            yield from (
                scaled(block, 0) for block in tape.advance(math.inf if stop is None else stop - self._half)
            )
            if stop is not None:
                yield faded(stop, self._rising)
            self.edits.append(Edit(start, stop or tape.at, tuple(group.labels), False, channel))
        yield from tape.advance(math.inf)

    def _grouped(self, events: Sequence[Event]) -> list[_Group]:
        """Join events that overlap, or are so close that all between them is within reach of one."""
        groups: list[_Group] = []
        for event in sorted(events, key=lambda event: event.onset_s):
            onset, offset = round(event.onset_s * self.rate), round(event.offset_s * self.rate)
            if offset <= 0:  # it ends before the audio begins
                continue
            if not groups or onset - groups[-1].offset > 2 * self._reach:
                groups.append(_Group(onset, offset, {}))
            groups[-1].offset = max(groups[-1].offset, offset)
            groups[-1].labels[event.label] = None
        return groups

    def _starts(self, group: _Group, video: Video | None) -> NDArray[np.int64]:
        """List where the group's edit may start, the nearest first."""
        return self._points(group.onset - self._half, group.onset - self._reach + self._half, video)

    def _stops(self, group: _Group, video: Video | None) -> NDArray[np.int64]:
        return self._points(group.offset + self._half, group.offset + self._reach - self._half, video)

    def _points(self, nearest: int, farthest: int, video: Video | None) -> NDArray[np.int64]:
        """List the samples between the two, or the changes of picture. Failing that, the first change further in."""
        outwards = 1 if farthest > nearest else -1
        if video is None:
            return np.arange(nearest, farthest + outwards, outwards)
        origin, step = video.start_s * self.rate, float(self.rate / video.frame_rate)
        outermost = outwards * math.floor(outwards * (farthest - origin) / step)
        numbers = outermost - outwards * np.arange(math.ceil(self._reach / step), -1, -1)
        points = np.rint(origin + step * numbers).astype(np.int64)
        within: NDArray[np.int64] = points[outwards * (points - nearest) >= 0]
        return within if len(within) else points[-1:]

    def _quietest(self, tape: Tape, points: NDArray[np.int64], columns: slice = slice(None)) -> int | None:
        """Choose the point with the least energy in its fade. None if the audio ends before any."""
        samples = tape.peek(int(points.max()) + self._half)[:, columns].astype(np.float64)
        offsets = points[points + self._half <= tape.at + len(samples)] - tape.at
        if not len(offsets):
            return None
        samples -= samples.mean(axis=0)  # a constant offset is not heard
        sums = np.concatenate([[0], np.cumsum(np.einsum("ij,ij->i", samples, samples))])
        energies = sums[offsets + self._half] - sums[offsets - self._half]
        costs = energies * (1 + _FAR_PENALTY * np.abs(offsets - offsets[0]) / self._reach)
        return tape.at + int(offsets[costs.argmin()])

    def _stop_or_end(
        self, tape: Tape, group: _Group, stops: NDArray[np.int64], columns: slice = slice(None)
    ) -> int | None:
        """Choose where the edit stops. None if the audio ends within its reach."""
        beyond = group.offset + self._reach + 1
        return self._quietest(tape, stops, columns) if tape.at + len(tape.peek(beyond)) == beyond else None


def _like(original: Array, values: Array) -> Array:
    """Give the values the original's type. They lie between its samples and 0, so they cannot overflow."""
    return (values if original.dtype.kind == "f" else np.rint(values)).astype(original.dtype)
