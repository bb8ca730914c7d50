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
    briefly = (
        "The exported probe, which is trained apart, has a test accuracy of "
        f"{interval(own['accuracy'], own['low'], own['high'])}"
    )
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
        yield Verdict("all", "unclear", f"{found}, but {doubt}.", TEXT_MAY_EXPLAIN)
    elif not all_forms["skill"] > 0:
        yield Verdict(
            "all",
            "partly",
            f"{found}, but with negations and compounds it does not beat the base rate: {_comparison(all_forms)}.",
            f"{briefly}, but it fails once negations and compounds count.",
        )
    else:
        yield Verdict("all", "yes", f"{found}.", f"{briefly} on affirmatives.")


def warnings(tables: Tables) -> Iterator[Caveat]:
    if not beats_base_rate(tables):
        return
    parts = pd.concat([tables["held_out"].rename(columns={"form": "family"}), tables["families"]])
    weak = parts[(parts["low"] <= CHANCE) & ~parts["family"].isin(["all", "affirmative", PLAIN])]
    for is_flagged, rows in weak.groupby(weak["flagged"] > MOSTLY_FLAGGED):
        named = listed(f"{row.family!r} ({number(row.accuracy)})" for row in rows.itertuples())
        response = "It flags such text" if is_flagged else "It does not flag such text"
        yield Caveat(
            "all",
            f"The detector's test accuracy is not clearly above chance for {named}. {response}.",
            "detail" if is_flagged else "limits",
            topic="weak forms",
        )


def _comparison(row: pd.Series) -> str:
    gain = interval(row["skill"], row["skill_low"], row["skill_high"])
    return f"its Brier score is {number(row['brier'])} against a constant's {number(row['base_brier'])}, a gain of {gain}"
