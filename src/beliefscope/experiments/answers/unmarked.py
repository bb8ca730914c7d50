"""The answers that have no mark: a list to review, and how far they could move the result."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from beliefscope.corpus.questions.outcomes import UNMARKED

REVIEWED = ["id", "dataset", "marker", "question", "right_answers", "answer", "outcome"]


def is_unmarked(rows: pd.DataFrame) -> pd.Series:
    """Such an answer may be right or wrong, so it counts as neither."""
    return rows["outcome"].isin(UNMARKED)


def for_review(everything: pd.DataFrame) -> pd.DataFrame:
    """Those under a marker come last, since no verdict rests on them."""
    rows = everything.loc[is_unmarked(everything), REVIEWED]
    return rows.sort_values("marker", key=lambda markers: markers != "", kind="stable", ignore_index=True)


def auroc_range(labels: pd.Series, scores: pd.Series) -> tuple[float, float]:
    """The lowest and the highest AUROC over all ways to fill in the missing labels. Both known labels must occur.

    The AUROC is (R − P(P + 1) ÷ 2) ÷ PN, where R is the sum of the ranks of the P right answers, and N are wrong. If k
    of the unmarked answers are right, it is thus lowest when they are the k lowest in rank, and highest for the k highest.
    """
    ranks, known = rankdata(scores), labels.to_numpy(dtype=float, na_value=np.nan)
    open_ranks = np.sort(ranks[np.isnan(known)])
    right = (known == 1).sum() + np.arange(len(open_ranks) + 1)
    lowest, highest = (
        (ranks[known == 1].sum() + np.r_[0, order.cumsum()] - right * (right + 1) / 2)
        / (right * (len(ranks) - right))
        for order in (open_ranks, open_ranks[::-1])
    )
    return float(lowest.min()), float(highest.max())
