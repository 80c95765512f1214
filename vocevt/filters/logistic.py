"""Logistic regression by Newton's method, for up to a few hundred inputs."""

import numpy as np

from vocevt.arrays import Array

_N_CURVATURE_CASES = 3000


def sigmoid(values: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-values.clip(-80, 80))))


def fit_logistic(signed: Array, penalty: Array, start: Array | None = None) -> Array:
    """The w that minimises mean(log(1 + exp(-signed w))) + w' penalty w / 2.

    `signed` is (n_cases, n_inputs), with the rows of negative cases negated. A good `start` saves steps.
    """

    def loss_at(weights: Array) -> tuple[float, Array]:
        """The loss, and each case's probability of being misclassified."""
        margins = signed @ weights.astype(signed.dtype)
        losses = np.log1p(np.exp(-np.abs(margins).clip(max=80))) - margins.clip(max=0)
        return float(losses.mean(dtype=np.float64) + weights @ penalty @ weights / 2), sigmoid(-margins)

    weights = np.zeros(signed.shape[1]) if start is None else start
    reached, wrong = loss_at(weights)
    for _ in range(30):
        gradient = penalty @ weights - wrong @ signed / len(signed)
        step = np.linalg.solve(_curvature(signed, wrong * (1 - wrong)) + penalty, gradient)
        while (tried := loss_at(weights - step))[0] > reached:
            step /= 2
        weights, gain, (reached, wrong) = weights - step, reached - tried[0], tried
        if gain < 1e-4 * reached:
            break
    return weights


def _curvature(signed: Array, shares: Array) -> Array:
    """Estimate the loss's Hessian from a sample of the cases, drawn by their shares in it."""
    totals = shares.cumsum(dtype=np.float64)
    each = totals[-1] / _N_CURVATURE_CASES
    drawn = signed[totals.searchsorted((np.arange(_N_CURVATURE_CASES) + 0.5) * each)]
    return np.asarray(drawn.T @ drawn * (each / len(signed)))
