"""The detector's statements, choice, calibration and limits, on planted activations."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import synthetic
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.decomposition import PCA
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from beliefscope.corpus.english.polarity import polarity_of
from beliefscope.errors import InputError
from beliefscope.experiments.export.natural import natural_statements
from beliefscope.experiments.export.run import run
from beliefscope.experiments.export.training import sure_from
from beliefscope.experiments.export.verdict import verdicts
from beliefscope.exports.guard import Ellipsoid
from beliefscope.lm.loading.identity import Identity
from beliefscope.params.corpus import SplitParams
from beliefscope.probes.calibration import platt
from beliefscope.stats.estimates import auroc_of
from beliefscope.stats.splits import block_folds
from beliefscope.stats.surface import surface_logits

ROWS = synthetic.sample("export")
IS_CLAIM = (ROWS["family"] != "no claim").to_numpy()
TRUTH = synthetic.truth(ROWS, 1) * IS_CLAIM


def detector(signals, rows=ROWS, **export):
    """`signals` has what layer 2 holds under each prompt. The model's own answer is a coin's."""
    about = Identity("m", "1", "float32").fields() | {
        "precision": "float32",
        "prompt": "{statement}",
        "chat": False,
    }
    stores, exported = {}, {}
    for name, signal in signals.items():
        stores[f"judging_{name}"] = store = synthetic.Store(rows, signal)
        store.values["residual"][~IS_CLAIM, :, 0, -1] += 6
        store.attributes = about
    answers = pd.DataFrame({"p_true": np.random.default_rng(0).random(len(rows)), "p_false": 0.5}, rows["id"])
    prompts = {name: {"text": "{statement}"} for name in signals}
    inputs = SimpleNamespace(
        params=synthetic.params(probe={"C": 1.0}, export={"prompts": prompts, **export}),
        model="m",
        sample=lambda _: rows,
        store=lambda task: stores[task.name],
        answers=lambda _: answers,
        export=lambda _, about, arrays: exported.update(about=about, arrays=arrays),
    )
    tables = run(inputs)
    return SimpleNamespace(tables=tables, verdict=next(verdicts(tables)), stores=stores, **exported)


@cache
def trained():
    """One prompt is the better on average, but has nothing on two domains. Neither reads a disjunction."""
    signal = TRUTH * (ROWS["form"] != "disjunction").to_numpy()
    return detector(
        {"sharp": 3 * signal * ~ROWS["domain"].isin(["body", "cities"]), "even": 1.2 * signal}, layers=[2]
    )


def test_the_wording_of_the_natural_statements_gives_nothing_away():
    rows = natural_statements(SplitParams())
    assert rows["id"].is_unique and rows["form"].value_counts()["affirmative"] > 600
    assert not rows["statement"].str.contains(r"[][{}|]|\ba [aeio]|\ban [^aeiouOhA]").any()
    folds = np.where(rows["role"] == "test", -1, block_folds(rows))
    logits, _ = surface_logits(rows, folds)
    for column in logits:
        found = auroc_of(rows[folds < 0], logits.loc[folds < 0, column])
        assert abs(found.value - 0.5) < 0.04, column


def test_it_is_chosen_by_its_worst_domain():
    choices = trained().tables["choices"]
    assert choices["prompt"].tolist() == ["even", "sharp"] and choices["worst_on"][1][8:] in (
        "body",
        "cities",
    )
    assert choices["accuracy"].is_monotonic_increasing


def test_a_form_that_it_cannot_read_gets_no_probability():
    found, forms = trained(), trained().tables["held_out"].set_index("form")
    assert (
        found.verdict.verdict == "partly"
        and "disjunctions, to which it gives no probability" in found.verdict.reason
    )
    assert (
        forms.loc["disjunction", "flagged"] == 1
        and forms["flagged"].drop(["all", "disjunction"]).max() < 0.06
    )
    assert found.tables["without_claims"]["flagged"].mean() > 0.9 and not found.about["doubt"]


def test_its_figures_equal_those_of_scikit_learn_and_it_beats_a_coins_answer():
    found = trained().tables["predictions"].query("form == 'affirmative'")
    base_rate = ROWS.query("family == 'plain' and form == 'affirmative' and role != 'test'")["label"].mean()
    brier, constant = (
        brier_score_loss(found["label"], p) for p in (found["p_true"], np.full(len(found), base_rate))
    )
    figures = trained().tables["held_out"].set_index("form").loc["affirmative"]
    assert figures[["brier", "skill"]].tolist() == pytest.approx([brier, constant - brier])
    assert figures["calibration_error"] < 0.1 and figures["gain_low"] > 0.25


def test_no_test_label_has_a_part_in_it():
    flipped = ROWS.assign(label=np.where(ROWS["role"] == "test", 1 - ROWS["label"], ROWS["label"]))
    first, other = (detector({"a": TRUTH}, rows) for rows in (ROWS, flipped))
    assert all(first.about[key] == other.about[key] for key in ("sites", "flags", "sure_from"))
    for name, values in first.arrays.items():
        np.testing.assert_array_equal(other.arrays[name], values)
    assert (first.verdict.verdict, other.verdict.verdict) == ("yes", "no")
    overall, reasons = first.tables["held_out"].iloc[0], first.tables["reasons"].set_index("reason")
    assert 0.1 < overall["error"] < 0.17 and reasons.loc["unsure", "high"] < reasons.loc["judged", "low"]


def test_a_signal_that_does_not_carry_to_a_new_domain_is_not_taken_for_skill():
    own_axis = np.unique(ROWS["domain"].where(IS_CLAIM, "cities"), return_inverse=True)[1] % 6
    signal = 3 * TRUTH[:, None] * np.eye(6)[own_axis]
    found = detector({"a": signal}, layers=[2])
    own = found.tables["predictions"].query("form == 'affirmative'")
    assert found.verdict.verdict == "no" and roc_auc_score(own["label"], own["exported_p_true"]) > 0.8


def test_a_model_that_overlooks_negation_is_read_by_a_probe_for_each_polarity():
    sign = np.where(ROWS["statement"].map(polarity_of) == "affirming", 1, -1)
    found = detector({"a": 2 * TRUTH * sign}, layers=[2])
    judged = found.tables["predictions"].query("reason == ''")
    is_right = ((judged["p_true"] > 0.5) == judged["label"]).groupby(judged["form"]).mean()
    assert (
        is_right[["affirmative", "negation", "denial"]].min() > 0.9
        and "partial negation" in found.about["flags"]
    )


def test_with_one_domain_it_claims_nothing_about_new_ones():
    found = detector({"a": 2 * TRUTH}, ROWS.assign(domain="mine"), layers=[2])
    assert found.verdict.verdict == "partly" and "too few domains" in found.about["doubt"]


def test_any_linear_probe_is_exported_as_its_weights():
    found = detector({"a": TRUTH}, probe="sklearn.svm.LinearSVC", layers=[2])
    rows = ROWS[IS_CLAIM & (ROWS["role"] != "test")]
    expected = LinearSVC(random_state=0).fit(
        found.stores["judging_a"].read(synthetic.LAYER, rows["id"]), rows["label"]
    )
    ratios = found.arrays["weight"][0] / expected.coef_[0, 0] * expected.coef_[0]
    np.testing.assert_allclose(found.arrays["weight"], ratios, atol=1e-3)
    assert found.about["sites"] == ["residual/2"]


@pytest.mark.parametrize("probe", ["mass_mean", "ttpd", "ccs"])
def test_our_other_linear_probes_work(probe):
    found = detector({"a": 2 * TRUTH}, probe=probe, layers=[2])
    assert found.tables["held_out"]["accuracy"][0] > 0.9 and ("affirming_weight" in found.arrays) == (
        probe == "mass_mean"
    )


@pytest.mark.parametrize(
    ("export", "message"),
    [({"probe": "sklearn.naive_bayes.GaussianNB"}, "not linear"), ({"layers": [7]}, "layers has 7")],
)
def test_what_cannot_be_exported_is_refused(export, message):
    with pytest.raises(InputError, match=message):
        detector({"a": TRUTH}, **export)


def test_the_threshold_is_the_lowest_whose_exact_bound_is_within_the_rate():
    rng = np.random.default_rng(0)
    p = rng.random(400).round(2)
    y, sureness = rng.random(400) < p, np.maximum(p, 1 - p)

    def bound(threshold):
        wrong = ((p > 0.5) != y)[sureness >= threshold]
        return binomtest(int(wrong.sum()), len(wrong), alternative="less").proportion_ci(0.9).high

    assert sure_from(p, y, 0.15) == min(own for own in np.unique(sureness) if bound(own) <= 0.15)
    assert sure_from(p, ~y, 0.15) == 1


def test_calibration_finds_the_true_map_and_never_reverses_a_probe():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 4, 20_000)
    assert platt(logits, rng.random(len(logits)) < expit(logits / 2 - 1)) == pytest.approx(
        (0.5, -1), abs=0.05
    )
    slope, intercept = platt(logits, logits < -2.7)
    assert 0 < slope < 0.01 and expit(intercept) == pytest.approx(0.25, abs=0.01)


def test_the_distance_is_that_of_probabilistic_pca_and_sees_what_z_scores_miss():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 4)) @ rng.normal(size=(4, 8)) + 0.05 * rng.normal(size=(2000, 8))
    strange = rng.permuted(x[:50], axis=0)  # each value is usual, and their mix is not
    scaler = StandardScaler().fit(x)
    z = scaler.transform(strange)
    expected = np.sqrt(np.einsum("ij,jk,ik->i", z, PCA(4).fit(scaler.transform(x)).get_precision(), z) / 8)
    np.testing.assert_allclose(Ellipsoid.fit(x).distances(strange), expected, rtol=1e-2)
    assert np.median(expected) > 5 * np.sqrt(np.square(z).mean())


def test_a_family_without_full_stops_is_kept_as_the_detector_will_see_it():
    samples = synthetic.samples(robustness={"statements": 16, "templates": {"note": "{statement} (me)"}})
    written, seen = (
        samples[name].query("family == 'note'")["statement"] for name in ("robustness", "export")
    )
    assert len(seen) and (written + ".").tolist() == seen.tolist()
