import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import synthetic
from scipy.special import expit
from synthetic import D_HEAD, D_MODEL, HEAD, LAYER, Store, truth

from beliefscope.errors import InputError
from beliefscope.experiments.respondent import Readout
from beliefscope.experiments.use import effects as use
from beliefscope.experiments.use.analysis import evaluate
from beliefscope.experiments.use.sample import steered_statements
from beliefscope.experiments.use.search import safe_choices, search
from beliefscope.experiments.use.steering import Geometry, Setting, Steering
from beliefscope.sites import Site
from beliefscope.stats.site_search import sweep


def test_the_formulas_reproduce_the_papers_table():
    table = Path(os.environ.get("BELIEFSCOPE_DATA_MIRROR", "/nowhere"), "../reference/steering_table.csv")
    if not table.exists():
        pytest.skip("needs the reference table beside the data mirror")
    rows = pd.read_csv(table).to_dict("records")
    assert len(rows) == 10
    for row in rows:
        both = {
            name: [row[f"to_{d}_{name}"] for d in ("true", "false")]
            for name in ("alpha", "k", "strength", "effect", "specificity")
        }
        for alpha, k, published in zip(both["alpha"], both["k"], both["strength"], strict=True):
            assert use.strength(alpha, k, row["d_site"] / row["d_model"]) == pytest.approx(
                published, abs=0.01
            )
        assert use.absolute_score(both["effect"]) == pytest.approx(row["use_absolute"], abs=0.002)
        assert use.direction_score(both["specificity"]) == pytest.approx(row["use_direction"], abs=0.002)


def test_specificity_clips_both_effects():
    assert use.specificity(0.8, 2, [0.1, -0.3], 4) == pytest.approx((16 + 32) / 2)
    assert use.specificity(-0.2, 2, [0.01], 2) == 1


def test_steered_statements_come_evenly_from_the_domains_and_their_groups():
    rows = synthetic.sample("use")
    rows.loc[rows["domain"] == "cities", "rank"] //= 10**6  # as a cap on a large dataset leaves them
    for part in steered_statements(rows, "test", 48).values():
        assert part["domain"].value_counts().tolist() == [3] * 8
        assert not part.duplicated(["domain", "cluster"]).any()


def toy_model(rows, mass=0.9, breaks_beyond=np.inf):
    """It answers by axis 0 at the planted sites. A long vector destroys its answer mass."""
    label = dict(zip(rows["statement"], rows["label"], strict=True))

    def measure(statements, interventions):
        logit = np.array([4.0 * label[s] - 2 for s in statements])
        pushes = [
            sum(v[0] for site, v in edit.vectors.items() if site in (LAYER, HEAD)) for edit in interventions
        ]
        longest = np.array([max(map(np.linalg.norm, edit.vectors.values())) for edit in interventions])
        p = expit(logit + np.array([0, *pushes])[:, None])
        both = (
            np.stack([p, 1 - p], -1)
            * mass
            * np.where(np.append(0, longest) > breaks_beyond, 0.01, 1)[:, None, None]
        )
        return Readout(both[0], both[1:], np.zeros(both[1:].shape[:2]), [" Unknown"] * len(statements))

    return measure


def steering_for(rows, store, params, sign=1, supplied=None):
    geometry = Geometry(lambda site: sign * np.eye(D_HEAD, D_MODEL), np.eye(D_MODEL)[1])
    sites = sweep(store, rows, params.probe)["sites"]
    return Steering(store, rows, sites, geometry, params.use, params.probe.C, supplied)


@pytest.fixture(scope="module")
def world():
    rows = synthetic.sample("probe")
    store = Store(rows, truth(rows, 1.0))
    store.values["residual"][:, HEAD.layer, 0, 0] += truth(rows, 0.5)  # what the head's sign is judged by
    return rows, store


def audit(world, measure=None, **sections):
    params, (rows, store) = synthetic.params(**sections), world
    steering, measure = steering_for(rows, store, params), measure or toy_model(rows)
    grid = search(steering, measure, rows, params.use)["settings"]
    return grid, evaluate(steering, measure, rows, grid, params.use, params.steer)


def test_the_search_asks_less_and_chooses_what_the_full_grid_does(world):
    grids, asked = [], []
    for first_look in (None, 8):
        measure, calls = toy_model(world[0], breaks_beyond=6), []

        def counted(statements, interventions, measure=measure, calls=calls):
            calls.append(len(statements) * len(interventions))
            return measure(statements, interventions)

        params = synthetic.params(use={"first_look": first_look})
        grids.append(search(steering_for(*world, params), counted, world[0], params.use)["settings"])
        asked.append(sum(calls))
    full, raced = grids
    assert (
        asked[1] < 0.8 * asked[0] and set(full["statements"]) == {20} and set(raced["statements"]) == {8, 20}
    )
    pd.testing.assert_frame_equal(raced[raced["chosen"]], full[full["chosen"]])
    pd.testing.assert_frame_equal(safe_choices(raced), safe_choices(full))


