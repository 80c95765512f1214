"""Bins laid out feature by feature, so that one test runs over many consecutive frames.

A column block holds a few stretches of frames, each with its context. A window is a shift along the block, so the
stacked context is never stored.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vocevt.arrays import Array, read_only
from vocevt.features.frameset import Batch, FrameSet
from vocevt.learners.adaboost.trees import N_LANES
from vocevt.learners.binning import to_bins
from vocevt.runtime.parallel import parallel_map
from vocevt.store.mapped import MappedArray


@dataclass(frozen=True)
class ColumnBlock:
    bins: Array
    """(n_features, n_places + 2 context_frames). The window of place p begins at column p."""
    is_frame: Array
    """(n_places,): false for the places between stretches and after the last."""
    frames: slice
    """The split's frames that it holds."""

    def blank_scores(self, n_classes: int) -> Array:
        return np.zeros((n_classes, len(self.is_frame)), np.int32)


def mark_frames(lengths: Sequence[int], context_frames: int) -> Array:
    """`ColumnBlock.is_frame` for stretches of these lengths."""
    runs = [n_places for length in lengths for n_places in (length, 2 * context_frames)]
    runs[-1] = -sum(runs[:-1]) % N_LANES
    return np.repeat([True, False] * len(lengths), runs)


def lay_out(stretches: Sequence[Array], context_frames: int) -> Array:
    """`ColumnBlock.bins` from stretches of (n_frames + 2 context_frames, n_features)."""
    n_places = sum(map(len, stretches)) - 2 * context_frames
    filler = np.zeros((-n_places % N_LANES, stretches[0].shape[1]), np.uint8)
    return read_only(np.ascontiguousarray(np.concatenate([*stretches, filler]).T).view(np.int8))


def pack_blocks(frames: FrameSet, edges: Array, context_frames: int, path: Path) -> list[ColumnBlock]:
    """Write a split to a mapped file as consecutive column blocks."""
    batches = frames.batches()
    marks = [mark_frames([len(stretch) for _, stretch in batch], context_frames) for batch in batches]
    ends = np.cumsum([(len(is_frame) + 2 * context_frames) * frames.n_features for is_frame in marks])
    packed = MappedArray(str(path.absolute()), (int(ends[-1]), 1), np.dtype(np.int8))

    def make(batch: Batch) -> Array:
        stretches = []
        for index, stretch in batch:
            rows = np.arange(stretch.start - context_frames, stretch.stop + context_frames)
            rows = rows.clip(0, frames.entries[index].shape[0] - 1)  # a recording's end frames repeat
            stretches.append(to_bins(frames.features(index, rows), edges))
        return lay_out(stretches, context_frames)

    packed.write(parallel_map(make, batches, "Preparing frames", local=True))
    blocks, first = [], 0
    for bins, is_frame in zip(np.split(packed.open(), ends[:-1]), marks, strict=True):
        stop = first + int(is_frame.sum())
        blocks.append(ColumnBlock(bins.reshape(frames.n_features, -1), is_frame, slice(first, stop)))
        first = stop
    return blocks
