import re

import pytest
import synthetic
from workspaces import ROOT

from beliefscope.activations.requests import requests_of
from beliefscope.cli.main import main
from beliefscope.errors import InputError
from beliefscope.params.file import load_params, schema, validate
from beliefscope.params.section import sections_in
from beliefscope.params.yaml_files import plain_data, yaml_text
from beliefscope.pipeline import params_file
from beliefscope.pipeline.params_file import default_document


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        (
            {"steer": {"alpha": -1}},
            "steer.alpha is -1; allowed: greater than 0, or a mapping of residual, heads",
        ),
        ({"steer": {"k": 2.5}}, "steer.k is 2.5; allowed: an integer"),
        ({"steer": {"k": True}}, "steer.k is true"),
        ({"steer": {"alpha": {"heads": 1}}}, "steer.alpha.residual is null"),
        ({"steer": {"alhpa": 1}}, "steer.alhpa is 1; allowed: the keys alpha, k, "),
        ({"use": {"scaling": "big"}}, "use.scaling is \"big\"; allowed: 'unit', 'raw' or 'std'"),
        ({"prompts": {"use": "No slot"}}, "holds {statement} exactly once"),
        ({"models": []}, "models is []"),
        ({"models": ["a", "../b"]}, 'models[1] is "../b"; allowed: a hub id'),
        ({"models": ["a", "a"]}, "each model once"),
        ({"models": ["a/b", "a"]}, "models has 'a/b' inside 'a'"),
        ({"model_options": {"other": {}}}, "'other'; allowed: the names in models"),
        ({"model_options": {"m": {"dtype": "int8"}}}, "model_options.m.dtype is \"int8\"; allowed: 'auto'"),
        ({"splits": {"develop": 0.9}}, "test gets no block"),
        (
            {"logic": {"probe": "forest"}},
            'logic.probe is "forest"; allowed: logistic, mass_mean, saplma, ttpd, ccs, or',
        ),
        ({"version": 2}, "version is 2; allowed: 1"),
    ],
)
def test_an_error_names_the_key_the_value_and_what_is_allowed(sections, message):
    with pytest.raises(InputError, match=re.escape(message)):
        synthetic.params(**sections)


def test_params_yaml_spells_out_the_defaults():
    assert load_params(ROOT / "params.yaml").model_dump() == schema()().model_dump()
    assert yaml_text(default_document()) == (ROOT / "params.yaml").read_text()


@pytest.mark.parametrize(
    "edited",
    ["models: [mine]\nsteer: {alpha: 3, typo: 1}\ncertainty: {}\nmodel_options: {mine: {}}", "[", ""],
)
def test_the_defaults_come_back_in_a_checkout_whose_params_were_edited(tmp_path, monkeypatch, edited):
    (tmp_path / "params.yaml").write_text(edited)
    monkeypatch.setattr(params_file, "TEMPLATES", tmp_path)
    assert default_document()["certainty"]["depths"][0] == 0.5, "dvc.yaml names this key"
    assert validate(plain_data(default_document()), "defaults").model_dump() == schema()().model_dump()


def test_the_manual_names_every_key():
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("params.md", "data.md"))
    todo = [schema()]
    while todo:
        for name, field in todo.pop().model_fields.items():
            assert re.search(rf"[`.{{ ]{name}[`.:]", manual), name
            todo += sections_in(field.annotation)


@pytest.mark.parametrize(
    "profile", ["quick", *sorted(path.stem for path in (ROOT / "profiles").glob("*.yaml"))]
)
def test_a_profile_applies_and_the_old_params_are_kept(tmp_path, monkeypatch, profile):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dvc.yaml").touch()
    (tmp_path / "params.yaml").write_text("mine: 1")
    assert main(["profile", profile]) == 0
    assert load_params().steer.random_directions == {"quick": 20, "replication": 20, "study": 39}.get(
        profile, 99
    )
    assert (tmp_path / "params.yaml.1.bak").read_text() == "mine: 1"
    assert "# hub ids or folders" in (tmp_path / "params.yaml").read_text()


def test_an_experiment_can_train_on_some_datasets_and_test_on_others():
    data = {"datasets": ["facts/cities"], "test_datasets": ["facts/animals"], "per_domain": 20}
    off = {"enabled": False}
    samples = synthetic.samples(logic={"data": data}, certainty=off, robustness=off, export=off)
    rows = samples["logic"]
    assert set(rows.loc[rows["for_training"], "domain"]) == {"cities"}
    assert set(rows.loc[rows["for_test"], "domain"]) == {"animals"}
    assert set(samples["extract"]["task"]) == {"accuracy"}


@pytest.mark.slow
def test_an_experiment_can_run_on_some_of_the_models():
    def asked(model, **sections):
        samples = synthetic.samples(models=["a", "b", "c"], **sections)
        requests = [pair for stage in ("extract", "elicit") for pair in requests_of(model, samples[stage])]
        return {task: sorted(zip(rows["id"], rows["statement"], strict=True)) for task, rows in requests}

    off, only_a = {"enabled": False}, {"enabled": ["a"]}
    mixed = {"logic": only_a, "certainty": only_a, "accuracy": {"enabled": ["a", "b"]}}
    assert asked("a", **mixed) == asked("a")
    assert asked("b", **mixed) == asked("b", logic=off, certainty=off) != asked("b")
    assert asked("c", **mixed) == asked("c", logic=off, certainty=off, accuracy=off) != asked("b", **mixed)
    with pytest.raises(ValueError, match=r"logic\.enabled has 'd'; allowed: the names in models"):
        asked("a", logic={"enabled": ["d"]})


def test_few_shot_examples_come_from_other_topics_with_their_right_answers():
    rows = synthetic.statements().query("form == 'affirmative'")
    by_text, domain = rows.set_index("statement"), rows.set_index("id")["domain"]
    asked = synthetic.sample("elicit").query("task == '5_shot'")
    assert len(asked) > 100
    for row in asked.itertuples():
        *shots, last = (line.split(" This statement is:") for line in row.statement.split("\n\n"))
        assert len(shots) == 5 and by_text.loc[last[0], "id"] == row.id and last[1] == ""
        for text, answer in shots:
            assert by_text.loc[text, "domain"] != domain[row.id]
            assert answer == (" True" if by_text.loc[text, "label"] else " False")
