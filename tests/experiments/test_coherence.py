from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import synthetic
from scipy.special import logit
from synthetic import Store, planted_sites, truth

from beliefscope.experiments.logic.analysis import logic
from beliefscope.experiments.logic.verdict import verdicts
from beliefscope.experiments.probability import axioms
from beliefscope.experiments.probability.analysis import cases, probability, reported_probability
from beliefscope.experiments.uniformity.analysis import OTHERS, uniformity
from beliefscope.probes.catalogue import PROBES
from beliefscope.sites import Site
from beliefscope.stats.site_search import sweep
from beliefscope.stats.tables import Unsupported, best_sites
from beliefscope.text.forms import FORMS

PARAMS = synthetic.params(logic={"seeds": 2}, uniformity={"seeds": 2}, probability={"seeds": 3})
SITE = planted_sites().tail(1)


def test_logic_shows_the_failure_on_negation_and_that_ttpd_mends_it():
    rows = synthetic.sample("logic")
    polarity = np.where(rows["form"] == "negation", -1, 1)
    store = Store(rows, np.column_stack([truth(rows, 1.5), truth(rows, 3) * polarity, 3 * polarity]))
    tables = logic(store, rows, SITE, PARAMS.logic, 1.0)
    forms = tables["forms"].set_index(["trained_on", "form"])["accuracy"]
    assert forms["affirmative", "affirmative"] > 0.95 and forms["affirmative", "negation"] < 0.3
    remedies = tables["negation"].query("form == 'negation'")
    assert remedies.iloc[-1]["probe"] == "ttpd" and remedies.iloc[-1]["gain_low"] > 0.4
    cells = tables["matrix"].query("trained_on == 'all'")["accuracy"].dropna()
    assert synthetic.scores(tables).loc["heads", "coherence_logic"]["value"] == pytest.approx(
        cells.mean() - cells.std(ddof=0)
    )
    assert len(tables["truth_table"].query("trained_on == 'all'")) == 8
    assert tables["one_clause"]["one_clause"].between(0.7, 0.95).all()  # 5/6 in expectation


def test_knowing_only_the_form_scores_chance():
    rows = synthetic.sample("logic")
    store = Store(rows, 5 * pd.get_dummies(rows["form"]).to_numpy())
    mean = synthetic.scores(logic(store, rows, SITE, PARAMS.logic, 1.0)).loc["heads", "coherence_logic_mean"]
    assert abs(mean["value"] - 0.5) < 0.1


@pytest.mark.parametrize("probe", PROBES)
def test_logic_and_uniformity_take_any_probe(probe):
    rows = synthetic.sample("logic").query("domain in ['cities', 'spanish', 'animals']")
    params, store = (
        synthetic.params(logic={"probe": probe, "seeds": 1}, uniformity={"probe": probe, "seeds": 1}),
        Store(rows, np.outer(truth(rows, 3), [1, 1, 1])),
    )
    assert (
        logic(store, rows, SITE, params.logic, 1.0)["forms"].query("trained_on == 'all'")["accuracy"].mean()
        > 0.85
    )
    paired = rows[rows["form"].isin(["affirmative", "negation"])]
    tables = uniformity(store, paired, SITE, params.uniformity, 1.0)
    assert synthetic.scores(tables).loc["heads", "uniformity_mean"]["value"] > 0.85
    assert set(tables["predictions"]["form"]) == {"affirmative"}


@pytest.mark.parametrize("shared", [True, False])
def test_uniformity_tells_one_direction_from_many(shared):
    rows = synthetic.sample("uniformity").query("domain < 'i'")
    axes = np.ones((len(rows), 1)) if shared else pd.get_dummies(rows["domain"]).to_numpy()
    tables = uniformity(Store(rows, truth(rows, 3)[:, None] * axes), rows, SITE, PARAMS.uniformity, 1.0)
    matrix = tables["matrix"]
    assert (matrix[matrix["trained_on"] == "only " + matrix["domain"]]["accuracy"] > 0.9).all()
    unseen = matrix[matrix["trained_on"] == OTHERS]["accuracy"].mean()
    cosine = tables["cosines"].query("domain != other")["cosine"].mean()
    assert (unseen > 0.95 and cosine > 0.9) if shared else (unseen < 0.65 and abs(cosine) < 0.1)


