"""A trained network, applied to one stretch of frames."""

import numpy as np
import torch

from vocevt.arrays import Arrays, Features, Posteriors
from vocevt.learners.networks.layers import Network
from vocevt.learners.scaling import standardise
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
        margin = self._network.margin_frames
        padded = np.pad(standardise(features, self._arrays), ((margin, margin), (0, 0)), "edge")
        values = torch.from_numpy(padded[None]).to(device())
        logits = self._network.logits(self._weights, values, values.new_ones(1, len(features)))
        return logits[0].softmax(dim=1).cpu().numpy()
