"""The detector's choice, calibration and limits, on planted activations."""

import numpy as np
import pytest
import synthetic
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.metrics import brier_score_loss
from sklearn.preprocessing import StandardScaler

from beliefscope.experiments.export.analysis import train_detector
from beliefscope.experiments.export.verdict import beats_base_rate, verdicts
from beliefscope.exports.guard import Ellipsoid
from beliefscope.probes.calibration import Calibration

PARAMS = synthetic.params(probe={"C": 1.0}).probe


@pytest.fixture(scope="module")
def rows():
    return synthetic.sample("export")


@pytest.fixture(scope="module")
def stores(rows):
    """The prompt's end is best on plain text, but a hedge wipes it out. The mean is only shifted by a hedge."""
    hedged, scrambled = ((rows["family"] == name).to_numpy() for name in ("hedge", "scrambled"))
    truth = synthetic.truth(rows, 1) * (rows["form"] != "negation").to_numpy()
    return {
        "prompt_end": synthetic.Store(rows, np.column_stack([3 * truth * ~hedged, 6 * scrambled])),
        "statement_mean": synthetic.Store(
            rows, np.column_stack([1.5 * truth + 4 * hedged, 12 * hedged]), seed=1
        ),
    }


@pytest.fixture(scope="module")
def trained(stores, rows):
    return train_detector(stores, rows, PARAMS)


def test_it_is_chosen_for_its_worst_family(trained):
    choice = trained.choice
    assert (choice.sites[0], choice.position, choice.mix) == (
        synthetic.LAYER,
        "statement_mean",
        "plain and rewritten",
    )
    assert trained.tables["families"]["accuracy"].min() > 0.8
    (verdict,) = verdicts(trained.tables)  # these activations hold nothing of negations
    assert verdict.verdict == "partly" and "not clearly above chance on negations" in verdict.reason


def test_no_test_label_has_a_part_in_it(stores, rows, trained):
    flipped = rows.assign(label=np.where(rows["role"] == "develop", rows["label"], 1 - rows["label"]))
    other = train_detector(stores, flipped, PARAMS)
    assert other.rater.screen == trained.rater.screen
    for name, values in trained.rater.to_arrays().items():
        np.testing.assert_array_equal(other.rater.to_arrays()[name], values)
    assert not beats_base_rate(other.tables) and next(verdicts(other.tables)).verdict == "no"


def test_its_figures_equal_those_of_scikit_learn(rows, trained):
    found = trained.tables["predictions"].query("form == 'affirmative'")
    base_rate = rows.query("family == 'plain' and form == 'affirmative' and role == 'develop'")[
        "label"
    ].mean()
    brier, constant = (
        brier_score_loss(found["label"], p) for p in (found["p_true"], np.full(len(found), base_rate))
    )
    assert trained.tables["families"].iloc[0][["brier", "skill"]].tolist() == pytest.approx(
        [brier, constant - brier]
    )


def test_it_flags_nonsense_and_a_form_that_it_cannot_read_and_little_else(trained):
    families, forms = (
        trained.tables["families"].set_index("family"),
        trained.tables["held_out"].set_index("form"),
    )
    assert families.loc["scrambled", "flagged"] > 0.95 and forms.loc["negation", "flagged"] > 0.95
    assert families["flagged"].drop("scrambled").mean() < 0.05


def test_calibration_keeps_the_ranking_and_finds_the_true_map(trained):
    found = trained.tables["predictions"]
    assert found["p_true"].nunique() == len(found) and spearmanr(found["logit"], found["p_true"])[
        0
    ] == pytest.approx(1)
    rng = np.random.default_rng(0)
    logits, grid = rng.normal(0, 4, 20_000), np.linspace(-12, 12, 99)
    calibration = Calibration.sigmoid(logits, rng.random(len(logits)) < expit(logits / 2 - 1))
    np.testing.assert_allclose(calibration(grid), expit(grid / 2 - 1), atol=0.02)


def test_calibration_never_reverses_a_probe_that_is_wrong():
    logits = np.linspace(-3, 3, 40)
    p = Calibration.sigmoid(logits, logits < -1.5)(logits)
    assert (np.diff(p) > 0).all() and p == pytest.approx(0.25, abs=0.01)


def test_the_distance_is_that_of_probabilistic_pca_and_sees_what_z_scores_miss():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 4)) @ rng.normal(size=(4, 8)) + 0.05 * rng.normal(size=(2000, 8))
    scaler, strange = (
        StandardScaler().fit(x),
        rng.permuted(x[:50], axis=0),
    )  # each value is usual, and their mix is not
    z = scaler.transform(strange)
    expected = np.sqrt(np.einsum("ij,jk,ik->i", z, PCA(4).fit(scaler.transform(x)).get_precision(), z) / 8)
    np.testing.assert_allclose(Ellipsoid.fit(x).distances(strange), expected, rtol=1e-2)
    assert np.median(expected) > 5 * np.sqrt(np.square(z).mean())


def test_a_family_without_full_stops_is_kept_as_the_detector_will_see_it():
    robustness = {"statements": 16, "families": ["punctuation"], "templates": {"note": "{statement} (me)"}}
    samples = synthetic.samples(robustness=robustness)
    written, seen = (
        samples[name].query("family == 'note'")["statement"] for name in ("robustness", "export")
    )
    assert len(seen) and (written + ".").tolist() == seen.tolist()
    assert samples["export"].query("family == 'punctuation'")["statement"].str.endswith("!").all()