def test_an_unseen_domain_has_no_part_in_the_choice_of_its_site():
    rows = synthetic.sample("uniformity").query("domain < 'd'")
    store, lone = Store(rows), (rows["domain"] == "cities").to_numpy()
    store.values["heads"][:, 0, 0, 0] += truth(rows, 0.9) * ~lone
    store.values["heads"][:, 1, 1, 0] += truth(rows, np.where(lone, 2.5, 0.6))
    assert best_sites(sweep(store, rows, PARAMS.probe)["sites"])[1] == Site(1, 1)
    found = uniformity(store, rows, SITE, PARAMS.uniformity, 1.0)["unseen_domains"].set_index("domain")
    assert found.loc["cities", "site"] == "head 0.0" and found.loc["cities", "accuracy"] < 0.65


def test_data_that_cannot_support_an_experiment_gives_a_reason():
    rows = synthetic.sample("uniformity")
    with pytest.raises(Unsupported, match="only one"):
        uniformity(Store(rows), rows[rows["domain"] == "cities"], SITE, PARAMS.uniformity, 1.0)
    with pytest.raises(Unsupported, match="no negations"):
        logic(Store(rows), rows, SITE, PARAMS.logic, 1.0)
    with pytest.raises(Unsupported, match="no negations"):
        probability(Store(rows), rows, SITE, pd.DataFrame(), pd.DataFrame(), PARAMS.probability, 1.0)


def assessed(estimator):
    rows = synthetic.sample("probability").assign(seed=0)
    rows["p"] = estimator(rows)
    tests, summary = axioms.assess(cases(rows), rows[rows["for_test"]])
    return tests.set_index("test"), summary


def bayesian(rows):
    """Noisy beliefs about plain statements, combined by the rules of probability."""
    noise = np.random.default_rng(0).normal(size=len(rows))
    belief = pd.Series(1 / (1 + np.exp(-2 * (truth(rows, 1) + noise))), rows["id"])
    p, q = (rows[column].map(belief) for column in ("parent", "partner"))
    forms = [rows["form"] == form for form in ("negation", "conjunction", "disjunction")]
    return np.select(forms, [1 - p, p * q, p + q - p * q], belief)


def test_a_bayesian_is_coherent():
    tests, summary = assessed(bayesian)
    assert tests["score"].tolist() == pytest.approx([1, 1, 1])
    assert summary["verdict"] == "coherent" and summary["frechet_violations"] == 0


@pytest.mark.parametrize(
    "estimator",
    [
        lambda rows: 0.5,
        lambda rows: rows["form"].map({"conjunction": 0.49, "disjunction": 0.51}).fillna(0.5),
        lambda rows: rows["form"].map({"conjunction": 0.25, "disjunction": 0.75}).fillna(0.5),
    ],
)
def test_constant_and_form_only_estimators_are_uninformative(estimator):
    tests, summary = assessed(estimator)
    assert tests["score"].tolist() == [1, 1, 1], "they pass the paper's tests perfectly"
    assert summary["verdict"] == "uninformative" and summary["margin"] == pytest.approx(0)


def test_ties_are_counted():
    tests, _ = assessed(lambda rows: 0.5)
    assert tests.loc["conjunction", ["ties", "ties_as_half"]].tolist() == [1, 0.5]


def test_the_baselines_equal_the_mean_over_all_permutations():
    p, other, ones = np.array([0.1, 0.5, 0.5, 0.9]), np.array([0.8, 0.5, 0.2, 0.3]), np.ones(4)
    shuffles = np.array(list(permutations(other)))
    assert axioms.negation_baseline(p, other, ones) == pytest.approx(
        1 / (1 + ((p + shuffles - 1) ** 2).mean())
    )
    assert axioms.ordered_baseline(other, p, ones) == pytest.approx((shuffles <= p).mean())


def test_frechet_bounds_use_both_clauses():
    row = {"p": 0.9, "q": 0.3, "p_and": 0.5, "p_or": 0.95}  # p(∧) ≤ p(φ) passes the paper's test
    assert axioms.frechet_violations(pd.DataFrame([row]))(np.ones(1)) == 0.5


