"""Cutting chunks of frames out of a packed split."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vocevt.arrays import Array, Features
from vocevt.corpus.reference import UNSCORED, Reference
from vocevt.runtime.neural import device, require_torch


def to_half(features: Features) -> Array:
    """Convert to float16, which PyTorch does several times as fast as numpy."""
    require_torch("A network")
    return torch.from_numpy(features).half().numpy()


class Chunks(NamedTuple):
    features: Tensor
    """(n_chunks, n_frames + 2 margins, n_features). A recording's end frames repeat."""
    inside: Tensor
    """(n_chunks, n_frames): 1, or 0 past the recording's end."""
    frames: Array
    """(n_chunks, n_frames): each frame's place in the split."""
    labels: Array
    """(n_chunks, n_frames); UNSCORED past the recording's end."""


@dataclass(frozen=True)
class Dataset:
    values: Array
    """(n_frames, n_features), standardised; usually a mapped file."""
    reference: Reference
    usable: Array | None = None
    """(n_frames,): which frames' labels may be used. None for all."""

    @cached_property
    def labels(self) -> Array:
        labels = self.reference.labels
        return labels if self.usable is None else np.where(self.usable, labels, UNSCORED)

    def bounds(self, frames: Array) -> tuple[Array, Array]:
        """The first and the last frame of each frame's recording."""
        starts = self.reference.starts
        after = starts.searchsorted(frames, "right")
        return starts[after - 1], starts[after] - 1

    def cut(self, firsts: Array, n_frames: int, margin_frames: int, speeds: Array | float = 1.0) -> Chunks:
        """Chunks that begin at `firsts` and move on by `speeds` frames at a time, each in one recording."""
        lowest, highest = (bound[:, None] for bound in self.bounds(firsts))
        steps = np.arange(-margin_frames, n_frames + margin_frames) * np.reshape(speeds, (-1, 1))
        wanted = firsts[:, None] + np.rint(steps).astype(np.int64)
        rows = wanted.clip(lowest, highest)
        centre = slice(margin_frames, margin_frames + n_frames)
        inside = wanted[:, centre] <= highest
        return Chunks(
            torch.from_numpy(self.values.take(rows, axis=0)).to(device()).float(),
            torch.from_numpy(inside).to(device()).float(),
            rows[:, centre],
            np.where(inside, self.labels[rows[:, centre]], UNSCORED),
        )


class Sampler:
    """Draws where chunks begin, so that rare classes are seen often."""

    def __init__(self, frames: Dataset, event_share: float) -> None:
        n_event_classes = len(frames.reference.classes)
        members = [np.flatnonzero(frames.labels == label) for label in range(1 + n_event_classes)]
        self._frames = frames
        self._members = np.concatenate(members)
        self._counts = np.array([len(places) for places in members])
        self._offsets = self._counts.cumsum() - self._counts
        shares = np.array([1 - event_share] + [event_share / n_event_classes] * n_event_classes)
        shares *= self._counts > 0
        self._shares = shares / shares.sum()

    def draw(self, spans: Array, rng: np.random.Generator) -> Array:
        """The first frames of chunks that cover `spans` frames, each around a frame of a drawn class."""
        labels = rng.choice(len(self._shares), len(spans), p=self._shares)
        anchors = self._members[self._offsets[labels] + rng.integers(self._counts[labels])]
        lowest, highest = self._frames.bounds(anchors)
        firsts: Array = np.maximum(np.minimum(anchors - rng.integers(spans), highest + 1 - spans), lowest)
        return firsts


def spaced_chunks(frames: Dataset, chunk_frames: int, n_frames: int) -> Array:
    """The first frames of chunks that cover about `n_frames` labelled frames, evenly over the split."""
    starts = frames.reference.starts
    firsts = np.concatenate([np.arange(*ends, chunk_frames) for ends in pairwise(starts)])
    labelled = frames.labels != UNSCORED
    firsts = firsts[np.logical_or.reduceat(labelled, firsts)]
    n_kept = len(firsts) * n_frames // max(n_frames, int(labelled.sum()))
    return firsts[np.linspace(0, len(firsts) - 1, n_kept).astype(np.int64)]
