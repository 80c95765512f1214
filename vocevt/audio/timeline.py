"""Laying decoded frames where their timestamps say, so that times are those that a player shows."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from vocevt.arrays import Array
from vocevt.audio.pcm import block_length
from vocevt.runtime.progress import say_once

_TOLERANCE_S = 0.015
"""Timestamps are rounded, so a frame that is no further from its own just follows the frame before."""
_N_CONFIRMING = 8
"""A jump counts only if the next frames share it. Some muxers' timestamps jitter, and one may be damaged."""
_LAST_TOLERANCE_S = 0.2
"""At the end, where too few frames are left to confirm a jump."""
LONGEST_OVERLAP_S, LONGEST_GAP_S = 1.0, 3600.0
"""A jump beyond these is a clock that starts again, as where two recordings were joined."""
_NOTABLE_S = 0.1


class Clock(NamedTuple):
    """What a container says of a track's timing."""

    tick_s: float
    """The unit of the timestamps."""
    lead_s: float
    """How long the file has played when the track begins."""
    length_s: float
    """If the frames fall just short of this, silence makes up the rest."""


def lay_out(path: Path, frames: Iterable[av.AudioFrame], clock: Clock) -> Iterator[tuple[int, Array]]:
    """Join frames into blocks, each with its sample rate. Gaps become silence, and overlaps are dropped."""
    joiner, silent_s, dropped_s = _Joiner(), 0.0, 0.0
    frame, lead_s = None, clock.lead_s
    for jump_s, frame in _with_jumps(frames, clock.tick_s):
        if jump_s or lead_s:
            yield from joiner.flush()
            if jump_s > LONGEST_GAP_S or jump_s < -LONGEST_OVERLAP_S:
                say_once(f"{path}: its timestamps start again midway. The parts are read end to end.")
                jump_s = 0.0
            silent_s, dropped_s = silent_s + max(jump_s, 0), dropped_s + max(-jump_s, 0)
            yield from _silence(frame, max(lead_s, 0) + max(jump_s, 0))
            joiner.n_to_drop += round(max(-jump_s, 0) * frame.sample_rate)
            lead_s = 0.0
        if block := joiner.add(frame):
            yield block
    yield from joiner.flush()
    if frame is not None and (missing_s := clock.length_s - silent_s - joiner.taken_s) < _NOTABLE_S:
        yield from _silence(frame, missing_s)
    if silent_s > _NOTABLE_S:
        say_once(f"{path}: gaps in its sound, {silent_s:.1f} s in all, were taken as silence.")
    if dropped_s > _NOTABLE_S:
        say_once(f"{path}: {dropped_s:.1f} s of sound were left out, where its timestamps overlap.")


def _with_jumps(frames: Iterable[av.AudioFrame], tick_s: float) -> Iterator[tuple[float, av.AudioFrame]]:
    """Yield each frame, after the seconds by which the timestamps jump just before it."""
    coming, ahead = iter(frames), deque[av.AudioFrame]()
    due_s: float | None = None
    while (frame := ahead.popleft() if ahead else next(coming, None)) is not None:
        jump_s = 0.0
        if (pts := frame.pts) is not None:
            if due_s is None:
                due_s = pts * tick_s
            elif abs(pts * tick_s - due_s) > _TOLERANCE_S:
                ahead.extend(islice(coming, _N_CONFIRMING - len(ahead)))
                jump_s = _shared_jump([frame, *ahead], tick_s, due_s)
        if due_s is not None:
            due_s += jump_s + frame.samples / frame.sample_rate
        yield jump_s, frame


def _shared_jump(frames: list[av.AudioFrame], tick_s: float, due_s: float) -> float:
    """Return the least by which all of the frames are late, or early (as a negative), or else 0."""
    late_s = []
    for frame in frames:
        if frame.pts is not None:
            late_s.append(frame.pts * tick_s - due_s)
        due_s += frame.samples / frame.sample_rate
    tolerance_s = _TOLERANCE_S if len(frames) > _N_CONFIRMING else _LAST_TOLERANCE_S
    if min(late_s) > tolerance_s:
        return min(late_s)
    return max(late_s) if max(late_s) < -tolerance_s else 0.0


def _silence(like: av.AudioFrame, duration_s: float) -> Iterator[tuple[int, Array]]:
    n_channels = like.layout.nb_channels
    step, dtype = block_length(n_channels), _to_block(like).dtype
    for n_left in range(round(duration_s * like.sample_rate), 0, -step):
        yield like.sample_rate, np.zeros((min(n_left, step), n_channels), dtype)


class _Joiner:
    """Joins a codec's short frames into blocks."""

    def __init__(self) -> None:
        self.n_to_drop, self.taken_s = 0, 0.0
        self._waiting = av.AudioFifo()
        self._block_samples = 0

    def add(self, frame: av.AudioFrame) -> tuple[int, Array] | None:
        """Take a frame, and return a block if one is complete."""
        frame.pts = None
        try:
            self._waiting.write(frame)
        except ValueError:  # the rate or the channels have changed
            block = self._take()
            self._waiting, self._block_samples = av.AudioFifo(), 0
            self._waiting.write(frame)
            return block
        self._block_samples = self._block_samples or block_length(frame.layout.nb_channels)
        return self._take() if self._waiting.samples >= self._block_samples else None

    def flush(self) -> Iterator[tuple[int, Array]]:
        if block := self._take():
            yield block

    def _take(self) -> tuple[int, Array] | None:
        if (frame := self._waiting.read()) is None:
            return None
        n_dropped = min(self.n_to_drop, frame.samples)
        self.n_to_drop -= n_dropped
        self.taken_s += (frame.samples - n_dropped) / frame.sample_rate
        return (frame.sample_rate, _to_block(frame)[n_dropped:]) if n_dropped < frame.samples else None


def _to_block(frame: av.AudioFrame) -> Array:
    """Take the samples as they are, but bytes as int16, so that silence is 0 in every type."""
    values: Array = frame.to_ndarray()
    if values.dtype == np.uint8:
        values = (values.astype(np.int16) - 128) << 8
    return values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