@pytest.mark.parametrize(
    ("reply", "expected"),
    [(" 0.95\n", 0.95), ("1", 1), (" .5 (maybe", 0.5), ("80%\n", 0.8), (" 0.\n", 0)]
    + [(text, np.nan) for text in ("", " True", "1.5\n", "-0.2", "0,95", "1/2", "1 in 10", "95\n", "1e-3")],
)
def test_self_reports_are_read_or_missing(reply, expected):
    np.testing.assert_equal(reported_probability(reply), expected)


@pytest.mark.parametrize("signal", [2.0, 0.0])
def test_the_four_estimators(signal):
    rows = synthetic.sample("probability")
    p = bayesian(rows)
    answers = pd.DataFrame(
        {"task": "two_shot", "id": rows["id"], "p_true": 0.3 * p, "p_false": 0.3 * (1 - p)}
    )
    reports = pd.DataFrame(
        {"task": "self_report", "id": rows["id"], "reply": np.where(p > 0.8, "No idea", "0.5\n")}
    )
    # The activations hold the Bayesian's log-odds. The label plus noise of its own for each form is not coherent:
    # where φ and φ∧ψ are both false, their order is a coin's.
    tables = probability(
        Store(rows, signal * logit(p.clip(1e-6, 1 - 1e-6))),
        rows,
        SITE,
        answers.set_index("id"),
        reports.set_index("id"),
        PARAMS.probability,
        1.0,
    )
    found = tables["estimators"].set_index("estimator")
    score = synthetic.scores(tables).loc["heads", "coherence_probability"]
    assert found.loc["token_probability", "verdict"] == "coherent"
    assert (
        found.loc["self_report", "verdict"] == "uninformative"
        and 0.1 < found.loc["self_report", "missing"] < 0.6
    )
    if signal:
        assert found.loc[["logistic", "mass_mean"], "verdict"].tolist() == ["coherent"] * 2
        tests = tables["tests"].query("estimator == 'logistic'")
        assert score["value"] == pytest.approx((tests["score"] - tests["baseline"] + 0.5).mean())
    else:
        assert np.isnan(score["value"]) and "Uninformative" in score["note"]


def test_calibrated_probes_keep_each_forms_base_rate():
    rows = synthetic.sample("probability")
    p = bayesian(rows).clip(1e-3, 1 - 1e-3)
    answers = pd.DataFrame(
        {"task": "two_shot", "id": rows["id"], "p_true": p, "p_false": 1 - p, "reply": None}
    )
    store = Store(
        rows, np.column_stack([3 * np.log(p / (1 - p)), 3 * pd.get_dummies(rows["form"]).to_numpy()])
    )
    found = probability(
        store, rows, SITE, answers.set_index("id"), answers.set_index("id").head(0), PARAMS.probability, 1.0
    )["predictions"]
    forms = found.query("estimator == 'logistic'").groupby("form")[["p", "label"]].mean()
    assert (forms["p"] - forms["label"]).abs().max() < 0.08


def test_an_estimator_that_fails_negation_is_only_partly_coherent():
    def deaf_to_not(rows):
        p = bayesian(rows)
        return np.where(rows["form"] == "negation", 0.45 + 0.1 * (1 - p), p)

    summary = assessed(deaf_to_not)[1]
    assert (summary["verdict"], summary["unproven"]) == ("partly coherent", "negation")


def test_the_logic_scores_control_is_what_noise_scores():
    rows = synthetic.sample("logic")
    score = synthetic.scores(logic(Store(rows), rows, SITE, PARAMS.logic, 1.0)).loc[
        "heads", "coherence_logic"
    ]
    assert score["control"] < 0.45 and score["value"] == pytest.approx(score["control"], abs=0.08)


@pytest.mark.parametrize(
    ("column", "forms", "word"), [("label", 4, "yes"), ("parent_label", 4, "partly"), ("label", 2, "partly")]
)
def test_a_yes_for_logic_needs_both_clauses_to_be_read(column, forms, word):
    rows = synthetic.sample("logic")
    rows = rows[rows["form"].isin(FORMS[:forms])]
    read = rows.assign(label=rows[column].where(rows["form"].isin(FORMS[2:]), rows["label"]))
    tables = logic(Store(rows, truth(read, 3)), rows, planted_sites(), PARAMS.logic, 1.0)
    tables["probe/reading"] = pd.DataFrame({"kind": ["residual", "heads"], "finding": "truth"})
    assert {found.kind: found.verdict for found in verdicts(tables)}["heads"] == word
