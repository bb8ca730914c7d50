"""Accuracy, AUROC and their intervals. A statistic is a function of row weights, so it can be resampled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from beliefscope.forms import COMPOUND_FORMS

RESAMPLES = 1000
Weights = NDArray[np.float64]
Statistic = Callable[[Weights], float]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def codes(rows: pd.DataFrame, *columns: str) -> NDArray[np.int64]:
    """For each row, a number from 0 that stands for its combination of values in these columns."""
    return rows.groupby(list(columns), sort=True, dropna=False).ngroup().to_numpy()


def class_weights(rows: pd.DataFrame, *also_within: str) -> Weights:
    """Row weights with mean 1. True and false weigh the same within each form, so form says nothing of truth."""
    cell, form = codes(rows, "form", *also_within, "label"), codes(rows, "form", *also_within)
    weights = np.bincount(form)[form] / np.bincount(cell)[cell]
    return weights / weights.mean()


def cell_means(values: ArrayLike, cells: NDArray[np.int64], weights: Weights) -> NDArray[np.float64]:
    """The weighted mean of each cell, or NaN where a cell has no weight."""
    with np.errstate(invalid="ignore"):
        return np.bincount(cells, weights * np.asarray(values, dtype=np.float64)) / np.bincount(
            cells, weights
        )


def balanced_by_set(
    correct: ArrayLike, sets: NDArray[np.int64], label: NDArray[np.int64], weights: Weights
) -> NDArray[np.float64]:
    """The balanced accuracy of each test set that holds both labels. The other sets are left out."""
    recalls = cell_means(correct, 2 * sets + label, weights)
    accuracies = np.pad(recalls, (0, len(recalls) % 2), constant_values=np.nan).reshape(-1, 2).mean(1)
    return accuracies[~np.isnan(accuracies)]


def balanced_accuracy(rows: pd.DataFrame, logits: ArrayLike, label: str = "label") -> Statistic:
    """The mean accuracy over (form, label) cells. Plain accuracy, where those are of one size."""
    correct = (np.asarray(logits) > 0) == rows[label].to_numpy(dtype=bool)
    if rows[label].nunique() < 2:
        return lambda _: np.nan
    cells = codes(rows, "form", label)
    return lambda weights: float(cell_means(correct, cells, weights).mean())


def auroc(rows: pd.DataFrame, logits: ArrayLike) -> Statistic:
    levels, level = np.unique(np.asarray(logits), return_inverse=True)
    y = rows["label"].to_numpy(dtype=np.float64)

    def statistic(weights: Weights) -> float:
        true, false = (np.bincount(level, weights * side, len(levels)) for side in (y, 1 - y))
        pairs = true.sum() * false.sum()
        return float(true @ (false.cumsum() - false / 2) / pairs) if pairs else np.nan

    return statistic


def difference(a: Statistic, b: Statistic) -> Statistic:
    return lambda weights: a(weights) - b(weights)


def point(statistic: Statistic, rows: pd.DataFrame) -> float:
    return statistic(np.ones(len(rows)))


def units(rows: pd.DataFrame) -> NDArray[np.int64]:
    """For each row, the unit that the bootstrap resamples: its group, or its block if compounds link groups."""
    return codes(rows, "block" if rows["form"].isin(COMPOUND_FORMS).any() else "cluster")


def estimate(statistic: Statistic, unit: NDArray[np.int64]) -> Estimate:
    """The statistic, with a 95% bootstrap interval that resamples whole units."""
    value, n = statistic(np.ones(len(unit))), int(unit.max()) + 1
    if n < 3 or np.isnan(value):
        return Estimate(value, np.nan, np.nan)
    draws = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES).astype(np.float64)
    values = np.array([statistic(draw[unit]) for draw in draws])
    if np.isnan(values).mean() > 0.5:
        return Estimate(value, np.nan, np.nan)
    # Plain percentiles are too narrow for few units. These are widened as a t interval would be.
    tail = stats.norm.cdf(stats.t.ppf(0.025, n - 1) * np.sqrt(n / (n - 1)))
    low, high = np.nanquantile(values, [tail, 1 - tail])
    return Estimate(value, float(low), float(high))


def sign_flip_p(gains: ArrayLike, unit: NDArray[np.int64], flips: int = 9999) -> float:
    """Two-sided p that per-row gains average zero, flipping the signs of whole units."""
    totals = np.bincount(unit, np.asarray(gains, dtype=np.float64))
    signs = np.random.default_rng(0).integers(0, 2, (flips, len(totals)), dtype=np.int8) * 2 - 1
    return rank_p(abs(totals.sum()), np.abs(signs @ totals))


def rank_p(observed: float, null: ArrayLike) -> float:
    """The observed value counts as one of the draws, and so do ties, so p is never 0."""
    draws = np.asarray(null)
    return float((1 + (draws >= observed - 1e-7).sum()) / (1 + len(draws)))


def accuracy_summary(rows: pd.DataFrame, logits: np.ndarray) -> dict[str, float]:
    """Balanced accuracy and AUROC, each with its interval."""
    unit = units(rows)
    correct, area = estimate(balanced_accuracy(rows, logits), unit), estimate(auroc(rows, logits), unit)
    names = ("accuracy", "low", "high", "auroc", "auroc_low", "auroc_high", "rows")
    return dict(zip(names, (*correct, *area, len(rows)), strict=True))
