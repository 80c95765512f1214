"""Compiling kernels before they are needed, on all jobs at once. numba would compile them one after another.

A *rehearsal* calls some kernels on a few frames, with the types that they get in a real run.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TypeAlias

import numpy as np

from vocevt.arrays import read_only
from vocevt.corpus.manifest import Event, Recording
from vocevt.corpus.reference import Reference
from vocevt.features.base import Extractor
from vocevt.features.compare2013 import Compare2013
from vocevt.features.log_mel import LogMel
from vocevt.features.long_context import LongContext
from vocevt.filters.kernels import convolve, smooth_exponential
from vocevt.frames import HOP_SAMPLES, Excerpt
from vocevt.importance.trees import losses_of_tree
from vocevt.learners.adaboost.growing import grow_trees
from vocevt.learners.adaboost.learner import AdaBoostMH
from vocevt.learners.adaboost.model import BoostedModel
from vocevt.learners.adaboost.trees import BoostedTrees
from vocevt.learners.balancing import Balancing
from vocevt.learners.base import Learner
from vocevt.learners.binning import N_BINS
from vocevt.learners.forest.growing import OnlineTree, SplitRules, finish, learn, start_growth
from vocevt.learners.forest.learner import OnlineForest
from vocevt.learners.forest.model import Forest, pack_trees
from vocevt.learners.splitmix import new_stream
from vocevt.metrics.events import runs_above
from vocevt.metrics.frame import auc
from vocevt.metrics.scoring import score_split
from vocevt.runtime.jit import is_compiled, say_compiling
from vocevt.runtime.parallel import map_in_processes, n_jobs, on_cluster
from vocevt.runtime.processes import meanwhile
from vocevt.runtime.progress import track

Rehearsal: TypeAlias = Callable[[], object]

_WITH_KERNELS = (LongContext, Compare2013, LogMel)
_N_FRAMES = 4
_FEATURES = np.zeros((_N_FRAMES, 1), np.float32)
_BINS = read_only(np.zeros((_N_FRAMES, 1), np.uint8))
_EDGES = np.zeros((N_BINS - 1, 1), np.float32)
_REFERENCE = Reference(
    ("event",),
    (
        Recording(
            "", "", "dev", _N_FRAMES * HOP_SAMPLES, None, "", events=(Event(0, 2 * HOP_SAMPLES, "event"),)
        ),
    ),
)


def compile_all() -> None:
    """Compile every kernel that is not compiled for this kind of CPU."""
    extracting = (partial(_extracting, kind()) for kind in _WITH_KERNELS)
    others = (_predicting, _scoring, _importance, _filtering)
    _compile([_growing_to_the_end, _boosting, *extracting, *others])


@contextmanager
def preparing_to_train(extractor: Extractor | None, learner: Learner) -> Iterator[None]:
    """Have a run's kernels ready when the block has extracted its features, if there are jobs to share that."""
    if n_jobs() == 1 or on_cluster():
        yield
        return
    rehearsals = [*_for_learner(learner), _scoring]
    if not load_for_extracting(extractor):
        assert extractor
        _compile([rehearsals[0], partial(_extracting, extractor), *rehearsals[1:]])
    with meanwhile(partial(_load_for_later_stages, rehearsals)):
        yield
    _compile(rehearsals)


def load_for_extracting(extractor: Extractor | None) -> bool:
    """Load the extractor's kernels, unless they must be compiled first. Most of that time is numba's own start."""
    return not isinstance(extractor, _WITH_KERNELS) or is_compiled(partial(_extracting, extractor))


def _for_learner(learner: Learner) -> list[Rehearsal]:
    if isinstance(learner, OnlineForest):
        needs_more = learner.final_split_frames or learner.second_trees
        return [_growing_to_the_end if needs_more else _growing, _predicting]
    return [_boosting] if isinstance(learner, AdaBoostMH) else []


def _load_for_later_stages(rehearsals: Sequence[Rehearsal]) -> None:
    for rehearsal in rehearsals:
        is_compiled(rehearsal)
    import_module("pyarrow.csv")  # which writes the posteriors


def _compile(rehearsals: Sequence[Rehearsal]) -> None:
    """Give the longest first. Children leave the kernels in numba's cache, from which this process loads them."""
    if missing := [rehearsal for rehearsal in rehearsals if not is_compiled(rehearsal)]:
        say_compiling()
        list(track(map_in_processes(lambda rehearsal: rehearsal(), missing), "Compiling", len(missing)))


def _extracting(extractor: Extractor) -> None:
    cached = extractor.extract_cached(Excerpt.whole(np.zeros(_N_FRAMES * HOP_SAMPLES, np.float32)))
    extractor.complete(cached, slice(None))


def _growing(*, to_the_end: bool = False) -> None:
    rules, stream = SplitRules(1, 1, 2, 1, 0.0, 1, 3, False), new_stream(np.random.default_rng(0))
    growth = start_growth(OnlineTree.single_leaf(2), rules, np.ones(2), _N_FRAMES, stream)
    learn(growth, rules, _BINS.reshape(-1), _REFERENCE.labels, np.arange(_N_FRAMES))
    if to_the_end:
        finish(growth, rules, _BINS.reshape(-1), 2)


def _growing_to_the_end() -> None:
    _growing(to_the_end=True)


def _single_leaf() -> Forest:
    arrays = {**pack_trees([OnlineTree.single_leaf(2)]), "edges": _EDGES, "class_totals": np.ones(2)}
    return Forest.of(arrays, majority=False)


def _predicting() -> None:
    Balancing.of(_REFERENCE).draw(np.arange(1), np.random.default_rng(0))
    _single_leaf().predict(_FEATURES)


def _boosting() -> None:
    trees, channels = BoostedTrees.blank(1, 2), np.zeros(_N_FRAMES, np.uint8)
    grow_trees(
        _BINS, channels, np.ones(_N_FRAMES, np.float32), np.zeros((1, 1), np.int64), 1.0, trees[0], *trees[2:]
    )
    BoostedModel({**trees._asdict(), "edges": _EDGES, "sharpness": np.ones(1)}, 0).predict(_FEATURES)


def _scoring() -> None:
    scores, starts = np.linspace(1, 0, _N_FRAMES, dtype=np.float32), _REFERENCE.starts
    convolve(scores, starts, np.ones(1))
    score_split(np.column_stack([1 - scores, scores]), _REFERENCE, [runs_above(scores, starts, 0.5)], 0)


def _filtering() -> None:
    scores = smooth_exponential(np.zeros(_N_FRAMES), _REFERENCE.starts, 1)
    for kind in (np.float32, np.float64):
        auc(scores.astype(kind), _REFERENCE.truth[0])


def _importance() -> None:
    losses_of_tree(_single_leaf(), _REFERENCE.truth, _BINS, [[[0]]], 0, 0)
