"""The exact Gaussian process (Rasmussen and Williams, 2006, algorithm 2.1)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import LinAlgError, cho_solve, cholesky, solve_triangular

from hearabouts.arrays import Floats
from hearabouts.errors import HearaboutsError
from hearabouts.gp.kernels import Kernel

__all__ = ["ExactGP"]


@dataclass(frozen=True, eq=False)
class ExactGP:
    """The posterior of a zero-mean process. All outputs share one factorisation, L Lᵀ = Kxx + σ²I.

    mean = K*x w, with w = (L Lᵀ)⁻¹ y; variance = 1 − ‖L⁻¹ Kx*‖².
    """

    kernel: Kernel
    inputs: Floats  # X (n, d)
    weights: Floats  # w (n, outputs)
    L: Floats  # (n, n)

    @classmethod
    def fit(cls, kernel: Kernel, x: Floats, y: Floats, *, noise: float | Floats) -> Self:
        """Condition on ``y`` (n, outputs) at ``x`` (n, d). ``noise`` is σ², for all rows or for each."""
        K = kernel(x, x)
        np.fill_diagonal(K, 1 + noise)
        try:
            L = cholesky(K.T, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            raise HearaboutsError("the inputs are too alike for so little noise; raise noise") from None
        return cls(kernel, x, cho_solve((L, True), y, check_finite=False), L)

    def mean(self, x: Floats) -> Floats:
        """(points, outputs)"""
        return self.kernel(x, self.inputs) @ self.weights

    def variance(self, x: Floats) -> Floats:
        """(points,): of the process itself, without the noise."""
        v = solve_triangular(self.L, self.kernel(x, self.inputs).T, lower=True, check_finite=False)
        explained: Floats = np.einsum("ij,ij->j", v, v)
        return np.maximum(1 - explained, 0)
