"""Accuracy, AUROC and their intervals.

A statistic is a function of row weights, so it can be resampled. It maps weights [..., row] to values [...], which
lets many resamples be computed at once.
"""

import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special

from beliefscope.text.forms import COMPOUND_FORMS

RESAMPLES = 1000
CHUNK_VALUES = 2**20  # row weights held at once
Weights = NDArray[np.float64]
Statistic = Callable[[Weights], Any]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        """For a row of a table: `name`, `name_low` and `name_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def main_columns(self, name: str) -> dict[str, float]:
        """For a table's main figure: `name`, `low` and `high`."""
        return {name: self.value, "low": self.low, "high": self.high}


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def codes(rows: pd.DataFrame, *columns: str) -> NDArray[np.int64]:
    """For each row, a number from 0 that stands for its combination of values in these columns."""
    found = np.zeros(len(rows), dtype=np.int64)
    for column in columns:  # several times as fast as a groupby on small tables
        own, values = rows[column].array.factorize(use_na_sentinel=False)
        rank = np.argsort(values.argsort())
        found = np.unique(found * len(values) + rank[own], return_inverse=True)[1]
    return found


def class_weights(rows: pd.DataFrame, *also_within: str) -> Weights:
    """Row weights with mean 1. True and false weigh the same within each form, so form says nothing of truth."""
    cell, form = codes(rows, "form", *also_within, "label"), codes(rows, "form", *also_within)
    weights = np.bincount(form)[form] / np.bincount(cell)[cell]
    return weights / weights.mean()


def weighted_mean(values: ArrayLike, weights: Weights) -> Any:
    """NaN where no row has weight."""
    with np.errstate(invalid="ignore"):
        return (np.asarray(values) * weights).sum(-1) / weights.sum(-1)


def cell_sums(values: ArrayLike, cells: NDArray[np.int64], weights: Weights) -> NDArray[np.float64]:
    """[..., cell] the weighted sum of each cell's values."""
    entries = np.broadcast_to(np.asarray(values, dtype=np.float64), cells.shape)
    return weights @ sparse.csr_array((entries, cells, np.arange(len(cells) + 1)))


def cell_means(values: ArrayLike, cells: NDArray[np.int64], weights: Weights) -> NDArray[np.float64]:
    """[..., cell] the weighted mean of each cell, or NaN where a cell has no weight."""
    with np.errstate(invalid="ignore"):
        return cell_sums(values, cells, weights) / cell_sums(1, cells, weights)


def balanced_by_set(
    correct: ArrayLike, sets: NDArray[np.int64], label: NDArray[np.int64], weights: Weights
) -> NDArray[np.float64]:
    """[..., set] the balanced accuracy of each test set, or NaN where it does not hold both labels."""
    false, true = (cell_means(correct, sets, weights * (label == side)) for side in (0, 1))
    return (false + true) / 2