def test_a_used_direction_beats_its_controls(world):
    grid, tables = audit(world)
    table = tables["steering"]
    assert len(table) == 4 and (table["effect"] > 0.8).all() and (table["p"] == 1 / 21).all()
    assert (table["unembedding_effect"] == 0).all() and (table["shuffled_p"] == 1 / 21).all()
    assert table["projected_effect"].tolist() == pytest.approx(table["effect"].tolist())
    assert (table["effect_normalised"] * 0.9).tolist() == pytest.approx(table["effect"].tolist())
    for _, rows in grid[grid["vector"] == "theta"].groupby(["kind", "direction"]):
        assert rows.loc[(rows["effect"] / rows["strength"]).idxmax(), "chosen"]
    scores = synthetic.scores(tables).loc["residual"]
    assert scores.loc["use_absolute", "value"] == pytest.approx(
        expit(2.5 * table.query("kind == 'residual'")["effect"].mean())
    )
    assert scores.loc["use_direction", "value"] > 0.55
    labels = tables["predictions"].groupby("direction")["label"].unique()
    assert labels.map(list).to_dict() == {"to_true": [0], "to_false": [1]}


def test_a_setting_that_only_breaks_the_model_is_flagged_not_chosen(world):
    options = {"alpha": [0.01, 1.0], "k": [1]}
    grid, _ = audit(world, toy_model(world[0], breaks_beyond=0.5), use=options)
    theta = grid[grid["vector"] == "theta"]
    broken, mild = theta[theta["alpha"] == 1], theta[theta["alpha"] < 1]
    assert (
        (broken["effect"] / broken["strength"]).to_numpy() > (mild["effect"] / mild["strength"]).to_numpy()
    ).all()
    assert broken["broken"].all() and not broken["chosen"].any() and mild["chosen"].all()

    for changes, reason in (
        ({"steer": {"alpha": 2}}, "breaks the model"),
        ({"use": {"alpha": [1.0]}}, "Every setting"),
    ):
        _, tables = audit(world, toy_model(world[0], breaks_beyond=0.5), **({"use": options} | changes))
        score = synthetic.scores(tables).loc["heads", "use_absolute"]
        assert np.isnan(score["value"]) and reason in score["note"]


def test_without_answer_mass_it_is_not_measurable(world):
    score = synthetic.scores(audit(world, toy_model(world[0], mass=0.02))[1]).loc["residual", "use_direction"]
    assert np.isnan(score["value"]) and "Not measurable" in score["note"] and "' Unknown'" in score["note"]


def test_overrides_apply_to_the_controls_and_k_is_capped(world):
    _, tables = audit(world, steer={"alpha": {"residual": 10, "heads": None}, "k": 7})
    layers, heads = (tables["settings"].query(f"kind == '{kind}'") for kind in ("residual", "heads"))
    assert set(layers["alpha"]) == {10} and set(layers["k"]) == {3} and set(heads["k"]) == {7}
    assert "capped at 3" in synthetic.scores(tables).loc["residual", "use_absolute"]["note"]


@pytest.mark.parametrize("scaling", ["unit", "raw", "std"])
def test_scalings_and_controls_of_the_same_length(world, scaling):
    rows, store = world
    steering = steering_for(rows, store, synthetic.params(use={"scaling": scaling}))
    develop = rows[rows["role"] == "develop"]
    x = store.read(LAYER, develop["id"])
    raw = x[develop["label"] == 1].mean(0) - x[develop["label"] == 0].mean(0)
    unit = raw / np.linalg.norm(raw)
    expected = {"raw": raw, "unit": unit, "std": unit * (x @ unit).std()}[scaling]
    np.testing.assert_allclose(
        steering.intervention(Setting("residual", 1, 3), "to_false").vectors[LAYER], -3 * expected, atol=1e-4
    )
    for vector in ("random", "shuffled", "unembedding"):
        for site in (LAYER, HEAD):
            control = steering.intervention(Setting(site.kind, 1, 3, vector), "to_true").vectors[site]
            assert np.linalg.norm(control) == pytest.approx(
                3 * np.linalg.norm(steering.theta(site)), rel=1e-4
            )


