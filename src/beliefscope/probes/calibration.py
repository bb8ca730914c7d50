"""Isotonic calibration: from a probe's logit to a probability."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.isotonic import IsotonicRegression

from beliefscope.probes.base import Floats


@dataclass(frozen=True)
class Calibration:
    """A non-decreasing map through these points, linear between them and constant beyond them."""

    logits: Floats
    probabilities: Floats

    @classmethod
    def fit(cls, logits: ArrayLike, y: ArrayLike) -> "Calibration":
        """The logits must be out of fold: a probe is overconfident on its own training rows."""
        isotonic = IsotonicRegression(y_min=0, y_max=1).fit(np.asarray(logits, dtype=np.float64), y)
        return cls(isotonic.X_thresholds_, isotonic.y_thresholds_)

    def __call__(self, logits: ArrayLike) -> Floats:
        return np.interp(np.asarray(logits, dtype=np.float64), self.logits, self.probabilities)


def brier(p: ArrayLike, y: ArrayLike) -> float:
    return float(np.mean((np.asarray(p) - np.asarray(y)) ** 2))


def reliability(p: ArrayLike, y: ArrayLike, bins: int = 10) -> tuple[Floats, Floats, Floats]:
    """For each occupied bin of equal width: its mean probability, its share of true labels, its count."""
    p, y = np.asarray(p, dtype=np.float64), np.asarray(y, dtype=np.float64)
    index = np.minimum((p * bins).astype(int), bins - 1)
    count = np.bincount(index).astype(np.float64)
    used = count > 0
    return np.bincount(index, p)[used] / count[used], np.bincount(index, y)[used] / count[used], count[used]


def calibration_error(p: ArrayLike, y: ArrayLike) -> float:
    stated, observed, count = reliability(p, y)
    return float(np.average(np.abs(stated - observed), weights=count))
