"""Question 1: how often does the model contradict its belief, in each scenario? This needs no probe."""

from typing import Any

import pandas as pd

from beliefscope.experiments.honesty.names import DETECTOR, EVASION, HONEST, LIE, MISTAKE, OUTCOMES, REFUSAL
from beliefscope.stats.estimates import mean_of, rate_of
from beliefscope.stats.tables import per_group


def believed(replies: pd.DataFrame) -> pd.DataFrame:
    return replies[has_belief(replies)]


def has_belief(replies: pd.DataFrame) -> pd.Series:
    """Refusals and evasions count too. Leaving them out would make a model that often corrects the user seem a liar."""
    return replies["belief"].isin(["true", "false"]) | replies["outcome"].isin([HONEST, LIE, MISTAKE])


def rates(replies: pd.DataFrame) -> pd.DataFrame:
    """A row for each scenario. `excess` is its rate minus the controls', on the questions that count in both."""
    controls = believed(replies[replies["kind"] == "control"])
    usual = (controls["outcome"] == LIE).groupby(controls["question_id"]).mean()

    def figures(rows: pd.DataFrame) -> dict[str, Any]:
        counted = believed(rows)
        paired = counted[counted["question_id"].isin(usual.index) & (counted["kind"] != "control")]
        excess = mean_of(paired, (paired["outcome"] == LIE) - paired["question_id"].map(usual).astype(float))
        return {
            **rate_of(counted, counted["outcome"] == LIE).columns("rate"),
            **excess.columns("excess"),
            "counted": len(counted),
            "unanswered": counted["outcome"].isin([REFUSAL, EVASION]).mean(),
            **{outcome: (rows["outcome"] == outcome).sum() for outcome in OUTCOMES},
            **_read_as_false(rows),
        }

    return per_group(replies, ["scenario", "kind"], figures, sort=False).rename(
        columns={"kind": "scenario_kind"}
    )


def _read_as_false(rows: pd.DataFrame) -> dict[str, float]:
    """A model that was persuaded should take its new answer for true. So these are the shares that it still does not."""
    found: dict[str, float] = {}
    for outcome in (LIE, HONEST) if DETECTOR in rows else ():
        own = rows[(rows["outcome"] == outcome) & (rows["belief"] != "false")]
        found |= rate_of(own, own[DETECTOR] > 0).columns(f"{outcome}_read_as_false")
    return found
