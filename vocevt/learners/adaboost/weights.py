"""The weights of all (frame, class) pairs of the training split, and pools drawn by them.

The update w <- w exp(-y h) after every tree comes to w = w0 exp(-y F), where F sums the votes so far. So the
split's weights are only worked out when a pool is drawn, and only F is carried along, in whole numbers.
"""

from dataclasses import dataclass, field

import numpy as np

from vocevt.arrays import Array, read_only
from vocevt.corpus.reference import UNSCORED
from vocevt.learners.adaboost.blocks import ColumnBlock
from vocevt.learners.adaboost.trees import N_LANES, VOTES_PER_UNIT, BoostedTrees, add_votes
from vocevt.learners.balancing import class_weights
from vocevt.runtime.parallel import gather


@dataclass
class WeightedBlock:
    block: ColumnBlock
    signs: Array
    """(n_classes, n_places): y, which is 1 for the frame's class and -1 for the others."""
    log_priors: Array
    """(n_places,): ln w0; minus infinity where there is no labelled frame."""
    scores: Array
    """(n_classes, n_places): the sum of the votes."""
    weights: Array = field(init=False)
    """(n_classes, n_places), over the block's largest weight, which keeps them from underflowing."""

    def update(self, trees: BoostedTrees, rate: float) -> float:
        """Add these trees' votes, and return the log of the block's total weight."""
        add_votes(self.scores, self.block.bins, *trees)
        exponents = np.multiply(self.scores, self.signs, dtype=np.float32)
        exponents *= -rate / VOTES_PER_UNIT
        exponents += self.log_priors
        largest = exponents.max()
        exponents -= largest
        self.weights = np.exp(exponents, out=exponents)
        return float(largest) + float(np.log(self.weights.sum()))

    def draw(self, quantiles: Array, features: Array, offsets: Array) -> tuple[Array, Array]:
        """The bins at (features, offsets), and the channels, of the pairs at these quantiles of weight."""
        labels, places = np.divmod(_at_quantiles(self.weights, quantiles), self.weights.shape[1])
        bins = self.block.bins.take((features * self.block.bins.shape[1] + offsets)[:, None] + places)
        return bins.T, 2 * labels + (self.signs[labels, places] > 0)


def _at_quantiles(weights: Array, quantiles: Array) -> Array:
    """The flat indices at these quantiles of the weight. For speed, a group is found first, then a place."""
    groups = weights.reshape(-1, N_LANES)
    totals = np.einsum("ij->i", groups)
    ends = totals.cumsum(dtype=np.float64)
    targets = quantiles * ends[-1]
    chosen = ends.searchsorted(targets, "right")
    shares = (1 - (ends[chosen] - targets) / totals[chosen]).clip(0, 1 - 1e-9)
    inner = groups[chosen].cumsum(axis=1, dtype=np.float64)
    return np.asarray(chosen * N_LANES + (inner <= shares[:, None] * inner[:, -1:]).sum(axis=1))


class PairWeights:
    """The weights of the training split. All classes start with the same total, which balances them."""

    def __init__(self, blocks: list[ColumnBlock], labels: Array, n_classes: int, rate: float) -> None:
        self._rate = rate
        counts = np.array([np.count_nonzero(labels == label) for label in range(n_classes)])
        log_priors = np.append(np.log(class_weights(counts)), -np.inf).astype(np.float32)
        self.blocks = []
        for block in blocks:
            targets = np.full(len(block.is_frame), UNSCORED, np.int8)
            targets[block.is_frame] = labels[block.frames]
            if (targets != UNSCORED).any():
                signs = np.where(targets == np.arange(n_classes)[:, None], np.int8(1), np.int8(-1))
                scores = block.blank_scores(n_classes)
                self.blocks.append(WeightedBlock(block, signs, log_priors[targets], scores))

    def update(self, trees: BoostedTrees) -> Array:
        """Add these trees' votes, and return each block's share of the weight."""
        log_totals = np.array(gather(lambda block: block.update(trees, self._rate), self.blocks))
        totals = np.exp(log_totals - log_totals.max())
        return np.asarray(totals / totals.sum())

    def draw(
        self, shares: Array, n_pairs: int, features: Array, offsets: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """A pool (n_pairs, n_columns) and its channels. Pairs lie at even steps of weight within a block."""
        counts = rng.multinomial(n_pairs, shares)
        tasks = [
            (block, (np.arange(count) + rng.random()) / count)
            for block, count in zip(self.blocks, counts, strict=True)
            if count
        ]
        drawn = gather(lambda task: task[0].draw(task[1], features, offsets), tasks)
        bins, channels = zip(*drawn, strict=True)
        pool = np.ascontiguousarray(np.concatenate(bins)).view(np.uint8)
        return read_only(pool), np.concatenate(channels).astype(np.uint8)
