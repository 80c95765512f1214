"""The online random forest (Saffari et al. 2009) with the balancing of Abou-Zleikha et al. (2014)."""

import math
from functools import partial
from itertools import chain
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from vocevt.arrays import Array, Arrays
from vocevt.errors import ConfigError
from vocevt.learners.balancing import Balancing
from vocevt.learners.base import Learner, Training
from vocevt.learners.binning import fit_edges, to_bins
from vocevt.learners.forest.growing import OnlineTree, SplitRules
from vocevt.learners.forest.model import Forest, pack_trees, unpack_trees
from vocevt.learners.forest.nodes import NODE
from vocevt.learners.forest.reservoir import Reservoir
from vocevt.learners.forest.stacking import (
    N_FOLDS,
    StackedForests,
    assign_folds,
    bin_windows,
    grow_second,
    out_of_bag,
    posterior_windows,
)
from vocevt.learners.forest.stream import Growth, Stream
from vocevt.runtime.parallel import gather, in_background
from vocevt.store.mapped import MappedArray

MAX_FEATURES = np.iinfo(NODE["feature"]).max + 1


class OnlineForest(Learner):
    """The online random forest. The defaults are those of Abou-Zleikha et al. (2014)."""

    type: Literal["online-forest"] = "online-forest"
    reads_dev: ClassVar[bool] = False
    trees: int = Field(100, ge=1, le=10_000)
    """How many trees to grow."""
    max_depth: int = Field(141, ge=1, le=100_000)
    """Leaves at this depth do not split."""
    max_leaves: int | None = Field(None, ge=2, le=2**30)
    """A cap for each tree, which bounds the model's size. A full tree still updates its leaves' counts."""
    features_per_split: int | None = Field(None, ge=1)
    """How many features a leaf draws for a split; null is a third of those in use."""
    frames_per_split: int = Field(300, ge=2, le=10_000_000)
    """How many frames a leaf gathers before it splits."""
    least_leaf_frames: int = Field(1, ge=1, le=10_000_000)
    """A split leaves at least this many of the gathered frames on each side."""
    least_gain: float = Field(0, ge=0)
    """A split must lower the Gini impurity, times the leaf's weighted frames, by more than this."""
    inherit_frames: bool = False
    """Children keep the frames that their parent gathered, so a frame helps to choose splits at every depth."""
    final_split_frames: int | None = Field(None, ge=2)
    """After the last frame, leaves that have gathered this many frames split too; null skips this step."""
    bagging: Literal["none", "poisson"] = "none"
    """`poisson` shows a tree each frame Poisson(1) times, as Saffari et al. do."""
    vote: Literal["mean", "majority"] = "mean"
    """Posteriors are the mean of the leaves' class distributions, or each class's share of the trees' votes."""
    frame_step: int = Field(1, ge=1, le=100)
    """Learn from one frame in this many. Features over long windows hardly change from one frame to the next."""
    garbage_ratio: float = Field(1, gt=0, le=1000)
    """How many garbage frames a tree draws for each event frame."""
    reservoir_frames: int = Field(0, ge=0, le=10_000_000)
    """The model keeps this many training frames, a byte for each feature, to regrow trees on when it is continued."""
    second_trees: int = Field(0, ge=0, le=10_000)
    """The trees of a second forest, which decides from the first one's posteriors around each frame."""

    @model_validator(mode="after")
    def _check_folds(self) -> Self:
        if self.second_trees and self.trees < N_FOLDS:
            raise ValueError(f"with second_trees, trees must be at least {N_FOLDS}")
        return self

    def fit(self, training: Training) -> Arrays:
        balancing = self._balancing(training)
        edges = fit_edges(training.train, balancing, np.random.default_rng(training.seed), self.frame_step)
        roots = pack_trees([OnlineTree.single_leaf(training.n_classes)] * self.trees)
        unseen = np.zeros(training.n_classes, np.int64)
        return self._learn(training, balancing, {**roots, "edges": edges, "class_totals": unseen})

    def learn_more(self, training: Training, forest: Arrays) -> Arrays:
        """Go on training a forest on this training split. Its earlier data is not needed."""
        return self._learn(training, self._balancing(training), forest)

    def _learn(self, training: Training, new: Balancing, forest: Arrays) -> Arrays:
        reservoir, edges = self._reservoir(forest), forest["edges"]
        at_hand = new.followed_by(reservoir.balancing(self.garbage_ratio))
        stream = Stream(
            "trees",
            self._pack_bins(training, edges, reservoir, len(at_hand.labels)),
            at_hand,
            forest["class_totals"] + new.totals,
            self._rules(training.train.n_features),
            self.final_split_frames,
            self.bagging == "poisson",
            training.seed,
            training.scratch,
        )
        folds = assign_folds(training.train.reference)
        trees = stream.grow(self._plan(unpack_trees(forest), stream, folds))
        arrays = {**pack_trees(trees), "edges": edges, "class_totals": stream.totals}
        window_bins = np.empty((len(at_hand.labels), 0), np.uint8)
        if self.second_trees:
            forests = gather(
                lambda fold: self._first(arrays | pack_trees(trees[fold::N_FOLDS])), range(N_FOLDS)
            )
            posteriors = out_of_bag(
                forests, stream.bins.open(), folds.astype(np.int8).repeat(np.diff(new.starts))
            )
            window_bins = bin_windows(posteriors, training.train.reference.starts, self.frame_step)
            window_bins = np.concatenate([window_bins, reservoir.window_bins])
        with in_background(partial(self._refill, reservoir, stream, window_bins, new.labels)) as refilled:
            if self.second_trees:
                arrays |= grow_second(stream, trees, edges, window_bins, self.second_trees)
        return arrays | refilled.result()

    def _refill(self, reservoir: Reservoir, stream: Stream, window_bins: Array, labels: Array) -> Arrays:
        if not self.reservoir_frames:
            return {}
        rng = np.random.default_rng([stream.seed, int(stream.totals.sum())])
        return reservoir.refilled(
            stream.bins.open(), window_bins, labels, self.reservoir_frames, rng
        ).arrays()

    def load(self, arrays: Arrays) -> Forest | StackedForests:
        first = self._first(arrays)
        return (
            StackedForests.of(first, arrays, majority=self.vote == "majority") if self.second_trees else first
        )

    def _first(self, arrays: Arrays) -> Forest:
        return Forest.of(arrays, majority=self.vote == "majority")

    def _plan(self, trees: list[OnlineTree], stream: Stream, folds: Array) -> list[Growth]:
        """Say what each tree is shown. The stream has a new sub-batch for each of `folds`, and then the reservoir's.

        With a reservoir, the oldest trees are grown again: as large a share as the stream holds of all events so
        far. The others go on counting in their leaves, and do not split, which bounds the model's size.
        """
        n_regrown, root = 0, OnlineTree.single_leaf(len(stream.totals))
        if self.reservoir_frames:
            n_regrown = math.ceil(
                len(trees) * stream.balancing.totals[1:].sum() / max(stream.totals[1:].sum(), 1)
            )
        kept, growths = trees[n_regrown:], []
        old = np.arange(len(folds), stream.balancing.n_sub_batches)
        for number in range(len(trees)):
            new = np.flatnonzero(folds != number % N_FOLDS) if self.second_trees else np.arange(len(folds))
            if number < len(kept):
                growths.append(Growth(kept[number], new, may_split=not self.reservoir_frames))
            else:
                growths.append(Growth(root, np.concatenate([new, old])))
        return growths

    def _balancing(self, training: Training) -> Balancing:
        reference = training.train.reference
        balancing = Balancing.of(reference, self.frame_step, self.garbage_ratio)
        for label, name in enumerate(reference.classes, 1):
            if not balancing.totals[label] and label in reference.labels:
                raise ConfigError(
                    f"With model.frame_step at {self.frame_step}, no frame of {name} is left to learn from. Lower it."
                )
        return balancing

    def _reservoir(self, forest: Arrays) -> Reservoir:
        n_classes = len(forest["class_totals"])
        n_windows = len(posterior_windows(n_classes).names) if self.second_trees else 0
        return Reservoir.of(
            forest if self.reservoir_frames else {}, n_classes, forest["edges"].shape[1], n_windows
        )

    def _pack_bins(
        self, training: Training, edges: Array, reservoir: Reservoir, n_frames: int
    ) -> MappedArray:
        """Write the bins of the split's frames, and then the reservoir's, to one mapped file."""
        path = (training.scratch.folder / "bins.u8").absolute()
        bins = MappedArray(str(path), (n_frames, edges.shape[1]), np.dtype(np.uint8))
        bins.write(
            chain(training.train.converted(partial(to_bins, edges=edges), self.frame_step), [reservoir.bins])
        )
        return bins

    def _rules(self, n_features: int) -> SplitRules:
        if (self.features_per_split or 0) > n_features:
            raise ConfigError(
                f"model.features_per_split is {self.features_per_split}, and only {n_features} features are in "
                "use. Lower it, or set it to null for a third of them."
            )
        if n_features > MAX_FEATURES:
            raise ConfigError(
                f"A forest takes at most {MAX_FEATURES} features, and these are {n_features}. Set columns."
            )
        return SplitRules(
            n_features,
            self.features_per_split or max(1, round(n_features / 3)),
            self.frames_per_split,
            self.least_leaf_frames,
            float(self.least_gain),
            self.max_depth,
            2 * (self.max_leaves or 2**31) - 1,
            self.inherit_frames,
        )
