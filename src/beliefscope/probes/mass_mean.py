"""The mass-mean probe: θ = μ⁺ − μ⁻, with its threshold halfway between the two means."""

import numpy as np
from numpy.typing import NDArray

from beliefscope.probes.base import BatchedProbe, Floats


def mass_mean(x: Floats, y: NDArray[np.integer]) -> Floats:
    """x [row, …, dim] → θ […, dim]."""
    return x[y == 1].mean(0, dtype=np.float64) - x[y == 0].mean(0, dtype=np.float64)


class MassMeanProbe(BatchedProbe):
    def _solve(self, x: Floats, y: Floats, weights: Floats, counts: Floats) -> tuple[Floats, Floats]:
        x = x.astype(np.float64, copy=False)
        false, true = (own / own.sum(1, keepdims=True) @ x for own in (weights * (1 - y), weights * y))
        theta, share = true - false, counts / counts.sum(1, keepdims=True)
        # Dividing by the variance along θ changes no prediction, and keeps the sigmoid from saturating.
        along = theta @ x.T
        variance = (share * (along - (share * along).sum(1, keepdims=True)) ** 2).sum(1)
        coefficients = theta / np.maximum(variance / np.maximum((theta**2).sum(1), 1e-300), 1e-300)[:, None]
        return coefficients, -(coefficients * (true + false)).sum(1) / 2
