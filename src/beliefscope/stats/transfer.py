"""Train on one set of statements and test on others. Logic and Uniformity both do this."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.probes.base import Probe
from beliefscope.stats.estimates import estimate, estimate_share, over_test_sets, point, units, with_correct
from beliefscope.stats.fitting import ROW_COLUMNS, SiteData
from beliefscope.stats.splits import can_train, require_reseeded_split, reseeded
from beliefscope.stats.tables import Score, Unsupported

SPLIT_COLUMNS = ["parent", "role", "for_training", "for_test"]
FEW_ROWS = 50  # in a test set; below it, sampling noise visibly inflates the standard deviation


def transfer(
    data: SiteData, probe: Probe, rows: pd.DataFrame, sets: Mapping[str, pd.Series], share: float, seeds: int
) -> pd.DataFrame:
    """A prediction for each seed, training set and test row. Sets that cannot train the probe are left out.

    `sets` has, by name, a boolean mask over `rows`.
    """
    require_reseeded_split(rows, share, seeds, probe.needs_negations)
    rows, parts = rows[[*ROW_COLUMNS, *SPLIT_COLUMNS]].reset_index(drop=True), []
    splits = list(reseeded(rows, share, seeds))
    trainings = {
        (seed, name): chosen
        for seed, train, _ in splits
        for name, mask in sets.items()
        if can_train(chosen := train[mask.to_numpy()[train.index]], probe.needs_negations)
    }
    fitted = dict(zip(trainings, data.fit_each(probe, list(trainings.values())), strict=True))
    for seed, _, test in splits:
        if names := [name for name in sets if (seed, name) in fitted]:
            each = test[ROW_COLUMNS].iloc[np.tile(np.arange(len(test)), len(names))]
            where = {"kind": data.site.kind, "site": str(data.site)}
            logit = data.logits_of_each([fitted[seed, name] for name in names], test).ravel()
            parts.append(each.assign(**where, trained_on=np.repeat(names, len(test)), seed=seed, logit=logit))
    if not any(len(part) for part in parts):
        raise Unsupported(f"Too few statements to train a probe on {' or '.join(sets)}.")
    return pd.concat(parts, ignore_index=True)


def matrix(predictions: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Balanced accuracy for each training set and test set, over the seeds' test rows together."""
    rows, keys = with_correct(predictions), ["kind", "site", "trained_on", *by]

    def balanced(*more: str) -> pd.Series:
        recalls = rows.groupby([*keys, *more, "label"])["correct"].mean().unstack("label")
        return recalls.reindex(columns=[0, 1]).mean(axis=1, skipna=False)

    table = {"accuracy": balanced(), "std": balanced("seed").groupby(keys).std(ddof=0)}
    return pd.DataFrame({**table, "rows": rows.groupby(keys)["id"].nunique()}).reset_index()


def mean_minus_std(accuracies: np.ndarray, axis: int) -> Any:
    return np.nanmean(accuracies, axis) - np.nanstd(accuracies, axis)


def by_chance(predictions: pd.DataFrame, by: list[str], shuffles: int = 20) -> float:
    """The score with each test set's labels shuffled. Below 0.5, since noise alone has a spread."""
    statements, scores = predictions.drop_duplicates("id").set_index("id"), []
    for seed in range(shuffles):
        labels = statements.groupby(by)["label"].transform(np.random.default_rng(seed).permutation)
        rows = predictions.assign(label=predictions["id"].map(labels))
        scores.append(point(over_test_sets(rows, by, mean_minus_std), rows))
    return float(np.mean(scores))


def consistency_scores(predictions: pd.DataFrame, by: list[str], name: str) -> list[Score]:
    """Three scores of the probe trained on all: the paper's, the mean over test sets, and the worst.

    The columns `by` define the test sets. For the worst, only the last of them does.
    """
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
            f"The smallest test set has {fewest} rows, and such noise lowers the scorecard's score, which subtracts "
            "the spread between test sets. Compare that score with its control, not with 0.5. The verdict does not use it."
        )
    score = estimate(over_test_sets(rows, by, mean_minus_std), units(rows))
    # Resampling adds its own noise to the spread, which shifts the resampled scores down. Keep their width.
    half = (score.high - score.low) / 2
    mean = estimate_share(over_test_sets(rows, by), rows)
    worst = estimate_share(over_test_sets(rows, by[-1:], np.nanmin), rows)
    return [
        Score(kind, name, score.value, score.value - half, score.value + half, chance, " ".join(notes)),
        Score(kind, f"{name}_mean", *mean, control=0.5),
        Score(kind, f"{name}_worst", *worst, control=0.5),
    ]
