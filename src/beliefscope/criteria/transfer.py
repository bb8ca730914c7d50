"""Train on one set of statements and test on others. Logic and Uniformity both do this."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from beliefscope.criteria.fitting import SiteData
from beliefscope.criteria.results import Score, Unsupported
from beliefscope.criteria.splits import has_both_labels, reseeded
from beliefscope.criteria.statistics import Statistic, balanced_by_set, codes, estimate, point, units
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
    sets, label = codes(predictions, *by), predictions["label"].to_numpy(dtype=np.int64)

    def statistic(weights: np.ndarray) -> float:
        defined = balanced_by_set(correct, sets, label, weights)
        return float(reduce(defined)) if len(defined) else np.nan

    return statistic


def mean_minus_std(accuracies: np.ndarray) -> float:
    return float(accuracies.mean() - accuracies.std())


def by_chance(predictions: pd.DataFrame, by: list[str], shuffles: int = 20) -> float:
    """The score with each test set's labels shuffled. Below 0.5, since noise alone has a spread."""
    statements, scores = predictions.drop_duplicates("id").set_index("id"), []
    for seed in range(shuffles):
        labels = statements.groupby(by)["label"].transform(np.random.default_rng(seed).permutation)
        rows = predictions.assign(label=predictions["id"].map(labels))
        scores.append(point(over_test_sets(rows, by, mean_minus_std), rows))
    return float(np.mean(scores))


def consistency_scores(predictions: pd.DataFrame, by: list[str], name: str) -> list[Score]:
    """The paper's score for the probe trained on all, with the plain mean, and the worst by the last of `by`."""
    kind, rows = predictions["kind"].iloc[0], predictions[predictions["trained_on"] == "all"]
    sets = matrix(rows, by) if len(rows) else pd.DataFrame({"accuracy": []})
    scored = sets.dropna(subset="accuracy")
    if len(scored) < 2:
        return [Score(kind, name, note="Too few statements: fewer than two test sets hold both labels.")]
    notes = []
    if len(scored) < (possible := int(rows[by].nunique().prod())):
        notes.append(
            f"{possible - len(scored)} of {possible} test sets are empty or of one label, and are left out."
        )
    chance = by_chance(rows, by)
    if (fewest := scored["rows"].min()) < FEW_ROWS:
        notes.append(
            f"The smallest test set has {fewest} rows. Noise lowers the score: chance is {chance:.2f} here."
        )
    score = estimate(over_test_sets(rows, by, mean_minus_std), units(rows))
    # Resampling adds its own noise to the spread, which shifts the resampled scores down. Keep their width.
    half = (score.high - score.low) / 2
    mean = estimate(over_test_sets(rows, by, np.mean), units(rows))
    return [
        Score(kind, name, score.value, score.value - half, score.value + half, chance, " ".join(notes)),
        Score(kind, f"{name}_mean", *mean, control=0.5),
        Score(
            kind, f"{name}_worst", *estimate(over_test_sets(rows, by[-1:], np.min), units(rows)), control=0.5
        ),
    ]
