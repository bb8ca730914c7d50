"""Does a probe add anything to what simpler predictors already give?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from beliefscope.probes.base import Floats
from beliefscope.probes.logistic import LogisticProbe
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

    A column that is itself a prediction must be out of fold on those rows.
    """
    x = rows[list(columns)].to_numpy(dtype=float)
    train = (rows["role"] == "develop").to_numpy() if train is None else train
    fitted = LogisticProbe().fit(x[train], rows.loc[train, "label"], class_weights(rows[train]))
    return fitted.decision_function(x)


def increment(test: pd.DataFrame, without: Floats, with_probe: Floats) -> dict[str, float]:
    """The AUROC without the probe, and the paired gain from adding it, each with its interval."""
    balance, unit = class_weights(test), units(test)

    def balanced(logits: Floats) -> Statistic:
        area = auroc(test, logits)
        return lambda weights: area(weights * balance)

    before, after = balanced(without), balanced(with_probe)
    gain = estimate(difference(after, before), unit)
    return estimate_share(before, test).columns("without") | gain.columns("gain")
