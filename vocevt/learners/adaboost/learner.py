"""The `adaboost-mh` learner: its settings, and the loop over rounds."""

from typing import Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Array, Arrays
from vocevt.learners.adaboost.blocks import ColumnBlock, pack_blocks
from vocevt.learners.adaboost.growing import grow_trees
from vocevt.learners.adaboost.model import BoostedModel, fit_sharpness, to_posteriors
from vocevt.learners.adaboost.trees import BoostedTrees, add_votes
from vocevt.learners.adaboost.weights import PairWeights
from vocevt.learners.balancing import Balancing
from vocevt.learners.base import Learner, Model, Training
from vocevt.learners.binning import fit_edges
from vocevt.metrics.frame import require_scorable, uaauc
from vocevt.runtime.parallel import gather
from vocevt.runtime.progress import track
from vocevt.store.tables import Row

ROUND_ITERATIONS = 125
"""The number of trees grown on one pool, which is a weighted sample of (frame, class) pairs."""
CHECK_ITERATIONS = 8 * ROUND_ITERATIONS
"""The number of trees between checkpoints, at each of which dev is scored."""
POOL_COLUMNS = 256
"""How many of the window's columns a pool holds: few enough to stay in the CPU's cache."""


class AdaBoostMH(Learner):
    """Real AdaBoost.MH with eight-leaf trees over a window of frames."""

    type: Literal["adaboost-mh"] = "adaboost-mh"
    iterations: int = Field(100_000, ge=1, le=2_000_000)
    """Boosting iterations, each of which adds one tree."""
    context_frames: int = Field(8, ge=0, le=100)
    """Frames to each side that a tree may test: 8 makes a window of 17."""
    learning_rate: float = Field(0.01, gt=0, le=1)
    """The factor on each tree's votes; 1 is the original algorithm."""
    pairs_per_tree: int = Field(16_384, ge=64, le=2**20)
    """How many (frame, class) pairs, sampled by weight, each tree is grown on."""
    features_per_tree: int = Field(16, ge=1, le=POOL_COLUMNS)
    """How many randomly chosen features of the window each tree may test."""
    patience: int | None = Field(None, ge=1, le=2_000_000)
    """Stop after this many iterations without a better dev UAAUC, and keep the best; null keeps them all."""

    def fit(self, training: Training) -> Arrays:
        require_scorable(training.dev.reference)
        balancing = Balancing.of(training.train.reference)
        edges = fit_edges(training.train, balancing, np.random.default_rng([training.seed, 0]))
        booster = Booster(self, training, edges)
        remaining = range(booster.resume(), self.iterations, CHECK_ITERATIONS)
        for first in track(remaining, "Boosting (thousands of trees)", len(remaining)):
            if self.patience and first and first - booster.best[0] >= self.patience:
                break
            booster.advance(first, min(first + CHECK_ITERATIONS, self.iterations))
        n_kept, _, sharpness = booster.best if self.patience else booster.curve[-1]
        return {
            **booster.trees.part(0, int(n_kept))._asdict(),
            "edges": edges,
            "sharpness": np.array([sharpness]),
            "curve": np.array(booster.curve)[:, :2],
        }

    def load(self, arrays: Arrays) -> Model:
        return BoostedModel(arrays, self.context_frames)

    def curve(self, arrays: Arrays) -> list[Row]:
        return [
            {"iteration": int(n_trees), "dev_uaauc": score} for n_trees, score in arrays["curve"].tolist()
        ]


class Booster:
    """Training in progress. It all follows from the trees so far, so a checkpoint holds only those."""

    def __init__(self, settings: AdaBoostMH, training: Training, edges: Array) -> None:
        self._settings, self._training = settings, training
        train, dev = (
            pack_blocks(frames, edges, settings.context_frames, training.scratch.folder / f"{name}.i8")
            for name, frames in (("train", training.train), ("dev", training.dev))
        )
        labels = training.train.reference.labels
        self._weights = PairWeights(train, labels, training.n_classes, settings.learning_rate)
        self._dev = [(block, block.blank_scores(training.n_classes)) for block in dev]
        self._n_in_weights = self._n_in_dev = 0
        self.trees = BoostedTrees.blank(settings.iterations, training.n_classes)
        self.curve: list[tuple[float, ...]] = []
        """At each check: the number of trees, the dev UAAUC and the sharpness."""

    @property
    def best(self) -> tuple[float, ...]:
        return max(self.curve, key=lambda check: check[1])

    def resume(self) -> int:
        """Load the checkpointed trees, and return their number."""
        n_trees = 0
        while saved := self._training.scratch.load(f"trees{n_trees}"):
            self.curve.append(tuple(saved["check"].tolist()))
            for name, array in self.trees.part(n_trees, n_trees + CHECK_ITERATIONS)._asdict().items():
                array[:] = saved[name]
            n_trees += len(saved["votes"])
        return n_trees

    def advance(self, first: int, stop: int) -> None:
        for at in range(first, stop, ROUND_ITERATIONS):
            self._grow(at, min(at + ROUND_ITERATIONS, stop))
        self.curve.append(self._check(stop))
        saved = {**self.trees.part(first, stop)._asdict(), "check": np.array(self.curve[-1])}
        self._training.scratch.save(f"trees{first}", saved)

    def _grow(self, first: int, stop: int) -> None:
        settings, rng = self._settings, np.random.default_rng([self._training.seed, 1, first])
        shares = self._weights.update(self.trees.part(self._n_in_weights, first))
        self._n_in_weights = first
        window = 2 * settings.context_frames + 1
        chosen = np.sort(rng.permutation(window * self._training.train.n_features)[:POOL_COLUMNS])
        features, offsets = np.divmod(chosen, window)
        pool, channels = self._weights.draw(shares, settings.pairs_per_tree, features, offsets, rng)
        shuffled = rng.permuted(np.tile(np.arange(len(chosen)), (stop - first, 1)), axis=1)
        candidates = np.sort(shuffled[:, : settings.features_per_tree])
        trees, weights = self.trees.part(first, stop), np.ones(len(pool), np.float32)
        columns = np.zeros_like(trees.features)
        grow_trees(pool, channels, weights, candidates, settings.learning_rate, columns, *trees[2:])
        trees.features[:], trees.offsets[:] = features[columns], offsets[columns]

    def _check(self, n_trees: int) -> tuple[float, ...]:
        trees, reference = self.trees.part(self._n_in_dev, n_trees), self._training.dev.reference
        self._n_in_dev = n_trees

        def add_trees(task: tuple[ColumnBlock, Array]) -> Array:
            block, scores = task
            add_votes(scores, block.bins, *trees)
            return scores.compress(block.is_frame, axis=1)

        scores = np.concatenate(gather(add_trees, self._dev), axis=1)
        sharpness = fit_sharpness(scores, reference.labels)
        return n_trees, uaauc(to_posteriors(scores, sharpness), reference), sharpness
