"""Raw posteriors for a stream of audio, the same wherever it is cut into blocks.

A task extracts one block's features and predicts the frames whose context lies within the block. The few
frames at each seam are predicted afterwards from both blocks' features, so nothing is extracted twice.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np

from vocevt.arrays import Array, Features, Posteriors, Samples, read_only
from vocevt.features.base import Extractor
from vocevt.frames import GRID_FRAMES, Excerpt, count_frames, cut_excerpts, widen
from vocevt.learners.base import Model
from vocevt.runtime.parallel import at_most, n_jobs, parallel_map

_MOST_THREADS = 8
"""Each has two blocks in flight, and one recording is not decoded fast enough for more."""
_SHARED_BLOCK_FRAMES = 2400
"""More than two threads take shorter blocks, so that memory does not grow with them."""
_TINY_FRAMES = 512
"""Recordings up to this long are predicted together, by a model that looks at one frame at a time."""


class Heard(NamedTuple):
    """One recording, on its way to posteriors."""

    n_samples: int
    rows: Array
    """Its posteriors, or else its features."""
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

    def hear(self, samples: Iterable[Samples], block_frames: int) -> Heard:
        """All the work on one recording that gains nothing from being done along with others."""
        lengths: list[int] = []
        blocks, head = _measured(samples, lengths), [np.empty(0, np.float32)]
        with at_most(_MOST_THREADS):
            for block in blocks:
                head.append(block)
                if count_frames(sum(lengths)) > min(block_frames, _SHARED_BLOCK_FRAMES):
                    posteriors = self._predict_stream(chain(head, blocks), block_frames)
                    return Heard(sum(lengths), posteriors, is_predicted=True)
            whole = Excerpt.whole(np.concatenate(head))
            if not whole.frames:
                return Heard(sum(lengths), self._no_posteriors(), is_predicted=True)
            if len(whole.frames) <= _TINY_FRAMES and not self.model.context_frames:
                return Heard(sum(lengths), self._extract(whole), is_predicted=False)
            return Heard(sum(lengths), self._work_on(whole).posteriors, is_predicted=True)

    def finish(self, recordings: Sequence[Heard]) -> Posteriors:
        """Their posteriors, end to end."""
        parts = [self._no_posteriors()]
        for is_predicted, run in groupby(recordings, lambda own: own.is_predicted):
            rows = np.concatenate([own.rows for own in run])
            parts.append(rows if is_predicted else self._predict(range(len(rows)), rows, 0))
        return np.concatenate(parts)

    def _predict_stream(self, samples: Iterable[Samples], block_frames: int) -> Posteriors:
        if n_jobs() > 2:
            block_frames = min(block_frames, _SHARED_BLOCK_FRAMES)
        # With a frame of context at least, only the last excerpt ends with its last wanted frame.
        excerpts = cut_excerpts(samples, max(1, self.extractor.context_frames), block_frames)
        first_two = list(islice(excerpts, 2))
        if len(first_two) == 1:  # this leaves the threads to the extractor
            return self._work_on(first_two[0]).posteriors
        blocks = parallel_map(self._work_on, chain(first_two, excerpts), "Blocks of audio", local=True)
        return np.concatenate(list(self._join(blocks)))

    def _extract(self, excerpt: Excerpt) -> Features:
        features = self.extractor.extract(excerpt)
        return features if self.columns is None else features.take(self.columns, axis=1)

    def _no_posteriors(self) -> Posteriors:
        return np.empty((0, self.n_classes), np.float32)

    def _work_on(self, excerpt: Excerpt) -> _Block:
        frames, context_frames = excerpt.frames, self.model.context_frames
        features = self._extract(excerpt)
        on_grid = frames.start + -frames.start % GRID_FRAMES
        stop = frames.stop if frames.stop == excerpt.stop_frame else frames.stop - context_frames
        inner = range(min(on_grid + context_frames, stop) if frames.start else 0, stop)
        return _Block(frames, features, inner, self._predict(inner, features, frames.start))

    def _join(self, blocks: Iterable[_Block]) -> Iterator[Posteriors]:
        held, first_held, n_done = None, 0, 0
        for frames, features, inner, posteriors in blocks:
            held = features if held is None or not len(held) else np.concatenate([held, features])
            yield self._predict(range(n_done, inner.start), held, first_held)
            yield posteriors
            n_done = max(n_done, inner.stop)
            first_needed = widen(range(n_done, n_done), self.model.context_frames, frames.stop).start
            held, first_held = held[first_needed - first_held :], first_needed

    def _predict(self, wanted: range, features: Features, first_frame: int) -> Posteriors:
        """Posteriors for `wanted`, from features that begin at `first_frame` and hold its context."""
        if not wanted:
            return self._no_posteriors()
        wide = widen(wanted, self.model.context_frames, first_frame + len(features))
        own = read_only(features[wide.start - first_frame : wide.stop - first_frame])
        return self.model.predict(own)[wanted.start - wide.start : wanted.stop - wide.start]


def _measured(blocks: Iterable[Samples], lengths: list[int]) -> Iterator[Samples]:
    for block in blocks:
        lengths.append(len(block))
        yield block
