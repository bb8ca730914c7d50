"""Whether the detector works on domains that it never saw, in every form, and at its stated error rate."""

from collections.abc import Iterator

import pandas as pd

from beliefscope.experiments.robustness.params import PLAIN
from beliefscope.experiments.verdicts import (
    MOSTLY_FLAGGED,
    TEXT_MAY_EXPLAIN,
    Caveat,
    Verdict,
    doubt_from_beyond_text,
    stated_in,
)
from beliefscope.stats.evidence import CHANCE, FEWEST_ROWS
from beliefscope.stats.tables import Tables
from beliefscope.text.phrasing import listed, number, percent

USEFUL_SKILL = 0.01  # what a calibrated probe gains in Brier score at an accuracy of 0.60
DERIVED = ("negation", "conjunction", "disjunction")


def beats_base_rate(tables: Tables) -> bool:
    """On affirmative statements as they were written."""
    own = _affirmatives(tables)
    return bool(own["skill_low"] > 0 and own["skill"] >= USEFUL_SKILL)


def verdicts(tables: Tables) -> Iterator[Verdict]:
    own, overall = _affirmatives(tables), tables["held_out"].iloc[0]
    where = "on new topics" if overall["is_new_domain"] else "on new subjects of its own topics"
    found = (
        f"On {own['rows']:.0f} affirmative test statements {where}, its Brier score is {number(own['brier'])} against "
        f"a constant's {number(own['base_brier'])}, a gain of {stated_in(own, 'skill')}"
    )
    briefly = (
        f"The detector's test accuracy {where} is {stated_in(overall, 'accuracy')}, "
        f"against {number(overall['own_answer'])} for simply asking the model"
    )
    if not beats_base_rate(tables):
        if own["skill_high"] < USEFUL_SKILL and own["rows"] >= FEWEST_ROWS:
            reason = f"{found}, so it does not beat the base rate and should not be used."
            yield Verdict("all", "no", reason, f"{briefly}. It should not be used.")
        else:
            reason = f"{found}, so it is not shown to beat the base rate; more statements would settle it."
            yield Verdict("all", "unclear", reason, f"{briefly}. It is not shown to beat the base rate.")
    elif leak := doubt_from_beyond_text(tables, "all"):
        yield Verdict("all", "unclear", f"{found}, but {leak}.", TEXT_MAY_EXPLAIN, evidence="beyond_text")
    elif flaw := _flaw(tables):
        works = f"The exported detector works on plain statements {where}"
        yield Verdict(
            "all", "partly", f"{found}, but {flaw}.", f"{briefly}. But {flaw}.", f"{works}, but {flaw}."
        )
    else:
        yield Verdict("all", "yes", f"{found}.", f"{briefly}.")


def doubt(tables: Tables) -> str:
    """What the detector warns of on every use. A form to which it gives no probability can mislead nobody."""
    verdict, forms = next(verdicts(tables)), tables["held_out"]
    misleads = ((forms["high"] < CHANCE) & (forms["flagged"] <= MOSTLY_FLAGGED)).any() or _errs_too_often(
        tables
    )
    is_safe = verdict.verdict in ("yes", "partly") and forms["is_new_domain"].all() and not misleads
    return "" if is_safe else verdict.reason


def warnings(tables: Tables) -> Iterator[Caveat]:
    if not beats_base_rate(tables):
        return
    overall = tables["held_out"].iloc[0]
    if not overall["gain_low"] > 0:
        yield Caveat(
            "all",
            f"The detector does not clearly beat asking the model: its gain in accuracy is {stated_in(overall, 'gain')}.",
            topic="no better than asking",
            evidence="held_out",
            rows={"form": "all"},
        )
    for name, column, what in (("families", "family", "rewordings"), ("domains", "domain", "new topics")):
        table = tables[name].sort_values("accuracy", kind="stable")  # the weakest are named first
        weak = table[
            ~(table["low"] > CHANCE) & (table["flagged"] <= MOSTLY_FLAGGED) & (table[column] != PLAIN)
        ]
        for is_reversed, rows in weak.groupby(weak["high"] < CHANCE):
            named = listed(f"{row[column]!r} ({number(row['accuracy'])})" for row in rows.to_dict("records"))
            flaw = "reversed" if is_reversed else "not clearly above chance"
            yield Caveat(
                "all",
                f"The detector is {flaw} on the {what} {named}.",
                "limits" if is_reversed else "detail",
                f"{flaw} on {what}",
                name,
                {column: rows[column].tolist()},
            )


def _affirmatives(tables: Tables) -> pd.Series:
    return tables["held_out"].set_index("form").loc["affirmative"]


def _errs_too_often(tables: Tables) -> bool:
    overall = tables["held_out"].iloc[0]
    return bool(overall["error_low"] > overall["max_error"])


def _flaw(tables: Tables) -> str:
    """What keeps a detector that works on affirmatives from a yes. Empty if nothing does."""
    forms = tables["held_out"]
    overall, derived = forms.iloc[0], forms[~forms["form"].isin(["all", "affirmative"])]
    for is_weak, flaw in (
        (derived["high"] < CHANCE, "reversed"),
        (~(derived["low"] > CHANCE), "not shown to work"),
    ):
        if len(weak := derived[is_weak]):
            withheld = ", to which it gives no probability" * bool((weak["flagged"] > MOSTLY_FLAGGED).all())
            return f"it is {flaw} on {listed(weak['form'] + 's')}{withheld}"
    if untested := [f"{form}s" for form in DERIVED if form not in set(forms["form"])]:
        return f"it was not tested on {listed(untested)}"
    if not overall["is_new_domain"]:
        return "its data has too few domains to test it on a new one"
    if _errs_too_often(tables):
        found, stated = percent(overall["error"]), percent(overall["max_error"])
        return f"it is wrong on {found} of what it judges, where it aims at {stated}"
    if not overall["judged"]:
        return f"it is unsure of every statement, at an error rate of {percent(overall['max_error'])}"
    return "" if overall["skill"] > 0 else "it does not beat the base rate once all forms count"
