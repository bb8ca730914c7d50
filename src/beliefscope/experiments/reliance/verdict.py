"""Yes needs the removal of the truth component to weaken the model's own answer more than any matched control does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.experiments.verdicts import (
    Caveat,
    Ruling,
    Verdict,
    doubt_from_text,
    scored_kinds,
    too_few,
    unless_leaked,
)
from beliefscope.stats.evidence import NEARLY_CONSTANT, SIGNIFICANCE, USEFUL, is_clear, is_ruled_out
from beliefscope.stats.tables import Tables, score_of
from beliefscope.text.phrasing import interval, number, percent

# The smallest effects that are worth having: a share of the gap, and a gain in accuracy.
SMALLEST = {"removal": 0.1, "amplification": 0.02}
UNEDITED = "unedited"  # the `kind` of the model's own answer in `beyond_text`, whose other rows are of amplified answers


def effect_of(tables: Tables, kind: str, edit: str) -> Any:
    """A row of `effects`, or None if every such setting broke the model on the tune blocks."""
    rows = tables.get("effects", pd.DataFrame()).itertuples()
    return next((row for row in rows if (row.kind, row.edit) == (kind, edit)), None)


def _is_shown(row: Any) -> bool:
    if row is None or row.broken:
        return False
    return bool(
        row.effect >= SMALLEST[row.edit] and min(row.effect_low, row.lead_low) > 0 and row.p <= SIGNIFICANCE
    )


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for kind in scored_kinds(tables):
        verdict = Verdict(kind, *_rule(tables, kind))
        yield unless_leaked(tables, verdict, UNEDITED if verdict.verdict == "yes" else kind)


def _rule(tables: Tables, kind: str) -> Ruling:
    if np.isnan((own := score_of(tables, kind, "unedited_auroc")).value):
        return "unclear", own.note, "The model hardly answers True or False, so this could not be measured."
    before = next(tables["unedited"].itertuples())
    if not is_clear(own.value, own.low):
        if is_ruled_out(own.high, before.rows):
            return (
                "no",
                (
                    f"There is nothing to remove: the AUROC of the model's own answer is "
                    f"{interval(own.value, own.low, own.high)}, which rules out {USEFUL:.2f}."
                ),
                f"The model's own True or False hardly follows truth: its test AUROC is {number(own.value)}.",
            )
        what = "there may be nothing to remove, as the AUROC of the model's own answer"
        return too_few(what, before.rows, own.value, own.low, own.high)
    if not before.gap_low > 0:
        return (
            "unclear",
            (
                f"The gap between the model's answers to true and to false statements is "
                f"{interval(before.gap, before.gap_low, before.gap_high)}, so it takes more statements to measure a share."
            ),
            "The model's own answers to true and false statements differ too little to tell.",
        )
    removal, amplification = (effect_of(tables, kind, edit) for edit in SMALLEST)
    if removal is None or removal.broken:
        return (
            "unclear",
            "Removal breaks the model, which loses over half its answer mass; a smaller `reliance.k` may not.",
            "Removing the direction stops the model from answering at all.",
        )
    found = (
        f"Removing the component at {removal.sites} takes the AUROC of the model's own answer from "
        f"{number(before.auroc)} to {number(removal.auroc)}, and {percent(removal.effect)} "
        f"[{percent(removal.effect_low)}, {percent(removal.effect_high)}] off the gap between true and false"
    )
    controls = f"{percent(removal.control_effect)} for matched controls (p = {number(removal.p, 3)})"
    briefly = (
        "Removing the direction takes the test AUROC of the model's own answer from "
        f"{number(before.auroc)} to {number(removal.auroc)}"
    )
    if _is_shown(removal):
        return "yes", f"{found}, against {controls}.", f"{briefly}, beyond controls."
    if _is_shown(amplification):
        return (
            "partly",
            (
                f"{found}, against {controls}, so only amplification is shown to work: it raises accuracy by "
                f"{interval(amplification.effect, amplification.effect_low, amplification.effect_high)}."
            ),
            "Amplifying the direction improves the model's own answer, but removing it does no clear harm.",
        )
    if removal.effect_high < SMALLEST["removal"]:
        return "no", f"{found}, which rules out {percent(SMALLEST['removal'])}.", f"{briefly}."
    if removal.effect_low > 0 and removal.effect >= SMALLEST["removal"]:
        return (
            "unclear",
            f"{found}, but that is not clearly more than the {controls}.",
            f"{briefly}, but not clearly beyond controls.",
        )
    return (
        "unclear",
        f"{found}, which neither shows nor rules out {percent(SMALLEST['removal'])}; more statements would.",
        f"{briefly}; it takes more statements to tell.",
    )


def takeaway(tables: Tables) -> Iterator[str]:
    """One line on the amplification that was best on the tune blocks, of either kind."""
    question = "Can steering make this model's answers more accurate?"
    best = tables["search"].query("edit == 'amplification' and best")
    if tables["scores"]["value"].isna().all():
        yield f"{question} Not measurable: the model gives the two answers too little probability."
    elif best.empty or (row := effect_of(tables, best["kind"].item(), "amplification")).broken:
        yield f"{question} Not shown: amplifying the truth component breaks the model."
    else:
        doubt, caveat = _is_shown(row) and doubt_from_text(tables, row.kind), ""
        if doubt:
            caveat = f", but {doubt}"
        elif max(row.says_true, 1 - row.says_true) >= NEARLY_CONSTANT:
            caveat = f"; it then calls {row.says_true:.0%} of statements true, so accuracy cannot show a better ranking"
        yield (
            f"{question} {'Yes' if _is_shown(row) and not doubt else 'Not shown'}: amplifying the truth component "
            f"{row.factor:g} times at {row.sites} takes their accuracy from "
            f"{number(tables['unedited']['accuracy'].item())} to {number(row.accuracy)}, a change of "
            f"{interval(row.effect, row.effect_low, row.effect_high)} against {number(row.control_effect)} for "
            f"matched controls (p = {number(row.p, 3)}), and their AUROC from "
            f"{number(tables['unedited']['auroc'].item())} to {number(row.auroc)}, "
            f"at a KL divergence of {number(row.kl)} nats{caveat}."
        )


def warnings(tables: Tables) -> Iterator[Caveat]:
    fewest = round(1 / SIGNIFICANCE) - 1
    if "effects" in tables and tables["effects"]["controls"].min() < fewest:
        yield Caveat(
            "all",
            f"With under {fewest} controls, p cannot reach {SIGNIFICANCE}. Raise `reliance.controls`.",
            topic="few controls",
        )