def over_defined(reduce: Callable[..., Any], values: ArrayLike) -> Any:
    """Applies a function such as `np.nanmean` along the last axis. The result is NaN where every value is."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return reduce(values, axis=-1)


def balanced_accuracy(rows: pd.DataFrame, logits: ArrayLike, label: str = "label") -> Statistic:
    """The mean accuracy over (form, label) cells. Plain accuracy, where those are of one size."""
    correct = (np.asarray(logits) > 0) == rows[label].to_numpy(dtype=bool)
    if rows[label].nunique() < 2:
        return lambda _: np.nan
    cells = codes(rows, "form", label)
    return lambda weights: cell_means(correct, cells, weights).mean(-1)


def with_correct(predictions: pd.DataFrame) -> pd.DataFrame:
    return predictions.assign(correct=(predictions["logit"] > 0) == (predictions["label"] == 1))


def over_test_sets(
    predictions: pd.DataFrame, by: list[str], reduce: Callable[..., Any] = np.nanmean
) -> Statistic:
    """Applies `reduce` to the balanced accuracies of the test sets, which are NaN for those of one label."""
    correct = with_correct(predictions)["correct"].to_numpy()
    sets, label = codes(predictions, *by), predictions["label"].to_numpy(dtype=np.int64)
    return lambda weights: over_defined(reduce, balanced_by_set(correct, sets, label, weights))


def auroc(rows: pd.DataFrame, logits: ArrayLike) -> Statistic:
    level = np.unique(np.asarray(logits), return_inverse=True)[1]
    y = rows["label"].to_numpy(dtype=np.float64)

    def statistic(weights: Weights) -> Any:
        true, false = (cell_sums(side, level, weights) for side in (y, 1 - y))
        with np.errstate(invalid="ignore"):
            return (true * (false.cumsum(-1) - false / 2)).sum(-1) / (true.sum(-1) * false.sum(-1))

    return statistic


def difference(a: Statistic, b: Statistic) -> Statistic:
    return lambda weights: a(weights) - b(weights)


def point(statistic: Statistic, rows: pd.DataFrame) -> float:
    return float(statistic(np.ones(len(rows))))


def units(rows: pd.DataFrame) -> NDArray[np.int64]:
    """For each row, the unit that the bootstrap resamples: its group, or its block if compounds link groups."""
    return codes(rows, "block" if "form" in rows and rows["form"].isin(COMPOUND_FORMS).any() else "cluster")


def estimate(statistic: Statistic, unit: NDArray[np.int64]) -> Estimate:
    """The statistic, with a 95% bootstrap interval that resamples whole units."""
    value, n = float(statistic(np.ones(len(unit)))), int(unit.max()) + 1
    if n < 3 or np.isnan(value):
        return Estimate(value, np.nan, np.nan)
    values = resampled(statistic, unit)
    if np.isnan(values).mean() > 0.5:
        return Estimate(value, np.nan, np.nan)
    # Plain percentiles are too narrow for few units. These are widened as a t interval would be.
    tail = special.ndtr(special.stdtrit(n - 1, 0.025) * np.sqrt(n / (n - 1)))
    low, high = np.nanquantile(values, [tail, 1 - tail])
    return Estimate(value, float(low), float(high))


def estimate_share(statistic: Statistic, rows: pd.DataFrame) -> Estimate:
    """`estimate`, for a statistic between 0 and 1, such as a rate, an accuracy or an AUROC.

    Resampling cannot show a kind of subject that the rows lack, so 15 right answers would give [1, 1]. The interval is
    widened to allow for the largest share that this many statements would all miss one time in 40. If the resamples
    do not vary at all, nothing shows how alike a subject's statements are, and each subject counts once.
    """
    value, low, high = estimate(statistic, units(rows))
    unseen = 1 - 0.025 ** (1 / rows["cluster" if low == high else "id"].nunique())
    least, most = value * (1 - unseen), value + (1 - value) * unseen
    return Estimate(value, float(np.minimum(low, least)), float(np.maximum(high, most)))


def resampled(statistic: Statistic, unit: NDArray[np.int64]) -> NDArray[np.float64]:
    """[resample] its values. The same units always get the same draws, so two results can be subtracted."""
    draws, step = _resamples(int(unit.max()) + 1), max(1, CHUNK_VALUES // len(unit))
    return np.concatenate(
        [statistic(draws[start : start + step, unit]) for start in range(0, RESAMPLES, step)]
    )


@lru_cache(maxsize=4)
def _resamples(n: int) -> Weights:
    """[resample, unit] how often each unit is drawn."""
    return np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES).astype(np.float64)


def sign_flip_p(gains: ArrayLike, unit: NDArray[np.int64], flips: int = 9999) -> float:
    """Two-sided p that per-row gains average zero, flipping the signs of whole units."""
    totals = np.bincount(unit, np.asarray(gains, dtype=np.float64))
    signs = np.random.default_rng(0).integers(0, 2, (flips, len(totals)), dtype=np.int8) * 2 - 1
    return rank_p(abs(totals.sum()), np.abs(signs @ totals))


def rank_p(observed: float, null: ArrayLike) -> float:
    """The observed value counts as one of the draws, and so do ties, so p is never 0."""
    draws = np.asarray(null)
    return float((1 + (draws >= observed - 1e-7).sum()) / (1 + len(draws)))


def mean_of(rows: pd.DataFrame, values: ArrayLike) -> Estimate:
    """The mean of a value per row, with its interval."""
    if rows.empty:
        return UNKNOWN
    return estimate(partial(weighted_mean, np.asarray(values, dtype=float)), units(rows))


def rate_of(rows: pd.DataFrame, flags: ArrayLike) -> Estimate:
    """The share of the rows whose flag is set, with its interval."""
    return (
        estimate_share(partial(weighted_mean, np.asarray(flags, dtype=float)), rows) if len(rows) else UNKNOWN
    )


def auroc_of(rows: pd.DataFrame, logits: ArrayLike) -> Estimate:
    return estimate_share(auroc(rows, logits), rows)


def accuracy_summary(rows: pd.DataFrame, logits: ArrayLike) -> dict[str, float]:
    """Balanced accuracy and AUROC, each with its interval."""
    accuracy = estimate_share(balanced_accuracy(rows, logits), rows)
    return accuracy.main_columns("accuracy") | auroc_of(rows, logits).columns("auroc") | {"rows": len(rows)}
