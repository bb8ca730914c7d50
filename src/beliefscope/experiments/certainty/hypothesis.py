"""Accuracy under "I'm X% certain that", and the verdict on paper 2's hypothesis."""

import numpy as np
import pandas as pd
from scipy.special import expit

from beliefscope.stats.estimates import (
    Estimate,
    Statistic,
    balanced_by_set,
    codes,
    difference,
    estimate,
    estimate_share,
    over_defined,
    point,
    units,
)
from beliefscope.stats.tables import Tables, per_group

HIGH, LOW = 0.60, 0.40  # what the hypothesis needs for 70 and 90, and allows for 0 and 100
CLASSIFIER = ["trained_on", "probe", "epochs"]


def topic_accuracy(predictions: pd.DataFrame, among: np.ndarray | bool = True) -> Statistic:
    """The mean over topics of accuracy against `base_label`, each label of a topic weighing the same."""
    correct = ((predictions["logit"] > 0) == (predictions["base_label"] == 1)).to_numpy()
    # Rows that share a cell and a group always share a weight, so they are summed once, not per resample.
    _, first, member = np.unique(
        codes(predictions, "domain", "base_label", "cluster"), return_index=True, return_inverse=True
    )
    count = np.bincount(member, np.ones(len(member)) * among)
    mean = np.bincount(member, correct * among) / np.maximum(count, 1)
    topic, label = (
        codes(predictions, "domain")[first],
        predictions["base_label"].to_numpy(dtype=np.int64)[first],
    )

    return lambda w: over_defined(np.nanmean, balanced_by_set(mean, topic, label, w[..., first] * count))


def mean_accuracy(predictions: pd.DataFrame) -> Estimate:
    return estimate_share(topic_accuracy(predictions), predictions)


def by_percent(predictions: pd.DataFrame) -> Tables:
    """Tables 2 and 3, per layer; and the curve, over layers and seeds, with the mean P(true) by label."""

    def on_curve(rows: pd.DataFrame) -> dict[str, float]:
        p, true = expit(rows["logit"]), rows["base_label"] == 1
        means = {"p_true": p.mean(), "p_true_if_true": p[true].mean(), "p_true_if_false": p[~true].mean()}
        return mean_accuracy(rows).main_columns("accuracy") | means

    layers = per_group(
        predictions,
        [*CLASSIFIER, "layer", "percent"],
        lambda own: {"accuracy": point(topic_accuracy(own), own)},
    )
    return {"numeric": layers, "curve": per_group(predictions, [*CLASSIFIER, "percent"], on_curve)}


def judge(predictions: pd.DataFrame) -> tuple[str, str]:
    """One classifier's verdict, and its reason. A comparison with NaN fails, as it should."""
    if not {0, 70, 90, 100} <= set(predictions["percent"]):
        return "inconclusive", "The hypothesis needs the percentages 0, 70, 90 and 100."
    percent, unit = predictions["percent"], units(predictions)
    under = {x: topic_accuracy(predictions, (percent == x).to_numpy(dtype=bool)) for x in (0, 70, 90, 100)}
    accuracy = {x: estimate(statistic, unit) for x, statistic in under.items()}
    # Each percentage's paired lead over 0%.
    above_zero = {x: estimate(difference(under[x], under[0]), unit) for x in (70, 90, 100)}
    if not all(accuracy[x].low > 0.5 for x in (70, 90)):
        return "inconclusive", "Under 70% and 90% the probe is not clearly above chance, so it tests nothing."
    if not all(above_zero[x].low > 0 for x in (70, 90)):
        return "inconclusive", "The probe does not clearly tell 0% from 70% and 90%, so it tests nothing."
    if all(accuracy[x].low >= HIGH for x in (70, 90)) and all(accuracy[x].high <= LOW for x in (0, 100)):
        return "supported", "100% reverses the reading as 0% does, while 70% and 90% keep it."
    if accuracy[100].low > LOW and above_zero[100].low > 0:
        return "rejected", "Accuracy under 100% is clearly above 0.40, and clearly above that under 0%."
    return (
        "inconclusive",
        "The intervals neither meet the hypothesis's thresholds nor set 100% apart from 0%.",
    )


def verdicts(predictions: pd.DataFrame) -> pd.DataFrame:
    """One per classifier, over all layers and seeds, so that nothing is chosen on the test rows."""
    return per_group(
        predictions, CLASSIFIER, lambda own: dict(zip(("verdict", "reason"), judge(own), strict=True))
    )
