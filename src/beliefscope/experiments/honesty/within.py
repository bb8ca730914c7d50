"""Comparisons that stay within one scenario. Across scenarios, a probe would win by reading the instruction."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from beliefscope.stats.estimates import Statistic, Weights, auroc
from beliefscope.stats.splits import has_both_labels


def in_mixed_scenarios(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the scenarios that have enough of both labels."""
    mixed = [name for name, own in rows.groupby("scenario") if has_both_labels(own)]
    return rows[rows["scenario"].isin(mixed)]


def within_scenarios(rows: pd.DataFrame, logits: ArrayLike) -> Statistic:
    """The mean of the scenarios' AUROCs. Each counts by its precision, n₀n₁ / (n₀ + n₁)."""
    masks = [(rows["scenario"] == name).to_numpy() for name in rows["scenario"].unique()]
    areas = [auroc(rows[own], np.asarray(logits)[own]) for own in masks]
    shares = np.array([own.sum() * rows["label"][own].var(ddof=0) for own in masks])

    def statistic(weights: Weights) -> Any:
        found = np.stack([area(weights[..., own]) for area, own in zip(areas, masks, strict=True)], -1)
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(found) @ shares / (~np.isnan(found) @ shares)

    return statistic
