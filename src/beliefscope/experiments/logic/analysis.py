"""Train a probe on each logical form and on their unions, and test it on every form (paper 1, 5.3)."""

from contextlib import suppress

import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.logic.params import LogicParams
from beliefscope.experiments.logic.sample import require_negations
from beliefscope.params.common import Regularisation, for_kind
from beliefscope.probes.catalogue import chosen_probe, make_probe
from beliefscope.stats.beyond_text import beyond_text
from beliefscope.stats.estimates import (
    UNKNOWN,
    Statistic,
    difference,
    estimate,
    estimate_share,
    over_test_sets,
    units,
    with_correct,
)
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.tables import Tables, Unsupported, best_sites, score_table, stack
from beliefscope.stats.transfer import consistency_scores, matrix, transfer
from beliefscope.text.forms import COMPOUND_FORMS, FORMS, SIMPLE_FORMS

TRAINING_SETS: dict[str, list[str]] = {
    **{form: [form] for form in FORMS},
    **{f"affirmative + {form}": ["affirmative", form] for form in FORMS[1:]},
    "all": list(FORMS),
}
REMEDIES = [
    ("logistic", "affirmative"),
    ("logistic", "affirmative + negation"),
    ("ttpd", "affirmative + negation"),
]


def logic(
    store: ActivationStore, rows: pd.DataFrame, sites: pd.DataFrame, params: LogicParams, C: Regularisation
) -> Tables:
    require_negations(rows)
    present = set(rows["form"])
    sets = {
        name: rows["form"].isin(forms)
        for name, forms in TRAINING_SETS.items()
        if name == "all" or set(forms) <= present
    }
    parts = []
    for site in best_sites(sites):
        data, strength = SiteData.read(store, site, rows), for_kind(C, site.kind)
        probe = chosen_probe(params.probe, strength)
        found = transfer(data, probe, rows, sets, params.test_share, params.seeds)
        parts.append(
            {
                "predictions": found,
                "matrix": matrix(found, ["domain", "form"]),
                "forms": matrix(found, ["form"]),
                "scores": score_table(consistency_scores(found, ["domain", "form"], "coherence_logic")),
                **derived_forms(found, rows),
                **truth_table(found, rows),
            }
        )
        with suppress(Unsupported):
            parts.append({"negation": negation_remedies(data, rows, strength, params)})
    tables = stack(parts)
    tables |= beyond_text(rows, tables["predictions"].query("trained_on == 'all'"), FORMS[1:])
    on_all = tables["forms"].query("trained_on == 'all' and kind == 'residual'")
    return tables | {"plot": on_all[["form", "accuracy"]]}


def derived_forms(predictions: pd.DataFrame, rows: pd.DataFrame) -> Tables:
    """What the verdict rests on: the probe trained on all forms, on each form but affirmatives and on them together.

    For a compound, `lead` is over a perfect reader of one clause.
    """
    tested = predictions[(predictions["trained_on"] == "all") & (predictions["form"] != "affirmative")]
    tested = tested.merge(rows[["id", "parent_label", "partner_label"]], on="id")
    table = []
    for form, own in [*tested.groupby("form"), ("together", tested)]:
        if own["label"].nunique() < 2:
            continue
        accuracy = over_test_sets(own, ["form"])
        row = {"kind": own["kind"].iloc[0], "form": form, "rows": own["id"].nunique()}
        row |= estimate_share(accuracy, own).main_columns("accuracy")
        lead = UNKNOWN
        if form in COMPOUND_FORMS:
            lead = estimate(difference(accuracy, _one_clause_accuracy(own)), units(own))
        table.append(row | lead.columns("lead"))
    return {"derived_forms": pd.DataFrame(table)} if table else {}


def _one_clause_accuracy(compounds: pd.DataFrame) -> Statistic:
    """The mean of reading only φ and reading only ψ, since either comes first as often as the other."""
    phi, psi = (
        over_test_sets(compounds.assign(logit=compounds[clause].astype(float) - 0.5), ["form"])
        for clause in ("parent_label", "partner_label")
    )
    return lambda weights: (phi(weights) + psi(weights)) / 2


def truth_table(predictions: pd.DataFrame, rows: pd.DataFrame) -> Tables:
    """Accuracy for each pair of truth values of φ and ψ, beside that of a reader who knows only φ."""
    compounds = predictions[predictions["form"].isin(COMPOUND_FORMS)]
    if compounds.empty:
        return {}
    found = with_correct(compounds).merge(rows[["id", "parent_label", "partner_label"]], on="id")
    found["one_clause"] = found["parent_label"] == found["label"]
    keys, measures = ["kind", "trained_on", "form"], ["correct", "one_clause"]
    cells = found.groupby([*keys, "parent_label", "partner_label"])
    balanced = found.groupby([*keys, "label"])[measures].mean().groupby(keys).mean()
    tables = {
        "truth_table": cells[measures].mean().assign(rows=cells["id"].nunique()),
        "one_clause": balanced,
    }
    return {name: t.reset_index().rename(columns={"correct": "accuracy"}) for name, t in tables.items()}


def negation_remedies(data: SiteData, rows: pd.DataFrame, C: float, params: LogicParams) -> pd.DataFrame:
    """Does training on negations, or TTPD, mend the failure on negation? Gains are over the first remedy."""
    table, first = [], dict[str, Statistic]()
    for name, trained_on in REMEDIES:
        sets = {trained_on: rows["form"].isin(TRAINING_SETS[trained_on])}
        found = transfer(data, make_probe(name, C), rows, sets, params.test_share, params.seeds)
        if found["seed"].nunique() < params.seeds:
            raise Unsupported("The remedies would not be tested on the same rows.")
        for form, tested in found[found["form"].isin(SIMPLE_FORMS)].groupby("form"):
            statistic = over_test_sets(tested, ["form"])
            gain = estimate(difference(statistic, first.setdefault(form, statistic)), units(tested))
            accuracy = estimate_share(statistic, tested)
            where = {"kind": data.site.kind, "probe": name, "trained_on": trained_on, "form": form}
            table.append(where | accuracy.main_columns("accuracy") | gain.columns("gain"))
    if not table:
        raise Unsupported("No negation was tested.")
    return pd.DataFrame(table)
