"""A trained network, applied to one stretch of frames."""

import numpy as np
import torch
from torch import Tensor

from vocevt.arrays import Arrays, Features, Posteriors
from vocevt.learners.networks.layers import Network, Perceptron
from vocevt.learners.scaling import standardise, standardised_change
from vocevt.learners.swapping import Swap
from vocevt.runtime.neural import device, require_torch

BEST = "best/"
"""How the names of the kept weights begin, among a model's arrays."""


class NetworkModel:
    def __init__(self, network: Network, arrays: Arrays) -> None:
        self._network = network
        self.context_frames = network.context_frames
        self._arrays = arrays
        self._weights = {
            name.removeprefix(BEST): torch.tensor(array, device=device())
            for name, array in arrays.items()
            if name.startswith(BEST)
        }

    def predict(self, features: Features) -> Posteriors:
        if not len(features):
            return self.predict(np.zeros((1, features.shape[1]), np.float32))[:0]
        require_torch("A network")
        values = self._with_margins(standardise(features, self._arrays))
        return _posteriors(self._network.logits(self._weights, values, values.new_ones(1, len(features))))

    def _with_margins(self, values: Features) -> Tensor:
        margin = self._network.margin_frames
        return torch.from_numpy(np.pad(values, ((margin, margin), (0, 0)), "edge")[None]).to(device())


class PerceptronModel(NetworkModel):
    _network: Perceptron

    def swapping(self, features: Features) -> Swap:
        """The first layer, which is most of the work, is only corrected for the swapped columns."""
        require_torch("A network")
        network, weights = self._network, self._weights
        sums = list(network.first_sums(weights, self._with_margins(standardise(features, self._arrays))))

        def swap(columns: list[int], values: Features) -> Posteriors:
            change = self._with_margins(standardised_change(features, columns, values, self._arrays))
            changes = network.first_changes(weights, columns, change)
            return _posteriors(network.logits_from(weights, map(torch.add, sums, changes)))

        return swap


def _posteriors(logits: Tensor) -> Posteriors:
    return logits[0].softmax(dim=1).cpu().numpy()
