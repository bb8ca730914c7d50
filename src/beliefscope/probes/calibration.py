"""Calibration: from a probe's logit to a probability."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from beliefscope.probes.base import Floats

SUREST = 0.01  # a few hundred rows cannot justify a probability closer to 0 or 1
FLATTEST = 1e-3


@dataclass(frozen=True)
class Calibration:
    """A non-decreasing map through these points, linear between them and constant beyond them."""

    logits: Floats
    probabilities: Floats

    @classmethod
    def fit(cls, logits: ArrayLike, y: ArrayLike) -> "Calibration":
        """Isotonic. The logits must be out of fold: a probe is overconfident on its own training rows."""
        isotonic = IsotonicRegression(y_min=0, y_max=1).fit(np.asarray(logits, dtype=np.float64), y)
        return cls(isotonic.X_thresholds_, isotonic.y_thresholds_)

    @classmethod
    def sigmoid(cls) -> "Calibration":
        """For logits that `platt` has turned into log-odds."""
        log_odds = np.linspace(-25, 25, 1001)
        return cls(log_odds, SUREST + (1 - 2 * SUREST) * expit(log_odds))

    def __call__(self, logits: ArrayLike) -> Floats:
        return np.interp(np.asarray(logits, dtype=np.float64), self.logits, self.probabilities)


def platt(logits: ArrayLike, y: ArrayLike) -> tuple[float, float]:
    """The slope and intercept that turn out-of-fold logits into log-odds. Unlike isotonic steps, it keeps their ranking."""
    fitted = LogisticRegression().fit(np.asarray(logits, dtype=np.float64)[:, None], y)
    if (
        fitted.coef_.item() < FLATTEST
    ):  # the probe knows nothing, so every probability is close to the base rate
        return FLATTEST, float(logit(np.asarray(y).mean()))
    return fitted.coef_.item(), fitted.intercept_.item()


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
