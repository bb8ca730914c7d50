"""The score above which the monitor gives an alarm.

Take the threshold to be the (k + 1)-th highest of n harmless scores. Its false-positive rate exceeds α only if at most k
of those scores lie in the top share α of their distribution, which has the probability Binomial(n, α) ≤ k. So the
largest k for which that is at most 1 − confidence keeps the promise, whatever the distribution is.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr


def alarm_threshold(harmless: ArrayLike, rate: float, confidence: float) -> float | None:
    """None if there are too few scores."""
    scores = np.sort(np.asarray(harmless, dtype=float))[::-1]
    is_safe = bdtr(np.arange(len(scores)), len(scores), rate) <= 1 - confidence
    return float(scores[is_safe][-1]) if is_safe.any() else None


def fewest_requests(rate: float, confidence: float) -> int:
    """With that many, the highest score is a threshold."""
    return math.ceil(math.log(1 - confidence) / math.log(1 - rate))
