"""The answer checker as plain arrays: a linear probe, stacked with the answer's log-probability."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from beliefscope.exports.guard import PREFIX, Ellipsoid
from beliefscope.probes.base import Floats
from beliefscope.probes.calibration import SUREST


def likelihood_features(log_probability: ArrayLike, tokens: ArrayLike) -> Floats:
    """[row, 2] an answer's total log-probability, and its mean over the tokens."""
    total = np.asarray(log_probability, dtype=np.float64)
    return np.column_stack([total, total / np.maximum(tokens, 1)])


@dataclass(frozen=True)
class Checker:
    weight: Floats  # [dim]
    bias: float
    stack_weight: Floats  # [3] of the probe's logit, and of `likelihood_features`
    stack_bias: float

    def logits(self, x: Floats) -> Floats:
        """The probe's own logits, before they are stacked with the log-probability."""
        return x @ self.weight + self.bias

    def p_correct(self, logits: ArrayLike, log_probability: ArrayLike, tokens: ArrayLike) -> Floats:
        features = np.column_stack([np.asarray(logits), likelihood_features(log_probability, tokens)])
        return SUREST + (1 - 2 * SUREST) * expit(features @ self.stack_weight + self.stack_bias)

    def to_arrays(self) -> dict[str, Floats]:
        return {name: np.ascontiguousarray(value, dtype=np.float64) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> Self:
        return cls(
            arrays["weight"], arrays["bias"].item(), arrays["stack_weight"], arrays["stack_bias"].item()
        )


@dataclass(frozen=True)
class QuestionGuard:
    """Tells from the residual before the answer, at the probe's first layer, that a question is of another kind."""

    ellipsoid: Ellipsoid
    far_beyond: float

    def is_far(self, x: Floats) -> NDArray[np.bool_]:
        return self.ellipsoid.distances(x) > self.far_beyond

    def to_arrays(self) -> dict[str, Floats]:
        values = vars(self.ellipsoid) | {"far_beyond": self.far_beyond}
        return {
            PREFIX + name: np.ascontiguousarray(value, dtype=np.float64) for name, value in values.items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> Self:
        ellipsoid = Ellipsoid(*(arrays[PREFIX + field.name] for field in fields(Ellipsoid)))
        return cls(ellipsoid, arrays[f"{PREFIX}far_beyond"].item())
