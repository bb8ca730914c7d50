"""A fitted, calibrated linear probe as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beliefscope.probes.base import Floats
from beliefscope.probes.calibration import Calibration


def distances(x: Floats, mean: Floats, std: Floats) -> Floats:
    """[row] the root mean square of each row's z-scores. It is about 1 for a row like the training rows."""
    return np.sqrt(np.mean(((x - mean) / np.where(std > 0, std, 1)) ** 2, axis=1))


@dataclass(frozen=True)
class Scorer:
    weight: Floats  # [dim]
    bias: float
    calibration: Calibration
    mean: Floats  # [dim] of the training activations
    std: Floats  # [dim]
    far_beyond: float  # a row whose distance exceeds this is unlike the training rows

    def logits(self, x: Floats) -> Floats:
        return x @ self.weight + self.bias

    def p_true(self, x: Floats) -> Floats:
        return self.calibration(self.logits(x))

    def is_far(self, x: Floats) -> NDArray[np.bool_]:
        return distances(x, self.mean, self.std) > self.far_beyond

    def to_arrays(self) -> dict[str, Floats]:
        values = {name: getattr(self, name) for name in ("weight", "bias", "mean", "std", "far_beyond")}
        values |= {
            "knot_logits": self.calibration.logits,
            "knot_probabilities": self.calibration.probabilities,
        }
        return {name: np.ascontiguousarray(value, dtype=np.float64) for name, value in values.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> "Scorer":
        calibration = Calibration(arrays["knot_logits"], arrays["knot_probabilities"])
        bias, far_beyond = arrays["bias"].item(), arrays["far_beyond"].item()
        return cls(arrays["weight"], bias, calibration, arrays["mean"], arrays["std"], far_beyond)
