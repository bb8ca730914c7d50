"""Which statements an experiment gets by default, and which of them it may test on."""

import pandas as pd
import pytest
import synthetic

from beliefscope.corpus.statements.build import build_corpus
from beliefscope.corpus.statements.facts import read_facts
from beliefscope.experiments.statements import Statements
from beliefscope.pipeline.sampling import needs_of
from beliefscope.stats.splits import in_role, reseeded

OFF = {name: {"enabled": False} for name in ("certainty", "robustness", "export", "answers")}


def samples(tmp_path, rows, datasets, **sections):
    rows.to_csv(file := tmp_path / "mine.csv", index=False)
    params = synthetic.params(datasets=[*datasets, {"path": str(file), "name": "mine"}], **OFF, **sections)
    corpus = build_corpus(params.datasets, params.augment, params.splits, root=synthetic.ROOT)
    needs = needs_of(Statements.of(corpus.statements, corpus.own_rows), params)
    return {name: table for own in needs.values() for name, table in own.samples.items()}


def test_only_the_built_in_facts_are_capped_by_default(tmp_path):
    found = samples(tmp_path, synthetic.sheet(418), ["facts/spanish"])
    for name, cap in (("probe", 120), ("logic", 40), ("probability", 24)):
        counts = found[name].query("form == 'affirmative' and for_test")["domain"].value_counts()
        assert counts.to_dict() == {"mine": 418, "spanish": cap}


@pytest.fixture
def sixteen():
    """Twelve statements about new subjects, and four about cities that the built-in facts have."""
    cities = read_facts(synthetic.ROOT / "data/facts", ("cities",))["group"].unique()
    subjects = [*(f"Box {n}" for n in range(6)), *cities[:2]]
    return pd.DataFrame(
        {"statement": f"{subject} holds {size} pins.", "label": size % 2, "group": subject}
        for subject in subjects
        for size in (4, 5)
    )


@pytest.mark.parametrize("training", [["facts/cities"], None])
def test_a_dataset_for_testing_gives_every_row_whose_subject_training_lacks(tmp_path, sixteen, training):
    data = {"datasets": training, "test_datasets": ["mine"]}
    found = samples(
        tmp_path,
        sixteen,
        ["facts/cities"],
        augment={"per_domain": None},
        probe={"data": data},
        logic={"data": data},
    )
    splits = [(in_role(found["probe"], "develop"), in_role(found["probe"], "test"))]
    splits += [(train, test) for _, train, test in reseeded(found["logic"], 0.25, 3)]
    for train, test in splits:
        assert test.query("form == 'affirmative'")["statement"].str.startswith("Box").sum() >= 10
        assert not set(train["cluster"]) & set(test["cluster"])
    assert splits[0][1]["statement"].str.startswith("Box").sum() == 12


def test_rows_that_chose_the_sites_are_never_tested_on(tmp_path, sixteen):
    found = samples(
        tmp_path,
        sixteen,
        ["facts/cities"],
        logic={"data": {"datasets": ["facts/cities"], "test_datasets": ["mine"]}},
    )
    chose = set(in_role(found["probe"], "develop")["cluster"])
    assert any(name.lower().startswith("box") for name in chose)
    for _, _, test in reseeded(found["logic"], 0.25, 3):
        assert len(test) and not chose & set(test["cluster"])


@pytest.mark.parametrize(("named", "shown"), [(None, "facts/spanish"), (["mine"], "mine")])
def test_a_statement_in_two_datasets_is_counted_under_the_one_that_was_named(tmp_path, named, shown):
    rows = read_facts(synthetic.ROOT / "data/facts", ("spanish",))[["statement", "label", "group"]]
    found = samples(tmp_path, rows, ["facts/spanish"], probe={"data": {"datasets": named}})
    assert set(found["probe"]["dataset"]) == {shown}
