"""The online random forest (Saffari et al. 2009) with the balancing of Abou-Zleikha et al. (2014)."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Array, Arrays
from vocevt.corpus.reference import Reference
from vocevt.errors import ConfigError
from vocevt.learners.balancing import Balancing, class_weights
from vocevt.learners.base import Learner, Training
from vocevt.learners.binning import fit_edges, pack_bins
from vocevt.learners.forest.growing import OnlineTree, SplitRules, finish, learn, start_growth
from vocevt.learners.forest.model import Forest, pack_trees, unpack_trees
from vocevt.learners.forest.nodes import NODE
from vocevt.learners.splitmix import new_stream
from vocevt.runtime.parallel import parallel_map
from vocevt.store.mapped import MappedArray
from vocevt.store.scratch import Scratch

MAX_FEATURES = np.iinfo(NODE["feature"]).max + 1

_TASK_TREES = 5
_N_SUB_BATCHES_A_DRAW = 256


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

    def fit(self, training: Training) -> Arrays:
        balancing = Balancing.of(training.train.reference)
        edges = fit_edges(training.train, balancing, np.random.default_rng(training.seed))
        roots = pack_trees([OnlineTree.single_leaf(training.n_classes)] * self.trees)
        unseen = np.zeros(training.n_classes, np.int64)
        return self.learn_more(training, {**roots, "edges": edges, "class_totals": unseen})

    def learn_more(self, training: Training, forest: Arrays) -> Arrays:
        """Go on training a forest on this training split. Its earlier data is not needed."""
        totals = forest["class_totals"] + Balancing.of(training.train.reference).totals
        stream = _Stream(
            self,
            self._rules(training.train.n_features),
            training.train.reference,
            pack_bins(training.train, forest["edges"], training.scratch),
            totals,
            training.seed,
            training.scratch,
        )
        trees = unpack_trees(forest)
        groups = [(first, trees[first : first + _TASK_TREES]) for first in range(0, len(trees), _TASK_TREES)]
        grown = []
        for group in parallel_map(stream.grow_group, groups, "Growing trees"):
            grown += unpack_trees(group)
        return {**pack_trees(grown), "edges": forest["edges"], "class_totals": totals}

    def load(self, arrays: Arrays) -> Forest:
        return Forest.of(arrays, majority=self.vote == "majority")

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


@dataclass(frozen=True)
class _Stream:
    """The training split as the trees see it. Workers receive this, which holds no features."""

    settings: OnlineForest
    rules: SplitRules
    reference: Reference
    bins: MappedArray
    totals: Array
    seed: int
    scratch: Scratch

    @cached_property
    def _balancing(self) -> Balancing:
        return Balancing.of(self.reference)

    def grow_group(self, group: tuple[int, list[OnlineTree]]) -> Arrays:
        first, trees = group
        grown = self.scratch.load(f"trees-{first}")
        if grown is None:
            grown = pack_trees([self._grow(tree, number) for number, tree in enumerate(trees, first)])
            self.scratch.save(f"trees-{first}", grown)
        return grown

    def _grow(self, tree: OnlineTree, number: int) -> OnlineTree:
        """Show a tree the sub-batches in a fresh random order, since corpora come sorted by speaker."""
        balancing, bins = self._balancing, self.bins.open().reshape(-1)
        rng = np.random.default_rng([self.seed, number, int(self.totals.sum())])
        n_frames = int(balancing.totals.sum())
        repeats = rng.poisson(1, n_frames) if self.settings.bagging == "poisson" else None
        n_shown = n_frames if repeats is None else int(repeats.sum())
        growth = start_growth(tree, self.rules, class_weights(self.totals), n_shown, new_stream(rng))
        order = rng.permutation(balancing.n_sub_batches)
        for first in range(0, len(order), _N_SUB_BATCHES_A_DRAW):
            frames = balancing.draw(order[first : first + _N_SUB_BATCHES_A_DRAW], rng)
            if repeats is not None:
                frames, repeats = np.repeat(frames, repeats[: len(frames)]), repeats[len(frames) :]
            learn(growth, self.rules, bins, balancing.labels, frames)
        if self.settings.final_split_frames:
            finish(growth, self.rules, bins, self.settings.final_split_frames)
        return growth.tree()