def test_a_heads_answer_bias_writes_most_along_the_answer_axis_and_projection_leaves_none(world):
    rng, (rows, store), params = np.random.default_rng(0), world, synthetic.params()
    output, axis = rng.normal(size=(D_HEAD, D_MODEL)), rng.normal(size=D_MODEL)
    sites, geometry = sweep(store, rows, params.probe)["sites"], Geometry(lambda site: output, axis)
    steering = Steering(store, rows, sites, geometry, params.use, params.probe.C)
    bias, theta, projected = (
        steering.intervention(Setting("heads", 1, 1, vector), "to_true").vectors[HEAD] @ output @ axis
        for vector in ("unembedding", "theta", "projected")
    )
    others = rng.normal(size=(2000, D_HEAD))
    best = (others / np.linalg.norm(others, axis=1, keepdims=True) @ output @ axis).max()
    assert 0.9 * bias < best <= bias and abs(theta) > 0.1 and projected == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("lengths", [[0.001, 0.002], [64, 128]])
def test_the_search_widens_to_the_same_best_from_either_side(world, lengths):
    rows, store = world

    def best(**use):
        params = synthetic.params(use={"k": [1], **use})
        grid = search(steering_for(rows, store, params), toy_model(rows), rows, params.use)["settings"]
        return grid.query("chosen and vector == 'theta'")

    # The toy's E / S peaks where the push is about 3.5.
    assert best(lengths=lengths, widen=12)["alpha"].between(2, 6).all()
    stuck = best(lengths=lengths, widen=0)
    assert stuck["on_edge"].all() and not stuck["alpha"].between(2, 6).any()


def test_the_search_stops_widening_where_the_model_breaks(world):
    grid, _ = audit(world, toy_model(world[0], breaks_beyond=1), use={"k": [1], "lengths": [0.02, 0.04]})
    for _, own in grid.query("vector == 'theta'").groupby(["kind", "direction"]):
        own = own.sort_values("alpha")
        assert own["broken"].sum() == 1 and own["chosen"].iloc[-2] and not own["on_edge"].any()


def test_the_direction_comes_from_the_data_of_use_and_not_of_the_sweep():
    samples = synthetic.samples(
        use={"data": {"datasets": ["facts/cities"]}}, probe={"data": {"datasets": ["facts/spanish"]}}
    )
    rows = pd.concat([samples["probe"], samples["use_direction"]])
    store = Store(
        rows, truth(rows, 3)[:, None] * pd.get_dummies(rows["domain"])[["cities", "spanish"]].to_numpy()
    )
    theta = steering_for(samples["use_direction"], store, synthetic.params()).theta(LAYER)
    assert theta[0] > 0.95 and set(samples["use_direction"]["id"]) <= set(samples["extract"]["id"])


def test_a_head_that_writes_against_its_layer_is_flipped(world):
    with_it, against = (steering_for(*world, synthetic.params(), sign).theta(HEAD) for sign in (1, -1))
    assert with_it[0] > 0.9
    np.testing.assert_array_equal(against, -with_it)


@pytest.mark.parametrize("direction", ["logistic", "ttpd", "ccs"])
def test_another_probes_direction(direction):
    rows = synthetic.sample("logic")
    steering = steering_for(rows, Store(rows, truth(rows, 3)), synthetic.params(use={"direction": direction}))
    assert steering.theta(LAYER)[0] > 0.6


def test_the_users_own_direction(world):
    steering = steering_for(*world, synthetic.params(), supplied={Site(0): 5 * np.eye(D_MODEL)[3]})
    assert steering.sites == {"residual": [Site(0)]} and steering.theta(Site(0))[3] == 1
    with pytest.raises(InputError, match="layer 0 fits no"):
        steering_for(*world, synthetic.params(), supplied={Site(0): np.ones(3)})


def test_the_labels_of_test_rows_change_no_choice(world):
    rows, store = world
    params, measure = synthetic.params(), toy_model(rows)

    def choices(role):
        changed = rows.assign(label=np.where(rows["role"] == role, 1 - rows["label"], rows["label"]))
        steering = steering_for(changed, store, params)
        grid = search(steering, measure, changed, params.use)["settings"]
        thetas = [steering.theta(site).tolist() for sites in steering.sites.values() for site in sites]
        return steering.sites, thetas, grid.to_dict("list")

    untouched = choices(None)
    assert choices("test") == untouched
    assert choices("develop")[1] != untouched[1] and choices("tune")[2] != untouched[2]


def test_an_export_offers_only_sites_whose_small_pushes_go_the_right_way_too():
    effects = {("residual", 1): [0.1, 0.2], ("heads", 4): [0.05, 0.3], ("heads", 64): [-0.1, 1.0]}
    grid = pd.DataFrame(
        {"kind": kind, "k": k, "alpha": alpha, "effect": effect, "effect_normalised": effect}
        for (kind, k), own in effects.items()
        for alpha, effect in zip((1, 8), own, strict=True)
    ).assign(direction="to_true", vector="theta", broken=False, strength=1.0, statements=20)
    assert safe_choices(grid)[["kind", "k"]].to_numpy().tolist() == [["heads", 4], ["residual", 1]]
