"""Features as one byte each: which of 32 equally filled bins a value falls in."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from vocevt.arrays import Array, Features, read_only
from vocevt.features.frameset import FrameSet
from vocevt.learners.balancing import Balancing
from vocevt.runtime.jit import kernel
from vocevt.runtime.parallel import gather
from vocevt.store.mapped import MappedArray
from vocevt.store.scratch import Scratch

N_BINS = 32

_N_SAMPLED_FRAMES = 20_000
_N_SAMPLED_SUB_BATCHES = 400
_COLUMNS_A_TASK = 16


def fit_edges(frames: FrameSet, balancing: Balancing, rng: np.random.Generator, step: int = 1) -> Array:
    """(N_BINS - 1, n_features): quantiles of a balanced sample, which is what the trees will see.

    `step` is the one that the balancing was made with.
    """
    order = rng.permutation(balancing.n_sub_batches)
    sample = balancing.draw(order[balancing.kept[order].any(axis=1)][:_N_SAMPLED_SUB_BATCHES], rng)
    chosen = np.sort(rng.permutation(sample)[:_N_SAMPLED_FRAMES])
    values = frames.take(chosen * step)

    def quantiles(first: int) -> Array:
        columns = np.array(values[:, first : first + _COLUMNS_A_TASK].T, order="C")
        columns.sort()
        return columns[:, np.arange(1, N_BINS) * len(values) // N_BINS]

    return np.ascontiguousarray(
        np.concatenate(gather(quantiles, range(0, frames.n_features, _COLUMNS_A_TASK))).T
    )


def to_bins(features: Features, edges: Array) -> NDArray[np.uint8]:
    """Read-only (n_frames, n_features): how many of its feature's edges each value exceeds."""
    if features.shape[1] != edges.shape[1] or len(edges) != N_BINS - 1:
        raise ValueError(f"{features.shape[1]} features were given, and the model takes {edges.shape[1]}")
    bins = np.empty(features.shape, np.uint8)
    _count_edges_below(read_only(np.ascontiguousarray(features, np.float32)), read_only(edges), bins)
    return read_only(bins)


def pack_bins(frames: FrameSet, edges: Array, scratch: Scratch) -> MappedArray:
    """The bins of all frames in one mapped file, a quarter the size of their features."""
    return frames.pack(scratch.folder / "bins.u8", partial(to_bins, edges=edges), frames.n_features, np.uint8)


@kernel
def _count_edges_below(features: Features, edges: Array, bins: Array) -> None:
    for frame in range(len(features)):
        values, frame_bins = features[frame], bins[frame]
        for feature in range(len(values)):
            count = np.int32(0)
            for edge in range(N_BINS - 1):
                count = np.int32(count + np.int32(values[feature] > edges[edge, feature]))
            frame_bins[feature] = count
