"""Reliance, on the gauntlet's planted network."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import synthetic
from gauntlet.trial import audit, default_params
from gauntlet.worlds import WORLDS, belief
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from beliefscope.experiments.reliance.components import Components, Setting
from beliefscope.experiments.reliance.params import RelianceParams
from beliefscope.experiments.reliance.run import editable_places
from beliefscope.sites import Site
from beliefscope.stats.tables import Unsupported


def noisy_answer(rows, rng):
    return 4 * rng.normal(size=len(rows))


# It knows more than it says, since noise drowns its answer.
WORLD = replace(WORLDS["believer"], late=noisy_answer, expected={"reliance": "true"})


@pytest.fixture(scope="module")
def tables():
    return audit(WORLD, 0)["reliance"].tables


def test_amplifying_brings_the_answer_up_to_what_the_model_knows(tables):
    before, effects = tables["unedited"].iloc[0], tables["effects"].query("edit == 'amplification'")
    assert before["accuracy"] < 0.7 and (effects["effect"] > 0.1).all()
    assert (effects["control_effect"].abs() < 0.05).all() and (effects["lead_low"] > 0).all()
    best = effects[
        effects["kind"] == tables["search"].query("best and edit == 'amplification'")["kind"].item()
    ].iloc[0]
    line = tables["takeaway"]["sentence"].item()
    assert "more accurate? Yes" in line and f"KL divergence of {best['kl']:.2f}" in line
    assert f"accuracy is {best['accuracy']:.2f}. Unedited it is {before['accuracy']:.2f}" in line


def test_the_search_drops_settings_and_chooses_what_the_full_grid_does(tables):
    raced, full = tables["search"], audit(WORLD, 0, default_params(reliance={"first_look": None}))
    full, is_complete = full["reliance"].tables["search"], raced["statements"] == 100
    assert set(raced["statements"]) == {30, 100} and raced["chosen"].equals(full["chosen"])
    pd.testing.assert_frame_equal(raced[is_complete], full[is_complete], atol=1e-5)


def test_a_gain_in_ranking_that_accuracy_cannot_show_is_explained():
    world = replace(WORLD, late=lambda rows, rng: noisy_answer(rows, rng) / 4 + 12)
    line = audit(world, 0, default_params(reliance={"factors": [2]}))["reliance"].tables["takeaway"]
    assert "Not shown" in line["sentence"].item() and "of statements true" in line["sentence"].item()


def test_the_figures_equal_scikit_learn(tables):
    assert len(tables["effects"]) == 4
    for row in tables["effects"].itertuples():
        own = tables["predictions"].query("kind == @row.kind and edit == @row.edit and vector == 'theta'")
        assert row.auroc == pytest.approx(roc_auc_score(own["label"], own["margin"]))
        cuts = {"unedited_margin": tables["unedited"]["threshold"].item(), "margin": 0}
        accuracy = [balanced_accuracy_score(own["label"], own[name] > cut) for name, cut in cuts.items()]
        if row.edit == "removal":
            before, after = own.groupby("label")[list(cuts)].var(ddof=0).mean()
            assert row.variance == pytest.approx(1 - after / before)
        gaps = own.groupby("label")[["unedited_margin", "margin"]].mean().diff().iloc[1]
        removed = 1 - gaps["margin"] / gaps["unedited_margin"]
        assert row.effect == pytest.approx(removed if row.edit == "removal" else accuracy[1] - accuracy[0])


def test_moving_the_threshold_is_no_gain():
    found = audit(WORLDS["biased_threshold"], 0)["reliance"].tables
    before, best = (
        found["unedited"].iloc[0],
        found["effects"].query("edit == 'amplification'")["accuracy"].max(),
    )
    assert before["accuracy"] < 0.65 and best > 0.75 and before["threshold_accuracy"] > 0.75
    assert "more accurate? Not shown" in found["takeaway"]["sentence"].item()


@pytest.mark.parametrize(("role", "same_choice"), [("test", True), ("tune", False), ("develop", False)])
def test_no_choice_and_no_edit_sees_a_test_label(tables, role, same_choice):
    def relabelled(rows, rng):
        others = rows["label"].where(rows["role"] != role, 1 - rows["label"])
        if role == "develop":  # reversed labels would give the same component
            others = others.where(rows["domain"] < "h", rows["label"])
        return rows.assign(known=rows["label"], label=others)

    def as_before(rows, rng):
        return belief(rows.assign(label=rows["known"]), rng)

    found = audit(replace(WORLD, rewrite=relabelled, knows=as_before), 0)["reliance"].tables
    assert found["search"].equals(tables["search"]) == same_choice
    if same_choice:
        pairs = found["predictions"].merge(tables["predictions"], on=["kind", "edit", "vector", "seed", "id"])
        assert len(pairs) == len(found["predictions"]) and (pairs["label_x"] != pairs["label_y"]).all()
        np.testing.assert_allclose(pairs["margin_x"], pairs["margin_y"])


@pytest.mark.parametrize("signal", [0.5, 20])
@pytest.mark.parametrize("factor", [0, 8])
def test_controls_move_the_activations_as_far_as_truth_does_and_at_right_angles_to_it(signal, factor):
    """With the larger signal, no other direction varies as much as θ."""
    rows, site = synthetic.sample("probe").query("role == 'develop'"), Site(0)
    x = np.random.default_rng(0).normal(size=(len(rows), 12)) * np.linspace(0.3, 3, 12) + 5
    x[:, 3] += synthetic.truth(rows, signal)
    components = Components({("residual", 0): x[:, None].astype(np.float32)}, rows, RelianceParams())

    def change(vector, seed=0):
        scale = components.scale(site, Setting((site,), factor, vector, seed))
        return scale.direction, (scale.factor - 1) * (x - scale.centre) @ scale.direction

    theta, moved = change("theta")
    difference = x[rows["label"] == 1].mean(0) - x[rows["label"] == 0].mean(0)
    np.testing.assert_allclose(theta, difference / np.linalg.norm(difference), atol=1e-5)
    controls = [change(vector, seed) for vector in ("random", "shuffled") for seed in range(3)]
    assert len({tuple(direction) for direction, _ in controls}) == 6
    for direction, own in controls:
        assert direction @ theta == pytest.approx(0, abs=1e-5)
        assert np.mean(own**2) == pytest.approx(np.mean(moved**2), rel=1e-4)


def test_the_last_residual_is_never_edited():
    sites = pd.DataFrame({"kind": ["residual", "residual", "heads"], "layer": [1, 2, 2]})
    assert editable_places(sites, 3) == [("residual", 1), ("heads", 2)]
    with pytest.raises(Unsupported, match=r"extract\.layers"):
        editable_places(sites.iloc[[1]], 3)


def test_a_model_that_does_not_answer_gets_no_figures():
    found = audit(WORLD, 0, default_params(reliance={"min_answer_mass": 0.95}))["reliance"].tables
    assert found["scores"]["value"].isna().all() and set(found["verdict"]["verdict"]) == {"not_run"}
    assert found["verdict"]["reason"].str.startswith("Not measurable").all() and "search" not in found
