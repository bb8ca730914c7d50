"""Tell from a residual that a text is unlike those that a probe was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beliefscope.probes.base import Floats

MOST_AXES = 128
PREFIX = "guard_"  # of its arrays in an export


@dataclass(frozen=True)
class Ellipsoid:
    """A Gaussian model of standardised activations: its main axes, and one spread for all other directions."""

    mean: Floats  # [dim]
    std: Floats  # [dim]
    axes: Floats  # [axis, dim]
    spreads: Floats  # [axis + 1] along each axis, and then off them

    @classmethod
    def fit(cls, x: Floats) -> Self:
        from sklearn.utils.extmath import randomized_svd

        mean, std = x.mean(0, dtype=np.float64), x.std(0, dtype=np.float64)
        std[std == 0] = 1
        z, count = (x - mean) / std, max(1, min(MOST_AXES, len(x) // 4, x.shape[1] // 2))
        _, singular, axes = randomized_svd(z, count, n_iter=2, random_state=0)
        along = singular**2 / len(x)
        off = max(np.square(z).sum() / len(x) - along.sum(), 0) / max(x.shape[1] - count, 1)
        return cls(mean, std, axes, np.sqrt(np.maximum(np.append(along, off), 1e-6)))

    def distances(self, x: Floats) -> Floats:
        """[row] the Mahalanobis distance over the root of the width, which is about 1 for a training row."""
        z = (x - self.mean) / self.std
        along = z @ self.axes.T
        off = np.square(z - along @ self.axes).sum(1) / self.spreads[-1] ** 2
        return np.sqrt((np.square(along / self.spreads[:-1]).sum(1) + off) / z.shape[1])
