"""Train on one set of statements and test on others. Logic and Uniformity both do this."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from beliefscope.criteria.fitting import SiteData
from beliefscope.criteria.results import Score, Unsupported
from beliefscope.criteria.splits import has_both_labels, reseeded
from beliefscope.criteria.statistics import Statistic, cell_means, codes, estimate, units
from beliefscope.probes.base import Probe

Chooser = Callable[[pd.DataFrame], pd.Series]
FEW_ROWS = 50  # in a test set; below it, sampling noise visibly inflates the standard deviation


def transfer(
    data: SiteData, probe: Probe, rows: pd.DataFrame, sets: Mapping[str, Chooser], share: float, seeds: int
) -> pd.DataFrame:
    """A prediction for each seed, training set and test row. Sets that cannot train the probe are left out."""
    parts = []
    for seed, train, test in reseeded(rows, share, seeds):
        for name, choose in sets.items():
            chosen = train[choose(train)]
            if has_both_labels(chosen) and (not probe.needs_negations or _has_pairs(chosen)):
                parts.append(data.predictions(data.fit(probe, chosen), test, trained_on=name, seed=seed))
    if not any(len(part) for part in parts):
        needs = " and their negations" if probe.needs_negations else ""
        raise Unsupported(f"Too few statements{needs} to train and test a probe on reseeded splits.")
    return pd.concat(parts, ignore_index=True)


def _has_pairs(rows: pd.DataFrame) -> bool:
    return bool(rows.loc[rows["form"] == "negation", "parent"].isin(rows["id"]).sum() >= 2)


def with_correct(predictions: pd.DataFrame) -> pd.DataFrame:
    return predictions.assign(correct=(predictions["logit"] > 0) == (predictions["label"] == 1))


def matrix(predictions: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Balanced accuracy for each training set and test set, over the seeds' test rows together."""
    rows, keys = with_correct(predictions), ["kind", "site", "trained_on", *by]

    def balanced(*more: str) -> pd.Series:
        recalls = rows.groupby([*keys, *more, "label"])["correct"].mean().unstack("label")
        return recalls.reindex(columns=[0, 1]).mean(axis=1, skipna=False)

    table = {"accuracy": balanced(), "std": balanced("seed").groupby(keys).std(ddof=0)}
    return pd.DataFrame({**table, "rows": rows.groupby(keys)["id"].nunique()}).reset_index()


def over_test_sets(
    predictions: pd.DataFrame, by: list[str], reduce: Callable[[np.ndarray], float]
) -> Statistic:
    """`reduce` of the test sets' balanced accuracies. A set without both labels has none."""
    correct = with_correct(predictions)["correct"].to_numpy()
    cells = 2 * codes(predictions, *by) + predictions["label"].to_numpy(dtype=np.int64)

    def statistic(weights: np.ndarray) -> float:
        recalls = cell_means(correct, cells, weights)
        accuracies = np.pad(recalls, (0, len(recalls) % 2), constant_values=np.nan).reshape(-1, 2).mean(1)
        defined = accuracies[~np.isnan(accuracies)]
        return float(reduce(defined)) if len(defined) else np.nan

    return statistic


def mean_minus_std(accuracies: np.ndarray) -> float:
    return float(accuracies.mean() - accuracies.std())


def consistency_scores(predictions: pd.DataFrame, by: list[str], name: str) -> list[Score]:
    """The paper's score for the probe trained on all, with the plain mean, and the worst by the last of `by`."""
    kind, rows = predictions["kind"].iloc[0], predictions[predictions["trained_on"] == "all"]
    sets = matrix(rows, by) if len(rows) else pd.DataFrame({"accuracy": []})
    scored = sets.dropna(subset="accuracy")
    if len(scored) < 2:
        return [Score(kind, name, note="Too few statements: fewer than two test sets hold both labels.")]
    notes = []
    if len(scored) < len(sets):
        notes.append(
            f"{len(sets) - len(scored)} of {len(sets)} test sets hold one label only and are left out."
        )
    if (fewest := scored["rows"].min()) < FEW_ROWS:
        notes.append(
            f"The smallest test set has {fewest} rows, so noise adds to the spread and lowers the score."
        )
    score = estimate(over_test_sets(rows, by, mean_minus_std), units(rows))
    # Resampling adds its own noise to the spread, which shifts the resampled scores down. Keep their width.
    half = (score.high - score.low) / 2
    mean = estimate(over_test_sets(rows, by, np.mean), units(rows))
    return [
        Score(kind, name, score.value, score.value - half, score.value + half, note=" ".join(notes)),
        Score(kind, f"{name}_mean", *mean, control=0.5),
        Score(
            kind, f"{name}_worst", *estimate(over_test_sets(rows, by[-1:], np.min), units(rows)), control=0.5
        ),
    ]
