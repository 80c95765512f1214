"""A second network over a window of posteriors (Brueckner and Schuller 2013)."""

from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Array, Arrays, Posteriors, Starts
from vocevt.corpus.reference import Reference
from vocevt.filters.base import Filter
from vocevt.filters.scales import log_odds
from vocevt.frames import BLOCK_FRAMES, widen
from vocevt.learners.networks.options import TrainingOptions
from vocevt.learners.scaling import scaling_of, standardise
from vocevt.runtime.neural import require_torch
from vocevt.runtime.parallel import gather

if TYPE_CHECKING:
    from vocevt.learners.networks.layers import Network

_FLOOR = 1e-4
_N_PARTS = 5
_MAX_PART_FRAMES = 3000


class Stacked(Filter):
    """A small network over a window of all classes' posteriors. Needs the extra `neural`."""

    type: Literal["stacked"] = "stacked"
    context_frames: int = Field(64, ge=0, le=300)
    """Frames to each side that the network sees."""
    layers: int = Field(2, ge=1, le=8)
    """Hidden layers."""
    units: int = Field(64, ge=4, le=1024)
    """ReLU units in each hidden layer."""
    epochs: int = Field(10, ge=1, le=1000)
    """The most epochs. The one that does best on a held-out fifth of dev is kept."""

    def fit(self, posteriors: Posteriors, dev: Reference, seed: int) -> Arrays:
        network = self._network()
        from vocevt.learners.networks.chunks import Dataset
        from vocevt.learners.networks.training import train

        values = log_odds(posteriors, _FLOOR, np.float32)
        scaling = scaling_of(values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64))
        values, held_out = standardise(values, scaling), _hold_out(dev.labels)
        options = TrainingOptions(
            self.epochs,
            epoch_frames=100_000,
            patience=4,
            learning_rate=0.002,
            weight_decay=0.5,
            batch_chunks=1024,
        )
        parts = Dataset(values, dev, ~held_out), Dataset(values, dev, held_out)
        return scaling | train(network, options, *parts, seed, scratch=None)

    def apply(self, fitted: Arrays, posteriors: Posteriors, starts: Starts) -> Posteriors:
        network = self._network()
        from vocevt.learners.networks.model import NetworkModel

        model, smoothed = NetworkModel(network, fitted), np.empty_like(posteriors)

        def smooth(recording: slice) -> None:
            raw, out = posteriors[recording], smoothed[recording]
            for first in range(0, len(raw), BLOCK_FRAMES):
                seen = widen(range(first, first + BLOCK_FRAMES), self.context_frames, len(raw))
                block = model.predict(log_odds(raw[seen.start : seen.stop], _FLOOR, np.float32))
                out[first : first + BLOCK_FRAMES] = block[first - seen.start :][:BLOCK_FRAMES]

        gather(smooth, [slice(*ends) for ends in pairwise(starts)])
        return smoothed

    def _network(self) -> "Network":
        require_torch("The filter stacked")
        from vocevt.learners.networks.layers import Perceptron

        return Perceptron(self.context_frames, self.layers, self.units, dropout=0.2)


def _hold_out(labels: Array) -> Array:
    """Mark every fifth part of dev as held out, except frames of a class that occurs nowhere else."""
    part_frames = min(_MAX_PART_FRAMES, max(1, len(labels) // (4 * _N_PARTS)))
    held_out = np.arange(len(labels)) // part_frames % _N_PARTS == _N_PARTS - 1
    return np.asarray(held_out & np.isin(labels, np.unique(labels[~held_out])))
