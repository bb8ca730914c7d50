"""The mass-mean probe: θ = μ⁺ − μ⁻, with its threshold halfway between the two means."""

import numpy as np
from numpy.typing import NDArray

from beliefscope.probes.base import Examples, Floats, LinearProbe


def mass_mean(x: Floats, y: NDArray[np.integer]) -> Floats:
    """x [row, …, dim] → θ […, dim]."""
    return x[y == 1].mean(0, dtype=np.float64) - x[y == 0].mean(0, dtype=np.float64)


class MassMeanProbe(LinearProbe):
    def _fit(self, examples: Examples) -> None:
        x, y, weight = examples.x, examples.y, examples.weight
        false, true = (np.average(x[y == label], 0, weight[y == label]) for label in (0, 1))
        theta = true - false
        # Dividing by the variance along θ changes no prediction, and keeps the sigmoid from saturating.
        variance = np.var(x @ theta) / max(theta @ theta, 1e-300)
        self.coef_ = theta / max(variance, 1e-300)
        self.intercept_ = float(-self.coef_ @ (true + false) / 2)
