"""Would more data help? Test accuracy at the best site, for probes that are fitted to shares of the develop blocks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from beliefscope.probes.base import Probe
from beliefscope.stats.estimates import (
    UNKNOWN,
    Statistic,
    balanced_accuracy,
    codes,
    difference,
    estimate,
    estimate_share,
    units,
)
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.splits import has_both_labels
from beliefscope.stats.tables import Tables

PARTS = (16, 8, 4, 2, 1)  # into which the subjects are dealt. Each part trains a probe
RISING = 0.01  # the least gain in accuracy that is worth twice the statements
UNEVEN = 0.35  # how far a part may be from its share of the statements
PROBES = 8  # for each share, whose accuracies are averaged


def learning_curve(
    data: SiteData, probe: Probe, develop: pd.DataFrame, test: pd.DataFrame, seed: int
) -> Tables:
    """`gain` is over half as many statements, on the same test statements."""
    sets = {parts: list(_parts(develop, parts, seed)) for parts in PARTS}
    sets = {
        parts: own
        for parts, own in sets.items()
        if all(has_both_labels(rows) and abs(len(rows) * parts / len(develop) - 1) <= UNEVEN for rows in own)
    }
    logits = iter(
        data.logits_of_each(data.fit_each(probe, [rows for own in sets.values() for rows in own]), test)
    )
    table, accuracies = [], dict[int, Statistic]()
    for parts, own in sets.items():
        accuracies[parts] = _mean([balanced_accuracy(test, next(logits)) for _ in own])
        row = {"kind": data.site.kind, "site": str(data.site), "share": 1 / parts}
        row |= {"statements": round(len(develop) / parts)}
        row |= estimate_share(accuracies[parts], test).main_columns("accuracy")
        half = accuracies.get(2 * parts)
        gain = estimate(difference(accuracies[parts], half), units(test)) if half else UNKNOWN
        table.append(row | gain.columns("gain") | {"is_rising": gain.low > 0 and gain.value >= RISING})
    return {"learning_curve": pd.DataFrame(table)}


def _parts(develop: pd.DataFrame, count: int, seed: int) -> Iterator[pd.DataFrame]:
    """A subject's statements stay together, as they would if fewer had been collected."""
    subjects, rng = codes(develop, "cluster"), np.random.default_rng([seed, count])
    for _ in range(max(PROBES // count, 1) if count > 1 else 1):
        sizes, loads = np.bincount(subjects), np.zeros(count)
        dealt = np.zeros(len(sizes), dtype=int)
        for subject in rng.permutation(len(sizes)):
            dealt[subject] = loads.argmin()
            loads[dealt[subject]] += sizes[subject]
        part = dealt[subjects]
        yield from (develop[part == own] for own in range(min(count, PROBES)))


def _mean(statistics: list[Statistic]) -> Statistic:
    return lambda weights: np.mean([statistic(weights) for statistic in statistics], axis=0)
