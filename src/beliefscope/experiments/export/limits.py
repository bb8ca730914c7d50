"""Where the detector stops judging. Each limit is set on rows that its fit did not see, as a user's will be."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from beliefscope.exports.guard import Ellipsoid, Guard
from beliefscope.exports.scorer import distances
from beliefscope.probes.base import Floats
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.stats.splits import MIN_ROWS, block_folds

USUAL = 0.99  # the share of ordinary unseen rows that each limit lets through
FEWEST_DOMAINS, MOST_PARTS = 3, 8
Mask = NDArray[np.bool_]


def unseen_parts(rows: pd.DataFrame) -> NDArray[np.int64]:
    """Whole domains if there are several, so that a new topic alone is not taken for something strange."""
    domains = np.unique(rows["domain"], return_inverse=True)[1] % MOST_PARTS
    sizes = np.bincount(domains)
    return domains if len(sizes) >= FEWEST_DOMAINS and sizes.max() <= len(rows) / 2 else block_folds(rows)


def limit(measure: Callable[[Mask], Floats], parts: NDArray[np.int64]) -> float:
    """`measure` gives the values of the held-out rows, from a fit to the others."""
    return float(np.quantile(np.concatenate([measure(parts == part) for part in np.unique(parts)]), USUAL))


def site_limit(x: Floats, parts: NDArray[np.int64]) -> float:
    return limit(lambda held: distances(x[held], x[~held].mean(0), x[~held].std(0)), parts)


def fit_guard(x: Floats, scrambled: Floats, parts: NDArray[np.int64], C: float) -> Guard:
    far_beyond = limit(lambda held: Ellipsoid.fit(x[~held]).distances(x[held]), parts)
    if len(scrambled) < MIN_ROWS:
        return Guard(Ellipsoid.fit(x), far_beyond, np.zeros(x.shape[1]), 0.0)

    def nonsense_probe(sensible: Floats) -> LogisticProbe:
        y = np.repeat([0, 1], [len(sensible), len(scrambled)])
        return LogisticProbe(C).fit(np.vstack([sensible, scrambled]), y, len(y) / 2 / np.bincount(y)[y])

    threshold = max(0, limit(lambda held: nonsense_probe(x[~held]).decision_function(x[held]), parts))
    probe = nonsense_probe(x)
    return Guard(Ellipsoid.fit(x), far_beyond, probe.coef_, probe.intercept_ - threshold)
