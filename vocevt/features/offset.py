"""A recording's constant offset, which some recorders add to every sample, and the level that stands for silence."""

from typing import Any

import numpy as np

from vocevt.arrays import Array, Samples
from vocevt.frames import HOP_SAMPLES
from vocevt.runtime.jit import inline, kernel
from vocevt.runtime.simd import N_LANES, filled, if_less, load, store

OFFSET_REACH_FRAMES = 100

LOUDEST = np.float32(1e9)  # float audio can hold anything; beyond this its power would overflow
_CLEARLY_NEARER = np.float32(2.7)  # no ratio of small integers, which whole samples would tie with


@inline
def limited(samples: Any) -> Any:
    """Hold a vector of samples within the range that can be analysed."""
    samples = if_less(samples, LOUDEST, samples, LOUDEST)
    return if_less(-LOUDEST, samples, samples, -LOUDEST)


@kernel
def running_offsets(samples: Samples, offsets: Array) -> None:
    """Set each frame's offset to the mean of the samples around it, with triangular weights."""
    n_frames, reach = len(samples) // HOP_SAMPLES, OFFSET_REACH_FRAMES
    hop_sums, hop_sizes = np.zeros(n_frames + 2 * reach), np.zeros(n_frames + 2 * reach)
    lanes = np.empty(N_LANES, np.float32)
    for frame in range(n_frames):
        total = filled(0)
        for at in range(frame * HOP_SAMPLES, (frame + 1) * HOP_SAMPLES, N_LANES):
            total = total + limited(load(samples, at))
        store(lanes, 0, total)
        for lane in range(N_LANES):
            hop_sums[reach + frame] += lanes[lane]
        hop_sizes[reach + frame] = HOP_SAMPLES
    sums, sizes = np.zeros(n_frames), np.zeros(n_frames)
    for lag in range(2 * reach + 1):
        weight, lagged_sums, lagged_sizes = reach + 1.0 - abs(lag - reach), hop_sums[lag:], hop_sizes[lag:]
        for frame in range(n_frames):
            sums[frame] += weight * lagged_sums[frame]
            sizes[frame] += weight * lagged_sizes[frame]
    for frame in range(n_frames):
        offsets[frame] = sums[frame] / sizes[frame]


@inline
def silent_level(tile: Array, places: Array, column: int, offset: Any) -> Any:
    """For a vector of windows: the sample that is clearly the nearest to the offset, or else the offset itself.

    A mean is never exact. Less this level, the zeros of digital silence and of quiet audio are zeros again.
    """
    below, above = filled(-np.inf), filled(np.inf)
    for place in places:
        sample = load(tile, place + column)
        lower, higher = if_less(sample, offset, sample, -np.inf), if_less(sample, offset, np.inf, sample)
        below, above = if_less(below, lower, lower, below), if_less(higher, above, higher, above)
    level = if_less((offset - below) * _CLEARLY_NEARER, above - offset, below, offset)
    return if_less((above - offset) * _CLEARLY_NEARER, offset - below, above, level)
