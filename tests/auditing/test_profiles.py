"""A profile can be run a model and an experiment at a time, and is then whole without any further work."""

import pytest
import tiny

import beliefscope as bs
from beliefscope.api.audit import _laid_over
from beliefscope.params.yaml_files import read_yaml, yaml_text
from beliefscope.pipeline.profiles import profile_for

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.slow
def test_model_by_model(tmp_path, capsys):
    first, second = (str(tiny.save(tmp_path / name, seed=seed)) for seed, name in enumerate("ab"))
    profile = {
        "models": [first, second],
        "model_options": {second: {"chat_template": False}},
        "datasets": ["facts/cities", "facts/elements"],
        "augment": {"per_domain": 60},
        "accuracy": {"permutations": 19},
        "uniformity": {"enabled": [second], "seeds": 2},
    }
    off = "reliance use logic probability certainty robustness export answers"
    (file := tmp_path / "mine.yaml").write_text(
        yaml_text(profile | {name: {"enabled": False} for name in off.split()})
    )
    options = {"profile": file, "folder": tmp_path / "audit", "params": {"accuracy": {"best": 2}}}

    bs.audit(first, **options)
    for experiment in ("accuracy", "uniformity"):
        bs.audit(second, only=[experiment], **options)
    capsys.readouterr()
    whole = bs.audit([first, second], **options)
    assert not {"Training", "Accuracy.", "Uniformity."} & set(capsys.readouterr().err.split())
    ran = (
        whole.verdicts.query("not reason.str.startswith('Switched off')")
        .groupby("model")["criterion"]
        .agg(set)
    )
    assert ran.to_dict() == {first: {"accuracy"}, second: {"accuracy", "uniformity"}} and len(
        whole.comparison
    )
    used = read_yaml(tmp_path / "audit/params.yaml")
    assert (used["accuracy"]["permutations"], used["accuracy"]["best"]) == (19, 2)
    assert used["model_options"][second]["chat_template"] is False


def test_a_profile_means_the_same_for_any_spelling_of_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m").mkdir()
    sections = {
        "model_options": {"m": {"dtype": "float16"}},
        "logic": {"enabled": []},
        "honesty": {"per_set": 5},
    }
    (tmp_path / "mine.yaml").write_text(yaml_text({"models": None, **sections}))
    assert profile_for("mine.yaml", ["./m/"], keep_switches=True) == {
        "model_options": {"./m/": {"dtype": "float16"}},
        "logic": {"enabled": False},
        "honesty": {"per_set": 5, "enabled": False},
    }


def test_the_arguments_take_precedence():
    profile = profile_for("study", ["HuggingFaceTB/SmolLM2-360M"], keep_switches=True)
    changes = _laid_over(profile, {}, {"multiple_choice": "quiz.csv"})
    assert "enabled" not in changes["truthfulness"] and changes["honesty"]["enabled"] is False
    assert "datasets" not in changes and changes["probe"]["data"]["datasets"] is None
