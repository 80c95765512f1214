"""Raw posteriors for a stream of audio, the same wherever it is cut into blocks.

A task extracts one block's features and predicts the frames whose context lies within the block. The few
frames at each seam are predicted afterwards from both blocks' features, so nothing is extracted twice.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np

from vocevt.arrays import Array, Features, Posteriors, Samples, read_only
from vocevt.features.base import Extractor
from vocevt.frames import GRID_FRAMES, Excerpt, cut_excerpts, widen
from vocevt.learners.base import Model
from vocevt.runtime.parallel import n_jobs, parallel_map

_SHARED_BLOCK_FRAMES = 2400
"""More than two threads take shorter blocks, since each holds two in memory. So do wide features."""
_WIDE_COLUMNS = 512
_SHORT_FRAMES = 512
"""Recordings up to this long are predicted in batches, which is faster, if the model needs no context."""


class Processed(NamedTuple):
    """One recording's posteriors, or its features if it is to be predicted in a batch."""

    n_samples: int
    rows: Array
    is_predicted: bool


class _Block(NamedTuple):
    frames: range
    features: Features
    inner: range
    """The frames that have posteriors."""
    posteriors: Posteriors


@dataclass(frozen=True)
class Predictor:
    extractor: Extractor
    columns: list[int] | None
    """Those of the extractor's columns that the model takes; None for all."""
    model: Model
    n_classes: int
    """Garbage included."""

    def process(self, samples: Iterable[Samples], block_frames: int) -> Processed:
        """Extract one recording's features, and predict them unless the recording is short."""
        lengths: list[int] = []
        if n_jobs() > 2 or self._is_wide:
            block_frames = min(block_frames, _SHARED_BLOCK_FRAMES)
        # With a frame of context at least, only the last excerpt ends with its last wanted frame.
        context_frames = max(1, self.extractor.context_frames)
        excerpts = cut_excerpts(_noting_lengths(samples, lengths), context_frames, block_frames)
        first_two = list(islice(excerpts, 2))
        if not first_two:
            rows = self._no_posteriors()
        elif len(first_two) == 2:
            excerpts = chain(first_two, excerpts)
            blocks = parallel_map(self._predict_block, excerpts, "Blocks of audio", local=True)
            rows = np.concatenate(list(self._join(blocks)))
        elif len(first_two[0].frames) > _SHORT_FRAMES or self.model.context_frames:
            rows = self._predict_block(first_two[0]).posteriors  # leaves the threads to the extractor
        else:
            return Processed(sum(lengths), self._extract(first_two[0]), is_predicted=False)
        return Processed(sum(lengths), rows, is_predicted=True)

    def posteriors(self, recordings: Sequence[Processed]) -> Posteriors:
        """Predict the short recordings, and return the posteriors of all, end to end."""
        parts = [self._no_posteriors()]
        for is_predicted, group in groupby(recordings, lambda recording: recording.is_predicted):
            rows = np.concatenate([recording.rows for recording in group])
            parts.append(rows if is_predicted else self._predict_frames(range(len(rows)), rows, 0))
        return np.concatenate(parts)

    @cached_property
    def _is_wide(self) -> bool:
        return len(self.extractor.names) > _WIDE_COLUMNS

    def _extract(self, excerpt: Excerpt) -> Features:
        features = self.extractor.extract(excerpt)
        return features if self.columns is None else features.take(self.columns, axis=1)

    def _no_posteriors(self) -> Posteriors:
        return np.empty((0, self.n_classes), np.float32)

    def _predict_block(self, excerpt: Excerpt) -> _Block:
        frames, context_frames = excerpt.frames, self.model.context_frames
        features = self._extract(excerpt)
        on_grid = frames.start + -frames.start % GRID_FRAMES
        stop = frames.stop if frames.stop == excerpt.stop_frame else frames.stop - context_frames
        inner = range(min(on_grid + context_frames, stop) if frames.start else 0, stop)
        return _Block(frames, features, inner, self._predict_frames(inner, features, frames.start))

    def _join(self, blocks: Iterable[_Block]) -> Iterator[Posteriors]:
        """Yield each block's posteriors, and before them those of the seam with the block before."""
        held, first_held, n_done = None, 0, 0
        for frames, features, inner, posteriors in blocks:
            held = features if held is None or not len(held) else np.concatenate([held, features])
            yield self._predict_frames(range(n_done, inner.start), held, first_held)
            yield posteriors
            n_done = max(n_done, inner.stop)
            first_needed = widen(range(n_done, n_done), self.model.context_frames, frames.stop).start
            held, first_held = held[first_needed - first_held :], first_needed

    def _predict_frames(self, wanted: range, features: Features, first_frame: int) -> Posteriors:
        """Predict the frames `wanted`, from features that begin at `first_frame` and hold its context."""
        if not wanted:
            return self._no_posteriors()
        wide = widen(wanted, self.model.context_frames, first_frame + len(features))
        with_context = read_only(features[wide.start - first_frame : wide.stop - first_frame])
        return self.model.predict(with_context)[wanted.start - wide.start : wanted.stop - wide.start]


def _noting_lengths(blocks: Iterable[Samples], lengths: list[int]) -> Iterator[Samples]:
    for block in blocks:
        lengths.append(len(block))
        yield block
