"""Binned frames as the trees see them, one sub-batch after another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vocevt.arrays import Array
from vocevt.learners.balancing import Balancing, class_weights
from vocevt.learners.forest.growing import OnlineTree, SplitRules, finish, learn, start_growth
from vocevt.learners.forest.model import pack_trees, unpack_trees
from vocevt.learners.splitmix import new_stream
from vocevt.runtime.parallel import parallel_map
from vocevt.store.mapped import MappedArray
from vocevt.store.scratch import Scratch

_N_SUB_BATCHES_A_DRAW = 256


@dataclass(frozen=True)
class Growth:
    """One tree's task."""

    tree: OnlineTree
    sub_batches: Array
    """The numbers of those that it is shown."""
    may_split: bool = True


@dataclass(frozen=True)
class Stream:
    """Workers receive this, which holds no features."""

    name: str
    """It names the trees' checkpoints."""
    bins: MappedArray
    balancing: Balancing
    totals: Array
    """(n_classes,): the frames that the classes are weighted by."""
    rules: SplitRules
    final_split_frames: int | None
    is_poisson: bool
    seed: int
    scratch: Scratch

    def grow(self, growths: Sequence[Growth]) -> list[OnlineTree]:
        """Grow each tree as a task of its own, or take it from its checkpoint."""
        return list(parallel_map(self._grow_or_load, list(enumerate(growths)), f"Growing {self.name}"))

    def _grow_or_load(self, task: tuple[int, Growth]) -> OnlineTree:
        checkpoint = f"{self.name.replace(' ', '-')}-{task[0]}"
        grown = self.scratch.load(checkpoint)
        if grown is None:
            grown = pack_trees([self._grow(*task)])
            self.scratch.save(checkpoint, grown)
        return unpack_trees(grown)[0]

    def _grow(self, number: int, task: Growth) -> OnlineTree:
        """Show a tree its sub-batches in a fresh random order, since corpora come sorted by speaker."""
        balancing, bins = self.balancing, self.bins.open().reshape(-1)
        rules = self.rules if task.may_split else self.rules._replace(max_nodes=len(task.tree.nodes))
        rng = np.random.default_rng([self.seed, number, int(self.totals.sum())])
        n_frames = int(balancing.kept[task.sub_batches].sum())
        repeats = rng.poisson(1, n_frames) if self.is_poisson else None
        n_shown = n_frames if repeats is None else int(repeats.sum())
        growth = start_growth(task.tree, rules, class_weights(self.totals), n_shown, new_stream(rng))
        order = rng.permutation(task.sub_batches)
        for first in range(0, len(order), _N_SUB_BATCHES_A_DRAW):
            frames = balancing.draw(order[first : first + _N_SUB_BATCHES_A_DRAW], rng)
            if repeats is not None:
                frames, repeats = np.repeat(frames, repeats[: len(frames)]), repeats[len(frames) :]
            learn(growth, rules, bins, balancing.labels, frames)
        if self.final_split_frames:
            finish(growth, rules, bins, self.final_split_frames)
        return growth.tree()
