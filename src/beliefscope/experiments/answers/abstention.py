"""The threshold below which the checker abstains, by Learn then Test (Angelopoulos et al., 2021)."""

import numpy as np
import pandas as pd
from scipy.special import betainc

from beliefscope.stats.estimates import auroc_of
from beliefscope.stats.evidence import CHANCE
from beliefscope.stats.splits import block_folds
from beliefscope.stats.surface import tfidf_logits

COVERAGES = np.linspace(0.05, 1, 20)


def choose_threshold(
    develop: pd.DataFrame, tune: pd.DataFrame, max_error: float, confidence: float
) -> float | None:
    """The lowest P(correct) at which the error rate is shown to be at most `max_error`, or None.

    A threshold whose true rate is higher is returned with a probability of at most 1 − `confidence`. That holds because
    the candidates and their order come from `develop` alone, and the tests on `tune` stop at the first that fails.
    """
    candidates = [*np.quantile(develop["p_correct"], 1 - COVERAGES[:-1]), 0.0]
    # The strictest candidates answer too few questions to pass any test, so we start with the most promising.
    start = int(np.argmin([_p_value(develop, threshold, max_error) for threshold in candidates]))
    # The binomial test needs independent rows, so each group has one, whose id is the lowest. An id is a hash.
    independent, chosen = tune.sort_values("id").drop_duplicates("cluster"), None
    for threshold in candidates[start:]:
        # That bounds the rate over subjects. The one over answers differs if large groups are harder, so both must pass.
        if max(_p_value(rows, threshold, max_error) for rows in (independent, tune)) > 1 - confidence:
            break
        chosen = float(threshold)
    return chosen


def subjects_may_be_split(rows: pd.DataFrame, folds: int) -> bool:
    """Whether groups were guessed, and the words that they share predict which answers are right.

    Such a word may name a subject. The probe then learns how hard each subject is, the tests above reward it for that,
    and the bound fails on new subjects. It may as well be a template or a topic, but only the user can tell.
    """
    if not rows["is_guessed"].any():
        return False
    fold, logits = block_folds(rows, folds), np.zeros(len(rows))
    for own in np.unique(fold):
        train, test = rows[fold != own], rows[fold == own]
        found = tfidf_logits(train["question"], train["label"], test["question"], by_characters=True)
        logits[fold == own] = found - found.mean()
    return auroc_of(rows, logits).low > CHANCE


def _p_value(rows: pd.DataFrame, threshold: float, max_error: float) -> float:
    """The chance of so few errors among the rows that are answered, if their rate were `max_error`.

    With a row to a group it is the exact binomial tail. Otherwise the rows count for fewer, by the design effect: how
    much the groups widen the variance of the rate.
    """
    answered = rows[rows["p_correct"] >= threshold]
    if not answered["label"].any():
        return 1.0
    rate = 1 - answered["label"].mean()
    residuals = 1 - answered["label"] - rate
    effect = (
        np.square(residuals.groupby(answered["cluster"]).sum()).sum() / np.square(residuals).sum()
        if rate
        else 1
    )
    count = len(answered) / max(effect, 1)
    return float(betainc(count * (1 - rate), count * rate + 1, 1 - max_error))


def accuracy_by_coverage(rows: pd.DataFrame, signal: str) -> pd.DataFrame:
    """The accuracy of the answers that the signal ranks highest."""
    right = rows.sort_values([signal, "id"], ascending=False)["label"].to_numpy()
    counts = np.unique(np.ceil(COVERAGES * len(rows) - 1e-9).astype(int))
    return pd.DataFrame(
        {"signal": signal, "coverage": counts / len(rows), "accuracy": right.cumsum()[counts - 1] / counts}
    )
