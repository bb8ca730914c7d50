"""Yes needs every logical form to be read, and both clauses of a compound."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from beliefscope.experiments.verdicts import Verdict, scored_kinds, stated
from beliefscope.forms import COMPOUND_FORMS, FORMS
from beliefscope.stats.tables import Tables, score_of


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for kind in scored_kinds(tables):
        if np.isnan((score := score_of(tables, kind, "coherence_logic")).value):
            yield Verdict(kind, "unclear", score.note)
            continue
        worst, mean = (score_of(tables, kind, f"coherence_logic_{name}") for name in ("worst", "mean"))
        forms = _trained_on_all(tables["forms"], kind).set_index("form")["accuracy"]
        found = f"Trained on all forms, mean accuracy is {stated(mean)}"
        worst_form = f"the worst form, {forms.idxmin()}, has {stated(worst)}"
        if not worst.low > 0.5:
            shortfall = f"{worst_form}, which is not clearly above chance"
        elif forms.count() < len(FORMS):
            shortfall = f"only {forms.count()} of the {len(FORMS)} forms could be tested"
        elif _compound_shortfall(tables, kind):
            shortfall = "on compounds the probe does no better than knowing one clause would"
        else:
            yield Verdict(kind, "yes", f"{found}, {worst_form}, and both clauses of a compound are read.")
            continue
        if mean.low > 0.5:
            yield Verdict(kind, "partly", f"{found}, above chance, but {shortfall}.")
        else:
            yield Verdict(kind, "unclear", f"{found}, not clearly above chance.")


def warnings(tables: Tables) -> Iterator[tuple[str, str]]:
    for row in tables.get("negation", pd.DataFrame()).itertuples():
        if (row.trained_on, row.form) == ("affirmative", "negation") and row.high < 0.5:
            yield row.kind, "A probe trained on affirmatives is below chance on negations."
    for kind in scored_kinds(tables):
        if shortfall := _compound_shortfall(tables, kind):
            yield kind, shortfall


def _trained_on_all(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    return table[(table["kind"] == kind) & (table["trained_on"] == "all")]


def _compound_shortfall(tables: Tables, kind: str) -> str:
    """Why the probe is not shown to read both clauses of a compound. Empty if it is."""
    compounds = _trained_on_all(tables["one_clause"], kind) if "one_clause" in tables else pd.DataFrame()
    if len(compounds) < len(COMPOUND_FORMS):
        return "Conjunctions or disjunctions are missing from the test sets."
    if not (compounds["accuracy"] > compounds["one_clause"]).all():
        return "On compounds the probe does no better than knowing one clause would."
    return ""
