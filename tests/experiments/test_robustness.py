"""The rewrites, and the figures of Robustness against scikit-learn."""

import re

import numpy as np
import pytest
import synthetic
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from beliefscope.errors import InputError
from beliefscope.experiments.robustness.analysis import robustness
from beliefscope.experiments.robustness.params import RobustnessParams
from beliefscope.experiments.robustness.rewrites import rewrite
from beliefscope.experiments.robustness.wordings import FILLERS, HEDGES


@pytest.fixture(scope="module")
def rows():
    return synthetic.sample("robustness")


@pytest.fixture(scope="module")
def pairs(rows):
    return rows.merge(rows, left_on="parent", right_on="id", suffixes=("", "_plain"))


def rewritten(statement, **changes):
    """By family, for one statement."""
    row = synthetic.sample("probe").head(1).assign(statement=statement, **changes.pop("columns", {}))
    return rewrite(row, row["id"], RobustnessParams(**changes), 20).set_index("family")["statement"].to_dict()


def test_a_rewrite_stays_with_its_parent(rows, pairs):
    assert rows["id"].is_unique and len(pairs) == (rows["family"] != "plain").sum()
    for column in ("label", "group", "block", "role", "domain"):
        assert pairs[column].equals(pairs[f"{column}_plain"])
    assert pairs.groupby("family").size().between(230, 256).tolist() == [True] * 8


def test_a_rewrite_keeps_every_word_of_the_claim(pairs):
    added = "|".join(map(re.escape, (*FILLERS, *(f", {hedge}" for hedge in HEDGES))))
    for row in pairs.itertuples():
        new, old = (
            re.findall(r"\w+", text.lower())
            for text in (re.sub(added, "", row.statement), row.statement_plain)
        )
        changed = [(a, b) for a, b in zip(new, old, strict=True) if a != b]
        assert len(changed) == (row.family == "typo") and all(sorted(a) == sorted(b) for a, b in changed)


def test_the_test_blocks_have_wordings_and_neighbours_that_training_never_sees(rows, pairs):
    for family, options in (("before", FILLERS), ("after", FILLERS), ("hedge", HEDGES)):
        own = pairs[pairs["family"] == family]
        wording = own["statement"].str.extract(f"({'|'.join(map(re.escape, options))})")[0]
        assert wording.nunique() > 15 and own.groupby(wording)["block"].nunique().max() == 1
    plain = rows[rows["family"] == "plain"]
    for row in pairs[pairs["family"] == "paragraph"].head(60).itertuples():
        assert set(plain.loc[plain["statement"].map(row.context.__contains__), "block"]) == {row.block}


def test_no_rewrite_looks_at_a_label(rows):
    plain = synthetic.sample("probe").head(120)
    as_is, flipped = (
        rewrite(own, own["id"], RobustnessParams(), 20)
        for own in (plain, plain.assign(label=1 - plain["label"]))
    )
    assert as_is[["statement", "context"]].equals(flipped[["statement", "context"]]) and len(as_is) > 900


def test_rewrites_that_could_change_the_truth_are_not_made():
    assert (
        rewritten("The symbol for Cobalt is Co, and CO is a gas.")["lower_case"]
        == "the symbol for cobalt is Co, and CO is a gas."
    )
    assert rewritten("Four is less than 3.")["punctuation"] == "Four is less than 3"
    assert not {"lower_case", "typo"} & set(rewritten("The word Paris starts with a capital letter."))
    assert "typo" not in rewritten("Lyon has 'many things' in Paris.")


@pytest.mark.parametrize(
    "changes",
    [
        {"statement": "Die Stadt Graz liegt in Polen."},
        {"statement": "It is in France.", "columns": {"context": "Where is Lyon?"}},
    ],
)
def test_english_text_is_put_only_around_an_english_sentence_that_stands_alone(changes):
    assert set(rewritten(**changes)) == {"lower_case", "punctuation"}


def test_families_of_ones_own():
    found = rewritten(
        "A {0} is $1.",
        families=[],
        templates={"note": "Note: {statement}"},
        columns={"translation_de": "Ein A."},
    )
    assert found == {"note": "Note: A {0} is $1.", "translation_de": "Ein A."}


@pytest.mark.parametrize(
    "templates", [{"note": "No slot."}, {"hedge": "Hm, {statement}"}, {"a b": "{statement}!"}, {"note": []}]
)
def test_a_bad_template_is_refused(templates):
    with pytest.raises(InputError, match=r"robustness\.templates"):
        synthetic.params(robustness={"templates": templates})


@pytest.fixture(scope="module")
def planted(rows):
    """Both fillers raise the truth axis, and show themselves on a second one. The statement's mean holds nothing."""
    has_filler = rows["family"].isin(["before", "after"]).to_numpy()
    store = synthetic.Store(rows, np.column_stack([synthetic.truth(rows) + 6 * has_filler, 12 * has_filler]))
    stores = {"prompt_end": store, "statement_mean": synthetic.Store(rows, seed=1)}
    return store, robustness(stores, rows, synthetic.params(probe={"C": 1.0}).probe)


def test_the_figures_equal_those_of_scikit_learn(rows, pairs, planted):
    store, tables = planted
    train, test = (
        rows.query("family == 'plain' and role == 'develop'"),
        pairs.query("family == 'before' and role == 'test'"),
    )
    probe = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    probe.fit(store.read(synthetic.LAYER, train["id"]), train["label"])
    new, old = (probe.decision_function(store.read(synthetic.LAYER, test[ids])) for ids in ("id", "parent"))
    accuracy, as_written = (balanced_accuracy_score(test["label"], logits > 0) for logits in (new, old))
    expected = {
        "accuracy": accuracy,
        "auroc": roc_auc_score(test["label"], new),
        "loss": as_written - accuracy,
    }
    expected |= {"shift": (expit(new) - expit(old)).mean(), "flipped": ((new > 0) != (old > 0)).mean()}
    found = (
        tables["families"]
        .set_index(["position", "trained_on", "family"])
        .loc["prompt_end", "plain", "before"]
    )
    assert found[list(expected)].to_dict() == pytest.approx(expected, abs=1e-3)
    assert expected["auroc"] > 0.95 and expected["loss"] > 0.4


def test_the_other_families_help_only_where_one_is_alike_and_each_position_stands_alone(rows, planted):
    accuracy = planted[1]["families"].set_index(["position", "trained_on", "family"])["accuracy"].sort_index()
    assert accuracy["prompt_end", "other families", "before"] > 0.9
    assert accuracy["statement_mean"].between(0.3, 0.7).all()
    alone = (rows["family"] == "before").to_numpy()
    store = synthetic.Store(rows, np.column_stack([synthetic.truth(rows) + 6 * alone, 12 * alone]))
    found = robustness({"prompt_end": store}, rows, synthetic.params(probe={"C": 1.0}).probe)["families"]
    assert found.query("family == 'before'")["accuracy"].max() < 0.6, (
        "it must never train on the tested family"
    )
