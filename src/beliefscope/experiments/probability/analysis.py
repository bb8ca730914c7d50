"""Coherence, probability (paper 1, 5.3): four estimators of P(true) on rows (φ, ¬φ, φ∧ψ, φ∨ψ)."""

import re

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.probability import SCORE
from beliefscope.experiments.probability.axioms import TESTS, assess
from beliefscope.experiments.probability.params import ProbabilityParams
from beliefscope.experiments.probability.sample import require_support
from beliefscope.params.common import Regularisation, for_kind
from beliefscope.probes.calibration import reliability
from beliefscope.probes.catalogue import make_probe
from beliefscope.stats.beyond_text import beyond_text
from beliefscope.stats.fitting import ROW_COLUMNS, SiteData
from beliefscope.stats.splits import reseeded
from beliefscope.stats.tables import Score, Tables, Unsupported, best_sites, score_table, stack
from beliefscope.text.forms import FORMS
from beliefscope.text.phrasing import listed

PROBES = ("logistic", "mass_mean")
NUMBER = re.compile(r"\s*([0-9]*\.?[0-9]+)(%?)\.?[ \t]*(?:$|\n|\()")


def reported_probability(text: str) -> float:
    """NaN unless the reply opens with one number from 0 to 1, or a percentage. Never a guess."""
    match = NUMBER.match(text)
    value = float(match[1]) / (100 if match[2] else 1) if match else np.nan
    return value if value <= 1 else np.nan


def probability(
    store: ActivationStore,
    rows: pd.DataFrame,
    sites: pd.DataFrame,
    answers: pd.DataFrame,
    reports: pd.DataFrame,
    params: ProbabilityParams,
    C: Regularisation,
) -> Tables:
    """`store` and `answers` come from the two-shot prompt, and `reports` from the self-report prompt.

    `rows` includes every ψ. Those beyond the cap are marked for neither training nor test.
    """
    require_support(rows, params)
    stated = {
        "token_probability": answers["p_true"] / (answers["p_true"] + answers["p_false"]),
        "self_report": reports["reply"].map(reported_probability).astype(float),
    }
    parts, splits = [], list(reseeded(rows, params.test_share, params.seeds))
    for site in best_sites(sites):
        data, found = SiteData.read(store, site, rows), []
        trainings, strength = [train for _, train, _ in splits], for_kind(C, site.kind)
        fitted = {name: list(data.fit_calibrated(make_probe(name, strength), trainings)) for name in PROBES}
        for seed, _, test in splits:
            scored = rows[rows["id"].isin(test["id"]) | rows["id"].isin(test["partner"])]
            estimates, columns = dict(stated), [*ROW_COLUMNS, "parent", "partner", "for_test"]
            for name in PROBES:
                probe, calibration = fitted[name][seed]
                estimates[name] = pd.Series(calibration(data.logits(probe, scored)), scored["id"])
            for name, p in estimates.items():
                asked = scored.loc[scored["id"].isin(p.index), columns].assign(kind=site.kind, estimator=name)
                found.append(asked.assign(seed=seed, p=p[asked["id"]].to_numpy()))
        predictions = pd.concat(found, ignore_index=True)
        tested = [(name, predictions[predictions["estimator"] == name]) for name in (*PROBES, *stated)]
        parts += [_tables(site.kind, name, part) for name, part in tested if len(cases(part))]
        parts.append({"predictions": predictions})
    tables = stack(parts)
    if "estimators" not in tables:
        raise Unsupported("Too few statements: none falls in the test blocks.")
    tested = tables["predictions"].query("estimator == 'logistic' and for_test")
    tables |= beyond_text(rows, tested.assign(logit=tested["p"]), FORMS)
    logistic = tables["estimators"].query("estimator == 'logistic'")
    tables["scores"] = score_table(_score(row) for _, row in logistic.iterrows())
    if "reliability" in tables:
        plotted = tables["reliability"].query("estimator == 'logistic' and kind == 'residual'")
        tables["plot"] = plotted[["stated", "observed"]]
    return tables


def cases(predictions: pd.DataFrame) -> pd.DataFrame:
    """A row per seed and φ, with the probabilities of φ, ¬φ, φ∧ψ, φ∨ψ and ψ."""
    plain = predictions[predictions["form"] == "affirmative"].set_index(["seed", "id"])
    table = plain.loc[plain["for_test"], ["block", "p"]]
    for form, column in TESTS.items():
        derived = predictions[predictions["form"] == form].set_index(["seed", "parent"]).reindex(table.index)
        table[column] = derived["p"]
        if form == "conjunction":
            seeds = table.index.get_level_values("seed")
            table["q"] = plain["p"].reindex(list(zip(seeds, derived["partner"], strict=True))).to_numpy()
    return table.reset_index()


def _tables(kind: str, estimator: str, predictions: pd.DataFrame) -> Tables:
    tested = predictions[predictions["for_test"]]
    tests, summary = assess(cases(predictions), tested)
    tables = {"tests": tests, "estimators": pd.DataFrame([summary])}
    if len(known := tested.dropna(subset="p")):
        bins = reliability(known["p"], known["label"])
        tables["reliability"] = pd.DataFrame(dict(zip(("stated", "observed", "count"), bins, strict=True)))
    return {name: table.assign(kind=kind, estimator=estimator) for name, table in tables.items()}


def _score(row: pd.Series) -> Score:
    """A constant would outscore every published probe, so an uninformative estimator gets no score."""
    kind, note = row["kind"], ""
    if row["verdict"] == "not measurable":
        return Score(kind, SCORE, note="Too few statements: a logical form has none in the test blocks.")
    if row["verdict"] == "uninformative":
        return Score(
            kind,
            SCORE,
            note=f"Uninformative: the probe's Brier score, {row['brier']:.3f}, is no better than knowing only "
            f"the form, {row['form_only_brier']:.3f}, so the formula's {row['score']:.3f} is what a constant could earn.",
        )
    if row["unproven"]:
        note = f"For {listed(row['unproven'].split(', '))}, the probe is not clearly above its own shuffled probabilities."
    shuffled = row["score"] - row["margin"]
    return Score(kind, SCORE, row["score"], row["score_low"], row["score_high"], shuffled, note)
