"""Choosing the weights of the evidence, on scans that were held out."""

from collections.abc import Callable

import numpy as np

from hearabouts.arrays import Floats, Ints
from hearabouts.locator.auto.evidence import posterior

__all__ = ["Loss", "distance_loss", "room_loss", "tune_sharpness", "tune_weights"]

Loss = Callable[[Floats], tuple[float, Floats]]
"""From (scans, cells) beliefs, a loss and its derivative by each cell's log-likelihood."""

_CAUTION = 0.01  # doubling or halving a weight must cut the held-out loss by half a percent
_FEW_GROUPS = 60  # with fewer held-out groups than this, the caution grows
_ROOM_GROUPS = 3  # what the runs of one sitting are worth


def tune_weights(evidence: Floats, prior: Floats, loss: Loss, usual: Floats, groups: int) -> Floats:
    """The weights w = usual × eᵘ that minimise log(loss) + caution × ‖u‖²."""
    from scipy.optimize import minimize

    caution = _CAUTION * max(1, _FEW_GROUPS / groups)
    evidence -= evidence.max(axis=2, keepdims=True)

    def objective(u: Floats) -> tuple[float, Floats]:
        weights = usual * np.exp(u)
        value, slope = loss(posterior(evidence, weights, prior))
        gradient = weights * (evidence.reshape(len(u), -1) @ slope.ravel()) / value
        return np.log(value) + caution * (u @ u), gradient + 2 * caution * u

    options = {"maxfun": 12, "ftol": 1e-5, "gtol": 5e-4}
    found = minimize(objective, 0 * usual, jac=True, bounds=[(-3, 3)] * len(usual), options=options)
    weights: Floats = usual * np.exp(found.x)
    return weights


def tune_sharpness(evidence: Floats, prior: Floats, loss: Loss, weights: Floats) -> float:
    """One factor for all the weights. Held-out scans of a room say too little of another day to do more."""
    total = np.tensordot(weights.astype(np.float32), evidence, 1)[None]
    return float(tune_weights(total, prior, loss, np.ones(1), _ROOM_GROUPS)[0])


def distance_loss(cells: Floats, truth: Floats) -> Loss:
    """The mean distance from each posterior's mean to the true position."""

    def loss(belief: Floats) -> tuple[float, Floats]:
        mean = belief @ cells
        miss = mean - truth.astype(cells.dtype)
        distance = np.sqrt(np.vecdot(miss, miss) + 1e-4)
        pull = miss / (len(miss) * distance[:, None])
        return float(distance.mean()), belief * (pull @ cells.T - np.vecdot(pull, mean)[:, None])

    return loss


def room_loss(truth: Ints) -> Loss:
    """The mean −log probability of the true room, plus 0.1 so that easy surveys do not breed certainty."""
    rows = np.arange(len(truth))

    def loss(belief: Floats) -> tuple[float, Floats]:
        right = belief[rows, truth]
        slope = belief.copy()
        slope[rows, truth] -= 1
        slope *= (right / (right + 1e-3) / len(rows))[:, None]
        return 0.1 - float(np.log(right + 1e-3).mean()), slope

    return loss
