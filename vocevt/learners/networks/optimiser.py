"""AdamW and Muon (Jordan et al. 2024), with a running average of the weights.

PyTorch's Muon works in bfloat16, which most CPUs only emulate, and its optimisers take seconds to import.
"""

import math

import torch
from torch import Tensor

from vocevt.learners.networks.layers import OUTPUT, Parameters

_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.99


class Optimiser:
    def __init__(self, weights: Parameters, weight_decay: float, orthogonalise: bool) -> None:
        self.weights = weights
        self.averages = {name: weight.detach().clone() for name, weight in weights.items()}
        self._decay = weight_decay
        self._momenta = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        self._squares = {
            name: torch.zeros_like(weight)
            for name, weight in weights.items()
            if not orthogonalise or weight.ndim == 1 or name == OUTPUT
        }

    def state(self) -> Parameters:
        """Every tensor that a step changes. Writing into them restores a checkpoint."""
        groups = {"weight": self.weights, "average": self.averages}
        groups |= {"momentum": self._momenta, "square": self._squares}
        return {f"{kind}/{name}": value.detach() for kind in groups for name, value in groups[kind].items()}

    def update(self, name: str, gradient: Tensor, step: int, rate: float) -> None:
        """Update one parameter. Steps count from 1."""
        weight, momentum = self.weights[name].detach(), self._momenta[name]
        momentum.lerp_(gradient, 1 - _MOMENTUM)
        if weight.ndim > 1:
            weight.mul_(1 - rate * self._decay)
        if name in self._squares:
            square = self._squares[name].mul_(_SQUARE_MOMENTUM)
            square.addcmul_(gradient, gradient, value=1 - _SQUARE_MOMENTUM)
            unbiased = math.sqrt(1 - _SQUARE_MOMENTUM**step) / (1 - _MOMENTUM**step)
            weight.addcdiv_(momentum, square.sqrt().add_(1e-9), value=-rate * unbiased)
        else:
            direction = orthogonalised(gradient.lerp(momentum, _MOMENTUM).flatten(1))
            # This makes the step as long as a typical one of Adam's, so that one rate serves both.
            weight.sub_(direction.reshape(weight.shape), alpha=rate * 0.2 * math.sqrt(max(direction.shape)))
        # The average spans about the last tenth of the steps so far.
        self.averages[name].lerp_(weight, 10 / (step + 9))


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near one, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (torch.linalg.matrix_norm(matrix) + 1e-20)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
