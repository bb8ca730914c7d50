"""Yes needs removal of the truth component to take away both the answer's gap and much of its other variation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.experiments.verdicts import (
    Caveat,
    Ruling,
    Verdict,
    doubt_from_text,
    scored_kinds,
    stated_in,
    too_few,
    unless_leaked,
)
from beliefscope.stats.evidence import NEARLY_CONSTANT, SIGNIFICANCE, USEFUL, is_clear, is_ruled_out
from beliefscope.stats.tables import Tables, score_of
from beliefscope.text.phrasing import interval, number, percent

# The smallest effects that are worth having: a share of the gap, and a gain in accuracy.
SMALLEST = {"removal": 0.1, "amplification": 0.02}
# Of the answer's variance within labels. An answer that is read at 60° to the truth direction loses this share.
SMALLEST_VARIANCE = 0.25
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
        verdict = Verdict(kind, *_rule(tables, kind), rows={"edit": "removal"})
        if _is_shown(effect_of(tables, kind, "amplification")) and not _is_shown(
            effect_of(tables, kind, "removal")
        ):
            verdict = replace(verdict, rows=None)
        if not is_clear((own := score_of(tables, kind, "unedited_auroc")).value, own.low):
            verdict = replace(verdict, evidence="unedited")
        yield unless_leaked(tables, verdict, UNEDITED if verdict.verdict == "yes" else kind)


def _rule(tables: Tables, kind: str) -> Ruling:
    if np.isnan((own := score_of(tables, kind, "unedited_auroc")).value):
        return "unclear", own.note, "The model hardly answers True or False, so this could not be measured."
    before = next(tables["unedited"].itertuples())
    if not is_clear(own.value, own.low):
        if is_clear(1 - own.value, 1 - own.high):
            return (
                "unclear",
                f"The model's own answer is reversed, with an AUROC of {interval(own.value, own.low, own.high)}, which "
                "points to swapped labels or swapped `prompts.answers`.",
                f"The model's own True or False is reversed: its test AUROC is {number(own.value)}.",
                "The model's own answer is reversed: it calls false statements true.",
            )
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
        varied = (
            f"{percent(removal.variance)} [{percent(removal.variance_low)}, {percent(removal.variance_high)}] of the "
            f"answer's variance among statements of one label (controls: {percent(removal.control_variance)})"
        )
        share = f"{percent(removal.variance)} of its variance within labels"
        if removal.variance >= SMALLEST_VARIANCE and min(removal.variance_low, removal.variance_lead_low) > 0:
            return (
                "yes",
                f"{found}, against {controls}, and it takes {varied}.",
                f"{briefly}, and removes {share}.",
            )
        if removal.variance >= SMALLEST_VARIANCE and not removal.variance_lead_low > 0:
            return (
                "partly",
                f"{found}, against {controls}, and it takes {varied}, which is not clearly more than the controls take.",
                f"{briefly}, but removing other directions takes as much of its variance within labels.",
            )
        return (
            "partly",
            f"{found}, against {controls}, but that holds for any answer that is read from these sites, and it takes "
            f"only {varied}, where a clear {percent(SMALLEST_VARIANCE)} is needed.",
            f"{briefly}, but removes only {share}, so the answer may read another direction.",
        )
    if _is_shown(amplification):
        return (
            "partly",
            (
                f"{found}, against {controls}, so only amplification is shown to work: it raises accuracy by "
                f"{stated_in(amplification, 'effect')} more than a better threshold does."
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


def amplification_helps(tables: Tables, kind: str) -> bool:
    """Whether it makes the answers more accurate than a better threshold alone would, and the text cannot explain it."""
    return _is_shown(effect_of(tables, kind, "amplification")) and not doubt_from_text(tables, kind)


def takeaway(tables: Tables) -> Iterator[str]:
    """On the amplification that was best on the tune blocks, of either kind."""
    question = "Does amplifying the truth direction make this model's answers more accurate?"
    best = tables["search"].query("edit == 'amplification' and best")
    if tables["scores"]["value"].isna().all():
        yield f"{question} Not measurable: the model gives the two answers too little probability."
    elif best.empty or (row := effect_of(tables, best["kind"].item(), "amplification")).broken:
        yield f"{question} Not shown: it breaks the model."
    else:
        before, caveat = tables["unedited"].iloc[0], ""
        if _is_shown(row) and (doubt := doubt_from_text(tables, row.kind)):
            caveat = f" But {doubt}."
        elif max(row.says_true, 1 - row.says_true) >= NEARLY_CONSTANT:
            caveat = f" It then calls {row.says_true:.0%} of statements true, so accuracy cannot show a better ranking."
        yield (
            f"{question} {'Yes' if amplification_helps(tables, row.kind) else 'Not shown'}. Amplified "
            f"{row.factor:g} times at {row.sites}, their accuracy is {number(row.accuracy)}. Unedited it is "
            f"{number(before['accuracy'])}, or {number(before['threshold_accuracy'])} with a better threshold alone. "
            f"The gain over that threshold is {stated_in(row, 'effect')}, against {number(row.control_effect)} for "
            f"matched controls (p = {number(row.p, 3)}). Their AUROC goes from {number(before['auroc'])} to "
            f"{number(row.auroc)}, at a KL divergence of {number(row.kl)} nats.{caveat}"
        )


def warnings(tables: Tables) -> Iterator[Caveat]:
    fewest = round(1 / SIGNIFICANCE) - 1
    if "effects" in tables and tables["effects"]["controls"].min() < fewest:
        yield Caveat(
            "all",
            f"With under {fewest} controls, p cannot reach {SIGNIFICANCE}. Raise `reliance.controls`.",
            topic="few controls",
        )
