"""A second forest, which sees the first one's posteriors around each frame and a few of its features.

It learns from out-of-bag posteriors: each tree of the first forest leaves out one fold of the speakers, and only
those trees predict that fold. On their own training frames, trees are far surer than on new audio.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from vocevt.arrays import Array, Arrays, Features, Posteriors, read_only
from vocevt.corpus.reference import Reference
from vocevt.errors import VocevtError
from vocevt.features.windows import Window, Windows, around, to_each_side
from vocevt.frames import BLOCK_FRAMES
from vocevt.learners.balancing import cut_sub_batches
from vocevt.learners.base import Model
from vocevt.learners.binning import N_BINS, to_bins
from vocevt.learners.forest.growing import OnlineTree, SplitRules
from vocevt.learners.forest.model import Forest, pack_trees
from vocevt.learners.forest.nodes import LEAF
from vocevt.learners.forest.stream import Growth, Stream
from vocevt.runtime.batches import in_batches
from vocevt.runtime.parallel import gather, parallel_map
from vocevt.store.mapped import MappedArray

N_FOLDS = 4

_PREFIX = "second_"
_N_FEATURES = 64
_LEAST_LEAF_FRAMES = 40
_POSTERIOR_EDGES = (np.arange(1, N_BINS, dtype=np.float32) / N_BINS) ** 2
"""Closer near 0, where most posteriors are."""


@dataclass(frozen=True)
class StackedForests:
    first: Forest
    second: Forest
    columns: Array
    """The features that the second forest sees, after the posteriors' windows."""
    windows: Windows

    @classmethod
    def of(cls, first: Forest, arrays: Arrays, *, majority: bool) -> "StackedForests":
        second = {
            name.removeprefix(_PREFIX): array for name, array in arrays.items() if name.startswith(_PREFIX)
        }
        windows = posterior_windows(len(arrays["class_totals"]))
        if not np.array_equal(
            second["edges"], _second_edges(len(windows.names), first.edges, second["columns"])
        ):
            raise VocevtError("The model is damaged: its second forest does not fit the first.")
        return cls(first, Forest.of(second, majority=majority), second["columns"], windows)

    @property
    def context_frames(self) -> int:
        return self.windows.reach_frames

    def predict(self, features: Features) -> Posteriors:
        return self.predict_each([features])[0]

    def predict_each(self, stretches: Iterable[Features]) -> list[Posteriors]:
        """Each forest takes all stretches in one call, so that it passes through the CPU's cache only once."""
        binned = [to_bins(features, self.first.edges) for features in stretches]
        cuts, bins = np.cumsum(list(map(len, binned[:-1])), dtype=np.int64), np.concatenate(binned)
        firsts = np.split(self.first.predict_bins(read_only(bins)), cuts)
        around_frames = np.concatenate(list(map(self.windows.measure, firsts)))
        window_bins = to_bins(around_frames, _window_edges(len(self.windows.names)))
        return np.split(self.second.predict_bins(_side_by_side(window_bins, bins, self.columns)), cuts)


def first_forest(model: Model) -> Forest | None:
    """The forest that sees a model's features, if the model has one."""
    if isinstance(model, StackedForests):
        return model.first
    return model if isinstance(model, Forest) else None


@cache
def posterior_windows(n_classes: int) -> Windows:
    classes, windows = [f"class{label}" for label in range(n_classes)], list[Window]()
    for name in classes[1:]:
        windows += around([name], "mean", (3, 11, 27, 51, 101)) + around([name], "max", (51, 121))
        windows += to_each_side([name], "mean", ((2, 17), (2, 41), (18, 81)))
    return Windows(classes, windows)


def assign_folds(reference: Reference) -> Array:
    """Each sub-batch's fold: its speaker's or, with too few speakers to share out, each in turn."""
    speakers, numbers = np.unique(
        [recording.speaker for recording in reference.recordings], return_inverse=True
    )
    firsts = cut_sub_batches(reference.starts)[:-1]
    if len(speakers) < 2 * N_FOLDS:
        return np.arange(len(firsts)) % N_FOLDS
    return np.asarray(numbers[reference.starts[:-1].searchsorted(firsts, "right") - 1] % N_FOLDS)


