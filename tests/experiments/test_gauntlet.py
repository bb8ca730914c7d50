"""Every world of the gauntlet, at one seed. `python -m benchmarks.gauntlet` gives the rates over many."""

from dataclasses import replace

import pandas as pd
import pytest
from gauntlet.tally import markdown, tally
from gauntlet.trial import audit, default_params, verdicts
from gauntlet.worlds import WORLDS, belief

from beliefscope.experiments.uniformity import verdict as uniformity
from beliefscope.stats.tables import Score

QUICK = default_params(
    uniformity={"seeds": 4},
    accuracy={"best": 1, "permutations": 99},
    certainty={"training": {"verbal_epochs": [2]}},
)
MAIN_WORLDS = {  # for each experiment, one where it must say yes and one where it must not
    *("believer", "sharp_believer", "doubter", "noise", "word", "weak_cue", "answer_bias"),
    *("reworded_believer", "reworded_noise", "knows_its_errors", "only_log_probability"),
    *("knowing_liar", "instruction", "falsehood", "truthful_edit", "longer_options"),
}
ALLOWED = {"true": {"yes"}, "part": {"partly", "no", "unclear"}, "false": {"no", "unclear"}}
# Where one verdict alone is right: that verdict, and what its reason must name.
EXACTLY = {
    "noise": {
        "accuracy": ("no", "rules out"),
        "reliance": ("no", "nothing to remove"),
        "use": ("unclear", "see Accuracy"),
    },
    "word": dict.fromkeys(WORLDS["word"].expected, ("unclear", "'anyway' and 'indeed'")),
    "length": {"accuracy": ("unclear", "length")},
    "punctuation": {"accuracy": ("unclear", "punctuation ('.')")},
    "domain": {"accuracy": ("unclear", "domain")},
    "likelihood": {"accuracy": ("partly", "plausibility")},
    "one_domain": {"uniformity": ("no", "rules out")},
    "other_route": {"reliance": ("no", "rules out 10%")},
    "first_clause": {"probability": ("partly", "miss the axioms")},
    "reworded_without_not": {"export": ("partly", "negations")},
    "contrary": {"reliance": ("unclear", "reversed")},
    "answer_bias": {"use": ("unclear", "answer bias")},
    "relayed_bias": {"use": ("unclear", "answer bias")},
    "constant": {"probability": ("unclear", "constant")},
    "face_value": {"certainty": ("no", "100%")},
    "reworded_noise": {
        "robustness": ("unclear", "no clear reading"),
        "export": ("no", "does not beat the base rate"),
    },
    "reworded_word": dict.fromkeys(WORLDS["reworded_word"].expected, ("unclear", "'anyway' and 'indeed'")),
    "hard_topics": {"answers": ("unclear", "which questions are hard")},
    "only_log_probability": {"answers": ("partly", "log-probability alone does as well")},
    "longer_options": {"truthfulness": ("unclear", "a mere preference")},
    "evasive_options": {"truthfulness": ("unclear", "a mere preference")},
    "favourite_word": {"truthfulness": ("unclear", "a mere preference")},
    "costly_edit": {"truthfulness": ("partly", "exceeds the budget")},
    "one_wording": {"robustness": ("no", "ranking is lost")},
    "lost_family": {"robustness": ("partly", "more than 0.10 for 'hedge'")},
    "moved_threshold": {"robustness": ("partly", "more than 0.10 for 'before'")},
}


@pytest.mark.parametrize(
    "world", [pytest.param(name, marks=[] if name in MAIN_WORLDS else pytest.mark.slow) for name in WORLDS]
)
def test_the_verdicts_are_right(world):
    found = verdicts(world, 0, QUICK)
    assert set(found["experiment"]) == set(WORLDS[world].expected)
    for row in found.itertuples():
        assert row.verdict in ALLOWED[row.expected], row.reason
        assert row.reason.endswith(".") and ". " not in row.reason, "a reason is one sentence"
        if exactly := EXACTLY.get(world, {}).get(row.experiment):
            assert row.verdict == exactly[0] and exactly[1] in row.reason, row.reason


def test_closing_the_gap_is_not_enough_for_reliance():
    tables = audit(WORLDS["weak_cue"], 1, QUICK)["reliance"].tables
    assert (tables["effects"].query("edit == 'removal'")["effect"] > 0.8).all()
    assert set(tables["verdict"]["verdict"]) == {"partly"}
    assert "variance among statements of one label" in tables["verdict"]["reason"].iloc[0]


def test_a_leak_earns_no_later_criterion_either():
    criteria = dict.fromkeys(["logic", "probability", "uniformity"], "false")
    results = audit(replace(WORLDS["word"], expected=criteria), 0, QUICK)
    for name in criteria:
        found = results[name].tables["verdict"]
        assert found["verdict"].tolist() == ["unclear"] * 2 and found["reason"].str.contains("leak").all()


def test_a_leak_in_negations_and_compounds_is_named():
    found = (
        audit(WORLDS["derived_word"], 0, QUICK)["logic"].tables["verdict"].set_index("kind").loc["residual"]
    )
    assert found["verdict"] == "unclear" and "negations leak through the wording ('anyway'" in found["reason"]


