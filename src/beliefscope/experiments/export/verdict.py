"""Whether the exported probe's probabilities are better than a constant's, on the test blocks."""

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
from beliefscope.text.phrasing import interval, listed, number

USEFUL_SKILL = 0.01  # what a calibrated probe gains in Brier score at an accuracy of 0.60


def beats_base_rate(tables: Tables) -> bool:
    """On affirmative statements as they were written."""
    own = tables["families"].iloc[0]
    return bool(own["skill_low"] > 0 and own["skill"] >= USEFUL_SKILL)


def verdicts(tables: Tables) -> Iterator[Verdict]:
    own, all_forms = tables["families"].iloc[0], tables["held_out"].iloc[0]
    found = f"On {own['rows']:.0f} test statements {_comparison(own)}"
    briefly = f"On plain statements, the exported probe's test accuracy is {stated_in(own, 'accuracy')}"
    derived = tables["held_out"].query("form not in ['all', 'affirmative']")
    reversed_forms, unread = derived[derived["high"] < CHANCE], derived[~(derived["low"] > CHANCE)]
    if not beats_base_rate(tables):
        if own["skill_high"] < USEFUL_SKILL and own["rows"] >= FEWEST_ROWS:
            yield Verdict(
                "all",
                "no",
                f"{found}, so it does not beat the base rate and should not be used.",
                f"{briefly}, and it should not be used.",
            )
        else:
            yield Verdict(
                "all",
                "unclear",
                f"{found}, so it is not shown to beat the base rate; more statements would settle it.",
                f"{briefly}, and it is not shown to beat the base rate.",
            )
    elif doubt := doubt_from_beyond_text(tables, "all"):
        yield Verdict("all", "unclear", f"{found}, but {doubt}.", TEXT_MAY_EXPLAIN, evidence="beyond_text")
    elif len(unread):
        weak, flaw = (
            (reversed_forms, "reversed") if len(reversed_forms) else (unread, "not clearly above chance")
        )
        figures = listed(f"{row.form}s ({number(row.accuracy)})" for row in weak.itertuples())
        yield Verdict(
            "all",
            "partly",
            f"{found}, but its accuracy is {flaw} on {figures}.",
            f"{briefly}, but it is {flaw} on {figures}.",
            f"The exported detector works on plain statements, but is {flaw} on {listed(weak['form'] + 's')}.",
            rows={"form": ["affirmative", *weak["form"]]},
        )
    elif not all_forms["skill"] > 0:
        yield Verdict(
            "all",
            "partly",
            f"{found}, but with negations and compounds it does not beat the base rate: {_comparison(all_forms)}.",
            f"{briefly}, but it fails once negations and compounds count.",
        )
    else:
        yield Verdict("all", "yes", f"{found}.", f"{briefly}.")


def warnings(tables: Tables) -> Iterator[Caveat]:
    if not beats_base_rate(tables):
        return
    families = tables["families"]
    weak = families[(families["low"] <= CHANCE) & (families["family"] != PLAIN)]
    for (is_flagged, is_reversed), rows in weak.groupby(
        [weak["flagged"] > MOSTLY_FLAGGED, weak["high"] < CHANCE]
    ):
        named = listed(f"{row.family!r} ({number(row.accuracy)})" for row in rows.itertuples())
        flaw = "reversed" if is_reversed else "not clearly above chance"
        yield Caveat(
            "all",
            f"The detector is {flaw} on the rewordings {named}. It {'flags' if is_flagged else 'does not flag'} such text.",
            "detail" if is_flagged else "limits",
            f"{flaw} on rewordings",
            "families",
            {"family": rows["family"].tolist()},
        )


def _comparison(row: pd.Series) -> str:
    gain = interval(row["skill"], row["skill_low"], row["skill_high"])
    return f"its Brier score is {number(row['brier'])} against a constant's {number(row['base_brier'])}, a gain of {gain}"