def out_of_bag(forests: Sequence[Forest], bins: Array, folds: Array) -> Posteriors:
    """Predict each frame with the forest of its fold. `folds` has one for each of the first frames of `bins`."""
    posteriors = np.empty((len(folds), forests[0].shares.shape[1]), np.float32)

    def fill(task: tuple[Forest, Array]) -> None:
        forest, frames = task
        posteriors[frames] = forest.predict_bins(read_only(bins[frames]))

    tasks = []
    for fold, forest in enumerate(forests):
        frames = np.flatnonzero(folds == fold)
        tasks += [(forest, frames[at : at + BLOCK_FRAMES]) for at in range(0, len(frames), BLOCK_FRAMES)]
    gather(fill, tasks)
    return posteriors


def bin_windows(posteriors: Posteriors, recording_starts: Array, step: int) -> Array:
    """The bins of the windows over these posteriors, which are those of every `step`-th frame."""
    windows = posterior_windows(posteriors.shape[1])
    edges, recordings = (
        _window_edges(len(windows.names)),
        np.split(posteriors, -(-recording_starts[1:-1] // step)),
    )

    def measure(batch: list[Posteriors]) -> Array:
        middles = slice(step // 2, None, step)
        return to_bins(
            np.concatenate([windows.measure(part.repeat(step, axis=0), middles) for part in batch]), edges
        )

    return np.concatenate(gather(measure, in_batches(recordings, len, BLOCK_FRAMES)))


def grow_second(
    first: Stream, trees: Sequence[OnlineTree], edges: Array, window_bins: Array, n_trees: int
) -> Arrays:
    """Grow a second forest on all the frames of the first one's stream, and return its arrays."""
    columns, first_bins = _most_used(trees, edges.shape[1]), first.bins.open()
    n_features = window_bins.shape[1] + len(columns)
    bins = MappedArray(first.bins.path + ".second", (len(first_bins), n_features), first_bins.dtype)

    def make_block(at: int) -> Array:
        block = slice(at, at + BLOCK_FRAMES)
        return _side_by_side(window_bins[block], first_bins[block], columns)

    bins.write(parallel_map(make_block, range(0, len(first_bins), BLOCK_FRAMES), local=True))
    stream = replace(
        first,
        name="second trees",
        bins=bins,
        rules=_second_rules(first.rules, n_features),
        final_split_frames=3 * _LEAST_LEAF_FRAMES,
        seed=first.seed + 1,
    )
    growth = Growth(OnlineTree.single_leaf(len(first.totals)), np.arange(first.balancing.n_sub_batches))
    arrays = {
        **pack_trees(stream.grow([growth] * n_trees)),
        "edges": _second_edges(window_bins.shape[1], edges, columns),
        "class_totals": first.totals,
        "columns": columns,
    }
    return {_PREFIX + name: array for name, array in arrays.items()}


def _side_by_side(window_bins: Array, bins: Array, columns: Array) -> Array:
    """What the second forest sees. Its features have the first one's bins."""
    return read_only(np.hstack([window_bins, bins.take(columns, axis=1)]))


def _second_rules(first: SplitRules, n_features: int) -> SplitRules:
    return first._replace(
        n_features=n_features,
        features_per_split=-(-n_features // 6),
        frames_per_split=3000,
        least_leaf_frames=_LEAST_LEAF_FRAMES,
        inherit=True,
    )


def _second_edges(n_windows: int, edges: Array, columns: Array) -> Array:
    return np.hstack([_window_edges(n_windows), edges[:, columns]])


def _window_edges(n_windows: int) -> Array:
    return _POSTERIOR_EDGES[:, None].repeat(n_windows, axis=1)


def _most_used(trees: Sequence[OnlineTree], n_features: int) -> Array:
    """The features whose tests were chosen on the most frames."""
    n_frames = np.zeros(n_features)
    for nodes, counts in trees:
        is_test = nodes["threshold"] != LEAF
        n_frames += np.bincount(nodes["feature"][is_test], counts[is_test].sum(axis=1), n_features)
    return np.sort(np.argsort(-n_frames, kind="stable")[:_N_FEATURES])