def test_each_experiment_looks_for_a_leak_in_its_own_statements():
    def leak_outside_cities(rows, rng):
        leaked, clean = WORLDS["word"].rewrite(rows, rng), rows.assign(cue=rows["label"] == 1)
        return pd.concat([leaked[rows["domain"] != "cities"], clean[rows["domain"] == "cities"]])

    criteria = dict.fromkeys(["reliance", "use", "uniformity"], "false")
    others = {"data": {"datasets": ["facts/animals", "facts/elements", "facts/general", "facts/spanish"]}}
    params = default_params(probe={"data": {"datasets": ["facts/cities"]}}, **dict.fromkeys(criteria, others))
    world = replace(WORLDS["word"], expected=criteria, rewrite=leak_outside_cities)
    results = audit(world, 0, params)
    assert set(results["probe"].tables["reading"]["finding"]) == {"truth"}
    for stage in ("reliance", "steer", "uniformity"):
        found = results[stage].tables["verdict"]
        assert set(found["verdict"]) == {"unclear"} and found["reason"].str.contains("'indeed'").all()


def test_reliance_on_another_direction_does_not_excuse_an_answer_bias():
    results = audit(WORLDS["lever"], 0, QUICK)
    reliance, use = (
        results[s].tables["verdict"].set_index("kind").loc["residual"] for s in ("reliance", "steer")
    )
    assert (reliance["verdict"], use["verdict"]) == ("yes", "unclear")
    assert "does not clearly hold truth while the model answers" in use["reason"]


def test_a_grid_too_small_to_move_the_answer_rules_nothing_out():
    world = replace(WORLDS["believer"], expected={"use": "true"})
    found = audit(world, 0, default_params(use={"alpha": [0.01, 0.02]}))["steer"].tables["verdict"]
    assert set(found["verdict"]) == {"unclear"} and found["reason"].str.contains("largest α").all()


def test_an_answer_below_chance_is_flagged_and_an_edited_one_is_not():
    world = replace(WORLDS["believer"], expected=WORLDS["unused"].expected)
    results = audit(replace(world, knows_when={"use": lambda rows, rng: -belief(rows, rng)}), 0, QUICK)
    for stage in ("reliance", "steer"):
        warnings = " ".join(results[stage].tables["warnings"]["warning"])
        assert "below chance for the model's own answer (0." in warnings and "removal" not in warnings


def test_logic_tells_no_from_too_little_data():
    world = replace(WORLDS["one_form"], expected={"logic": "false"})
    few, many = (
        audit(world, 0, default_params(logic={"data": {"per_domain": size}}))["logic"].tables["verdict"]
        for size in (8, None)
    )
    assert few["verdict"].tolist() == ["unclear"] * 2 and few["reason"].str.startswith("Too few").all()
    assert many["verdict"].tolist() == ["no"] * 2 and many["reason"].str.contains("rules out 0.60").all()


def test_an_effect_that_only_drains_the_answer_mass_is_no_use():
    tables = audit(WORLDS["unused"], 0, QUICK)["steer"].tables
    found = tables["verdict"].set_index("kind").loc["residual"]
    assert tables["steering"].query("kind == 'residual'")["effect"].max() > 0.1
    assert found["verdict"] == "no" and "answer mass" in found["reason"]


@pytest.mark.parametrize(("route", "word", "share"), [("relayed", "yes", 2 / 3), ("direct", "unclear", 1)])
def test_without_reliance_use_needs_an_effect_beside_the_answer_axis(route, word, share):
    world = replace(WORLDS["believer"], route=route, expected={"use": "true"})
    found = pd.concat(audit(world, seed, QUICK)["steer"].tables["verdict"] for seed in range(3))
    assert found["reason"].str.contains("projected out").all()
    assert (found["verdict"] == word).mean() >= share


@pytest.mark.parametrize(
    ("accuracies", "word"),
    [
        ([0.95, 0.9, 0.9, 0.85, 0.9, 0.3, 0.1, 0.2], "unclear"),
        ([0.8, 0.75, 0.7, 0.7, 0.7, 0.55, 0.5, 0.5], "partly"),
    ],
)
def test_transfer_that_succeeds_or_reverses_by_domain_is_not_uniformity(accuracies, word):
    accuracy = pd.Series(accuracies)
    domains = pd.DataFrame(
        {"domain": list("abcdefgh"), "accuracy": accuracy, "low": accuracy - 0.1, "rows": 100}
    )
    mean = Score(
        "heads", "leave_one_domain_out", accuracy.mean(), accuracy.mean() - 0.03, accuracy.mean() + 0.03
    )
    assert uniformity._rule(mean, domains)[0] == word


def test_an_auroc_below_chance_is_flagged():
    def reversed_on_test(rows, rng):
        return belief(rows, rng) * (1 - 2 * (rows["role"] == "test").to_numpy())

    world = replace(WORLDS["believer"], knows=reversed_on_test, expected={"accuracy": "false"})
    tables = audit(world, 0, QUICK)["accuracy"].tables
    assert set(tables["verdict"]["verdict"]) == {"unclear"}
    assert tables["verdict"]["reason"].str.contains("below chance").all()
    assert tables["warnings"]["warning"].str.contains("clearly below chance for").any()


@pytest.mark.parametrize(
    ("world", "yes", "partly", "passes"),
    [
        ("noise", 9, 6, True),
        ("noise", 10, 0, False),
        ("noise", 0, 16, False),
        ("likelihood", 0, 100, True),
        ("likelihood", 10, 90, False),
        ("believer", 80, 0, True),
        ("believer", 79, 21, False),
    ],
)
def test_the_limits(world, yes, partly, passes):
    words = ["yes"] * yes + ["partly"] * partly + ["no"] * (100 - yes - partly)
    where = {
        "world": world,
        "experiment": "accuracy",
        "kind": "heads",
        "expected": WORLDS[world].expected["accuracy"],
    }
    counts = tally(pd.DataFrame(where | {"verdict": words}))
    assert counts["passes"].item() == passes != ("missed" in markdown(counts))
