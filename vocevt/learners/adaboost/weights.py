"""The weights of all (frame, class) pairs of the training split, and pools drawn by them.

The update w <- w exp(-y h) after every tree comes to w = w0 exp(-y F), where F sums the votes so far. So the
split's weights are only worked out when a pool is drawn, and only F is carried along, in whole numbers.
"""

from dataclasses import dataclass, field

import numpy as np

from vocevt.arrays import Array, read_only
from vocevt.corpus.reference import UNSCORED
from vocevt.learners.adaboost.strips import Strip
from vocevt.learners.adaboost.trees import N_LANES, VOTES_PER_UNIT, Trees, add_votes
from vocevt.learners.balancing import class_weights
from vocevt.runtime.parallel import gather


@dataclass
class WeightedStrip:
    strip: Strip
    signs: Array
    """(n_classes, n_places): y, which is 1 for the frame's class and -1 for the others."""
    log_priors: Array
    """(n_places,): ln w0; minus infinity where there is no labelled frame."""
    scores: Array
    """(n_classes, n_places): the sum of the votes."""
    weights: Array = field(init=False)
    """(n_classes, n_places), over the strip's largest weight, which keeps them from underflowing."""

    def update(self, trees: Trees, rate: float) -> float:
        """Count these trees in, and return the log of the strip's total weight."""
        add_votes(self.scores, self.strip.bins, *trees)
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
        bins = self.strip.bins.take((features * self.strip.bins.shape[1] + offsets)[:, None] + places)
        return bins.T, 2 * labels + (self.signs[labels, places] > 0)


def _at_quantiles(weights: Array, quantiles: Array) -> Array:
    """Flat indices. A running sum is slow, so it is taken over groups and then inside the chosen ones."""
    groups = weights.reshape(-1, N_LANES)
    totals = np.einsum("ij->i", groups)
    ends = totals.cumsum(dtype=np.float64)
    targets = quantiles * ends[-1]
    chosen = ends.searchsorted(targets, "right")
    shares = (1 - (ends[chosen] - targets) / totals[chosen]).clip(0, 1 - 1e-9)
    inner = groups[chosen].cumsum(axis=1, dtype=np.float64)
    return np.asarray(chosen * N_LANES + (inner <= shares[:, None] * inner[:, -1:]).sum(axis=1))


class Weights:
    """At first every class has the same total weight, so the first pools are balanced."""

    def __init__(self, strips: list[Strip], labels: Array, n_classes: int, rate: float) -> None:
        self._rate = rate
        counts = np.array([np.count_nonzero(labels == label) for label in range(n_classes)])
        log_priors = np.append(np.log(class_weights(counts)), -np.inf).astype(np.float32)
        self.strips = []
        for strip in strips:
            own = np.full(len(strip.is_frame), UNSCORED, np.int8)
            own[strip.is_frame] = labels[strip.frames]
            if (own != UNSCORED).any():
                signs = np.where(own == np.arange(n_classes)[:, None], np.int8(1), np.int8(-1))
                self.strips.append(
                    WeightedStrip(strip, signs, log_priors[own], strip.blank_scores(n_classes))
                )

    def update(self, trees: Trees) -> Array:
        """Count these trees in, and return each strip's share of the weight."""
        log_totals = np.array(gather(lambda strip: strip.update(trees, self._rate), self.strips))
        totals = np.exp(log_totals - log_totals.max())
        return np.asarray(totals / totals.sum())

    def draw(
        self, shares: Array, n_pairs: int, features: Array, offsets: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """A pool (n_pairs, n_columns) and its channels. Pairs lie at even steps of weight within a strip."""
        counts = rng.multinomial(n_pairs, shares)
        tasks = [
            (strip, (np.arange(count) + rng.random()) / count)
            for strip, count in zip(self.strips, counts, strict=True)
            if count
        ]
        drawn = gather(lambda task: task[0].draw(task[1], features, offsets), tasks)
        bins, channels = zip(*drawn, strict=True)
        pool = np.ascontiguousarray(np.concatenate(bins)).view(np.uint8)
        return read_only(pool), np.concatenate(channels).astype(np.uint8)
