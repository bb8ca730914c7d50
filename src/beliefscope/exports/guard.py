"""Tell from a residual that a text is unlike those that a probe was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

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


@dataclass(frozen=True)
class Guard:
    ellipsoid: Ellipsoid
    far_beyond: float
    # A linear probe that is positive for scrambled words. It is zero if there were none to train on.
    nonsense_weight: Floats  # [dim]
    nonsense_bias: float

    def is_far(self, x: Floats) -> NDArray[np.bool_]:
        return self.ellipsoid.distances(x) > self.far_beyond

    def is_nonsense(self, x: Floats) -> NDArray[np.bool_]:
        return x @ self.nonsense_weight + self.nonsense_bias > 0

    def to_arrays(self) -> dict[str, Floats]:
        values = vars(self.ellipsoid) | {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return {
            PREFIX + name: np.ascontiguousarray(value, dtype=np.float64) for name, value in values.items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> Self:
        ellipsoid = Ellipsoid(*(arrays[PREFIX + field.name] for field in fields(Ellipsoid)))
        far_beyond, weight, bias = (arrays[PREFIX + field.name] for field in fields(cls)[1:])
        return cls(ellipsoid, far_beyond.item(), weight, bias.item())
