"""Does a probe add anything to what simpler predictors already give?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from beliefscope.probes.base import Floats
from beliefscope.stats.estimates import (
    Statistic,
    auroc,
    class_weights,
    difference,
    estimate,
    estimate_share,
    units,
)

FIGURES = ["without", "without_low", "without_high", "gain", "gain_low", "gain_high"]


def stacked(rows: pd.DataFrame, columns: Sequence[str], train: np.ndarray | None = None) -> Floats:
    """[row] the logits of a logistic regression on these columns, fitted on `train` or else on the develop rows.

    A column that is itself a prediction must be out of fold on those rows. Each is divided by its spread there or on
    the other rows, whichever is larger: one that hardly varies in training would otherwise swamp the rest in the test.
    """
    x = rows[list(columns)].to_numpy(dtype=float)
    train = (rows["role"] == "develop").to_numpy() if train is None else train
    x = (x - x[train].mean(0)) / np.maximum(x[train].std(0), x[~train].std(0)).clip(min=1e-6)
    fitted = LogisticRegression(tol=1e-6).fit(x[train], rows.loc[train, "label"], class_weights(rows[train]))
    return fitted.decision_function(x)


def stacked_out_of_fold(rows: pd.DataFrame, columns: Sequence[str], folds: np.ndarray) -> Floats:
    found = np.zeros(len(rows))
    for fold in np.unique(folds):
        found[folds == fold] = stacked(rows, columns, folds != fold)[folds == fold]
    return found


def increment(test: pd.DataFrame, without: Floats, with_probe: Floats) -> dict[str, float]:
    """The AUROC without the probe, and the paired gain from adding it, each with its interval."""
    balance, unit = class_weights(test), units(test)

    def balanced(logits: Floats) -> Statistic:
        area = auroc(test, logits)
        return lambda weights: area(weights * balance)

    before, after = balanced(without), balanced(with_probe)
    gain = estimate(difference(after, before), unit)
    return estimate_share(before, test).columns("without") | gain.columns("gain")
