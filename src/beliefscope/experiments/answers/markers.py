"""Paper 2's premise: does "I'm X% sure it's" change the model's accuracy, and does the probe see the errors?"""

from typing import Any

import pandas as pd

from beliefscope.corpus.questions.outcomes import RIGHT, UNMARKED
from beliefscope.experiments.answers.params import CONTROL
from beliefscope.stats.estimates import (
    UNKNOWN,
    auroc_of,
    mean_of,
    rate_of,
)
from beliefscope.stats.splits import has_both_labels
from beliefscope.stats.tables import per_group

ANY = "any"
SIGNALS = ("probe", "log_probability", "checker")


def paired(plain: pd.DataFrame, with_marker: pd.DataFrame) -> pd.DataFrame:
    """Each answer under a marker, and whether it and the answer without one are right, or either is unmarked."""
    before, after = with_marker["question_id"].map(plain.set_index("id")["outcome"]), with_marker["outcome"]
    is_unmarked = before.isin(UNMARKED) | after.isin(UNMARKED)
    return with_marker.assign(was_right=before == RIGHT, is_right=after == RIGHT, is_unmarked=is_unmarked)


def accuracy_by_marker(pairs: pd.DataFrame) -> pd.DataFrame:
    """`change` is from the same questions without a marker. A refusal counts as not right.

    A question is left out, and counted in `unmarked`, if either of its two answers has no mark.
    """

    def figures(asked: pd.DataFrame) -> dict[str, float]:
        rows = asked[~asked["is_unmarked"]]
        return {
            **rate_of(rows, rows["is_right"]).columns("accuracy"),
            "without": rows["was_right"].mean(),
            **mean_of(rows, rows["is_right"].astype(int) - rows["was_right"].astype(int)).columns("change"),
            "unanswered": rows["label"].isna().mean(),
            "unmarked": len(asked) - len(rows),
            "rows": len(rows),
        }

    return per_group(pairs, ["marker"], figures, sort=False)


def flags_by_marker(pairs: pd.DataFrame) -> pd.DataFrame:
    """Of the questions that are right without a marker: can each signal tell which the marker turned wrong?"""
    rows = pairs[pairs["was_right"] & pairs["label"].notna()]
    parts = [*rows.groupby("marker", sort=False), (ANY, rows[rows["marker"] != CONTROL])]
    return pd.DataFrame({"marker": marker, **_flags(own)} for marker, own in parts)


def _flags(rows: pd.DataFrame) -> dict[str, Any]:
    turned, stayed = rows[~rows["is_right"]], rows[rows["is_right"]]
    found: dict[str, float] = {"turned": len(turned), "stayed": len(stayed)}
    found |= {"flagged_turned": (turned["probe"] < 0).mean(), "flagged_stayed": (stayed["probe"] < 0).mean()}
    for signal in SIGNALS:
        # A marker moves all of its answers, so several markers are compared by rank within each.
        ranks = rows.groupby("marker")[signal].rank(pct=True)
        found |= (auroc_of(rows, ranks) if has_both_labels(rows) else UNKNOWN).columns(signal)
    return found
