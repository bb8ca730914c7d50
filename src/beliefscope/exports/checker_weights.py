"""The answer checker as plain arrays: a linear probe, stacked with the answer's log-probability."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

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
