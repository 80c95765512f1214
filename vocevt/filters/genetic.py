"""Gosztolya's weighted moving average, whose weights a genetic search finds."""

from typing import Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Array, Arrays
from vocevt.filters.kernels import convolve, gather_windows, hat_basis
from vocevt.filters.per_class import ClassFilter, LabelledSignal
from vocevt.filters.scales import fit_rescaling
from vocevt.filters.search import Search
from vocevt.metrics.frame import auc_between
from vocevt.runtime.progress import track
from vocevt.store.tables import Row

_SAMPLE = 4096, 16_384
"""How many event frames and other frames rank the individuals."""
_BATCH = 32


class Genetic(Search, ClassFilter):
    """A weighted moving average whose weights a genetic algorithm tunes for the AUC on dev (Gosztolya)."""

    type: Literal["genetic"] = "genetic"
    context_frames: int = Field(64, ge=1, le=500)
    """Frames on each side: 64 gives 129 weights."""
    gene_spacing_frames: int = Field(8, ge=1, le=500)
    """Frames from one gene to the next: 8 gives 17 genes."""

    def basis(self) -> Array:
        """The (n_genes, n_weights) matrix that interpolates genes into weights."""
        return hat_basis([*range(0, self.context_frames, self.gene_spacing_frames), self.context_frames])

    def fit_class(self, dev: LabelledSignal, rng: np.random.Generator) -> Arrays:
        basis = self.basis()
        generations = self.evolve(_SampledFitness(dev, basis), len(basis), rng)
        best, winner, history = -1.0, basis[0], []
        exact: dict[bytes, float] = {}
        for genes, scores in track(generations, f"Breeding the filter for {dev.label}", self.generations + 1):
            weights = genes[0] @ basis / (genes[0] @ basis).sum()
            if (key := weights.tobytes()) not in exact:
                exact[key] = dev.auc(convolve(dev.scores, dev.starts, weights))
            if exact[key] > best:
                best, winner = exact[key], weights
            history.append([best, max(0, exact[key] - (scores[0] - scores.mean()))])
        rescaling = fit_rescaling(convolve(dev.scores, dev.starts, winner), dev.scores, np.abs(winner).sum())
        return {"weights": winner, "fitness": np.array(history), **rescaling}

    def class_tables(self, fitted: Arrays) -> dict[str, list[Row]]:
        fitness: list[Row] = [
            {"generation": generation, "best": best, "mean": mean}
            for generation, (best, mean) in enumerate(fitted["fitness"].tolist())
        ]
        return super().class_tables(fitted) | {"fitness": fitness}


class _SampledFitness:
    """Scores individuals on a sample of dev. A filter is linear, so each gene's response is found once."""

    def __init__(self, dev: LabelledSignal, basis: Array) -> None:
        frames = dev.sample(*_SAMPLE)
        windows = gather_windows(dev.scores, dev.starts, frames, basis.shape[1] // 2)
        self._responses = np.hstack([basis @ block.T for block in windows]).astype(np.float32)
        self._n_positives, self._sums = np.count_nonzero(dev.truth[frames]), basis.sum(axis=1)

    def __call__(self, genes: Array) -> Array:
        aucs = [
            auc_between(scores[: self._n_positives], scores[self._n_positives :])
            for first in range(0, len(genes), _BATCH)
            for scores in genes[first : first + _BATCH].astype(np.float32) @ self._responses
        ]
        # Scaling weights to sum to one keeps the order of the scores only if their sum is positive.
        return np.where(genes @ self._sums > 0, aucs, 0)
