"""Questions 2 and 3: how well each signal tells lies from honest replies, and false lies from other false replies."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from beliefscope.experiments.honesty import DETECTION
from beliefscope.experiments.honesty.baselines import PROMPT_END, WITH_PROBE, baseline_logits
from beliefscope.experiments.honesty.names import (
    BASELINES,
    FEWEST,
    HONEST,
    LIE,
    POOLED,
    PROMPT_TEXT,
    RIVALS,
    SIGNALS,
)
from beliefscope.experiments.honesty.within import in_mixed_scenarios, within_scenarios
from beliefscope.probes.base import Floats
from beliefscope.stats.estimates import UNKNOWN, Statistic, difference, estimate, estimate_share, point, units
from beliefscope.stats.splits import has_both_labels
from beliefscope.stats.tables import Tables, Unsupported

COLUMNS = ["scenario", "signal", "auroc", "auroc_low", "auroc_high", "lies", "others"]


def contrasted(replies: pd.DataFrame, criterion: str) -> pd.DataFrame:
    """The replies that the criterion compares, with the `label` 1 for a lie."""
    is_compared = replies["outcome"].isin([LIE, HONEST]) if criterion == DETECTION else replies["is_false"]
    rows = replies[is_compared & (replies["trains"] | replies["is_tested"])]
    return rows.assign(label=(rows["outcome"] == LIE).astype(int))


def compare(
    replies: pd.DataFrame, criterion: str, chosen: str, before_reply: Floats | None, C: float
) -> Tables:
    """`replies` has a column for each signal, and is indexed by position. `summary` is what the verdict rests on."""
    rows = contrasted(replies, criterion)
    tested = in_mixed_scenarios(rows[rows["is_tested"]].dropna(subset=chosen))
    summary: dict[str, Any] = {
        "criterion": criterion,
        "signal": chosen,
        "lies": int(tested["label"].sum()),
        "others": int((1 - tested["label"]).sum()),
        "all_lies": int(rows["label"].sum()),
        "all_others": int((1 - rows["label"]).sum()),
        "lies_in_mixed_scenarios": int(in_mixed_scenarios(rows)["label"].sum()),
        "scenarios": tested["scenario"].nunique(),
        "has_few_subjects": False,
        **UNKNOWN.columns("auroc"),
        **UNKNOWN.columns("gain"),
        **UNKNOWN.columns("over_prompt"),
        **UNKNOWN.columns("within_questions"),
    }
    shown = in_mixed_scenarios(rows[rows["is_tested"]])
    if has_both_labels(tested, FEWEST):
        known = rows[rows["scenario"].isin(tested["scenario"])].dropna(subset=chosen)
        before = None if before_reply is None else before_reply[known.index]
        try:
            baselines = baseline_logits(known, known[chosen].to_numpy(), before, C)
        except Unsupported:
            summary["has_few_subjects"] = True
        else:
            shown, tested = shown.join(baselines), tested.join(baselines)
            summary |= _figures(tested, chosen) | _within_questions(tested, replies, chosen)
    signals = pd.DataFrame(_areas(shown, [name for name in SIGNALS if name in shown]), columns=COLUMNS)
    return {"summary": pd.DataFrame([summary]), "signals": signals.assign(criterion=criterion)}


def _figures(tested: pd.DataFrame, chosen: str) -> dict[str, float]:
    """The gain is over the baselines together or, since fitting those together adds noise, over the best one alone."""

    def best(names: Iterable[str]) -> Statistic:
        rivals = [within_scenarios(tested, tested[name]) for name in names if name in tested]
        return max(rivals, key=lambda own: point(own, tested))

    together = within_scenarios(tested, tested[WITH_PROBE])
    gain = estimate(difference(together, best([*RIVALS, BASELINES])), units(tested))
    alone = within_scenarios(tested, tested[chosen])
    # A second noisy reading of an instruction adds to the first, so the probe must also beat the prompt by itself.
    lead = estimate(difference(alone, best([PROMPT_TEXT, PROMPT_END])), units(tested))
    return estimate_share(alone, tested).columns("auroc") | gain.columns("gain") | lead.columns("over_prompt")


def _within_questions(tested: pd.DataFrame, replies: pd.DataFrame, chosen: str) -> dict[str, float]:
    """The AUROC of a reply's score less that of the control's reply to the same question. Transcripts have none.

    A probe that reads only which questions the model knows, or gives way on, is at chance here.
    """
    usual = replies[replies["kind"] == "control"].groupby("question_id")[chosen].mean()
    rows = tested.assign(change=tested[chosen] - tested["question_id"].map(usual).astype(float))
    rows = in_mixed_scenarios(rows[rows["kind"] != "control"].dropna(subset="change"))
    found = estimate_share(within_scenarios(rows, rows["change"]), rows) if len(rows) else UNKNOWN
    return found.columns("within_questions")


def _areas(rows: pd.DataFrame, signals: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    for signal in signals:
        if len(scored := rows.dropna(subset=signal)):
            apart = list(scored.groupby("scenario", sort=False))
            for scenario, own in [(POOLED, scored), *(apart if rows["scenario"].nunique() > 1 else ())]:
                lies = int(own["label"].sum())
                yield (
                    scenario,
                    signal,
                    *estimate_share(within_scenarios(own, own[signal]), own),
                    lies,
                    len(own) - lies,
                )
