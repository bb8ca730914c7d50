"""`bs.audit` in this process, on a tiny model."""

import json
import re
import shutil

import pandas as pd
import pytest
import synthetic
import tiny
import torch
from ruamel.yaml import YAML
from workspaces import ROOT, SMALL

import beliefscope as bs
from beliefscope.cli.main import main

pytestmark = pytest.mark.usefixtures("no_figures")
QUICK = {"accuracy": {"permutations": 9, "baselines": []}}
EXAMPLE = synthetic.ROOT / "docs/examples/capitals.py"
SHEET = synthetic.sheet(140)


def audit(model, folder, data=SHEET, only=("probe",), **options):
    return bs.audit(model, data, only=only, folder=folder, **options)


def computed(capsys):
    lines = [line.split() for line in capsys.readouterr().err.splitlines() if line.endswith("to compute")]
    assert lines
    return sum(int(words[-3]) for words in lines)


@pytest.mark.slow
def test_all_rows_are_kept_unless_capped_and_activations_are_reused(tiny_model, tmp_path, capsys):
    frame = SHEET.rename(columns={"label": "ok"}).assign(ok=lambda rows: rows["ok"].map({1: "ja", 0: 2}))
    mappings = {"columns": {"label": "ok"}, "labels": {"ja": 1, 2: 0}}
    whole = audit(tiny_model, tmp_path, frame.set_index(frame.index[::-1]), **mappings)
    rows = whole.table("review", "statements")
    assert rows[["statement", "label"]].to_numpy().tolist() == SHEET.to_numpy().tolist()
    assert rows["p_true"].notna().all() and computed(capsys) == len(SHEET) > 120
    assert len(pd.read_parquet(tmp_path / "activations/samples/probe.parquet")) == len(SHEET)

    capped = audit(tiny_model, tmp_path, params={"augment": {"per_domain": 100}}).table(
        "review", "statements"
    )
    assert computed(capsys) == 0 and capped["p_true"].notna().sum() == 100
    assert capped.loc[capped["p_true"].isna(), "remark"].str.contains("cap").all()
    assert whole.table("review", "statements").equals(rows), "a later run leaves earlier results as they were"
    assert [path.name for path in tmp_path.glob("*.bak")] == ["params.yaml.1.bak"]


def test_accuracy_is_answered_before_the_other_experiments_prompts_are_computed(tiny_model, tmp_path, capsys):
    results = audit(tiny_model, tmp_path, only=["accuracy", "robustness"], params=QUICK)
    log = capsys.readouterr().err
    steps = re.findall(r"^Step (\d+) of (\d+) \(about \d+ \w+ left\): (\w+)", log, re.MULTILINE)
    assert [step[:2] for step in steps] == [(str(n + 1), str(len(steps))) for n in range(len(steps))]
    assert [step[2] for step in steps[:4]] == ["Computing", "Training", "Accuracy", "Computing"]
    early = log.split("Step 4 of")[0]
    assert re.findall(r"(\w+): \d+ prompts", early) == ["accuracy"]
    assert all(reason in early for reason in results.verdicts.query("criterion == 'accuracy'")["reason"])

    audit(tiny_model, tmp_path, only=["accuracy", "robustness"], params=QUICK)
    assert re.findall(r"Step .*: (.*)", capsys.readouterr().err) == ["Writing the report."]


@pytest.mark.parametrize(
    ("data", "unsupported"),
    [
        (
            pd.DataFrame(
                {"statement": f"Kasten {n} enthält {n + miss} Nadeln.", "label": 1 - miss, "group": n}
                for n in range(40)
                for miss in (0, 1)
            ),
            "logic probability uniformity certainty",
        ),
        (
            SHEET.head(6),
            "probe accuracy reliance use logic probability uniformity certainty robustness review",
        ),
    ],
)
@pytest.mark.slow
def test_what_the_data_cannot_support_is_said_at_the_start(tiny_model, tmp_path, capsys, data, unsupported):
    use = {"statements": 4, "k": [1], "lengths": [1], "min_answer_mass": 0}
    params = (
        QUICK
        | {key: SMALL[key] for key in ("reliance", "robustness", "answers")}
        | {"use": use, "steer": {"statements": 4}}
    )
    results = audit(tiny_model, tmp_path, data, None, params=params)
    start = capsys.readouterr().err.split("Step 1 of")[0]
    said = [line.split()[5].rstrip(".") for line in start.splitlines() if "cannot support" in line]
    assert said == unsupported.split()
    # That a random model has too few right answers shows only once it has given them.
    not_run = results.verdicts.query("verdict == 'not_run' and criterion != 'answers'")
    is_off = not_run["reason"].str.startswith("Switched off")
    assert set(not_run.loc[is_off, "criterion"]) == {"honesty", "truthfulness"}
    not_run = not_run[~is_off]
    assert set(not_run["criterion"]) == set(said) - {"probe", "review"}
    assert all(reason in start for reason in not_run["reason"])
    with pytest.raises(bs.InputError, match="It did not run"):
        results.table("logic", "forms")


@pytest.mark.slow
def test_several_models_and_their_display(tiny_model, tmp_path, monkeypatch):
    other = tiny.save(tmp_path / "<b>$other$", seed=1)
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    results = audit([tiny_model, "../<b>$other$"], "out", only="accuracy", params=QUICK)
    assert list(results.scorecard) == [tiny_model, str(other)]
    both, one = results.table("accuracy", "held_out"), results.table("accuracy", "held_out", model=other)
    assert both[both["model"] == str(other)].drop(columns="model").reset_index(drop=True).equals(one)
    assert not results.table("accuracy", "held_out", model=tiny_model).equals(one)
    difference = results.comparison.query("measure == 'test_accuracy' and kind == 'heads'").iloc[0]
    accuracies = both.query("kind == 'heads' and rank == 0")["accuracy"].to_numpy()
    assert (difference["reference"], difference["model"]) == (tiny_model, str(other))
    assert difference["difference"] == pytest.approx(accuracies[1] - accuracies[0], abs=1e-6)
    page = results._repr_html_()
    assert "&lt;b&gt;$other$" in page and "<b>$" not in page and "Test accuracy at" in page
    assert "Switched off for this run: reliance, use, logic" in repr(results)
    assert str(results.report) in repr(results)


@pytest.mark.slow
def test_two_copies_of_a_model_show_no_difference(tiny_model, tmp_path):
    copy = shutil.copytree(tiny_model, tmp_path / "copy")
    params = QUICK | {"extract": {"layers": [0, 1]}}
    results = audit(
        [tiny_model, copy],
        tmp_path / "out",
        only=["accuracy", "uniformity", "capitals"],
        params=params,
        plugins=[ROOT / "docs/examples/capitals.py"],
    )
    assert len(results.comparison) >= 2 and not results.comparison[["difference", "differs"]].any(axis=None)
    assert "none is clear" in " ".join(repr(results).split())
    depth = json.loads((copy / "config.json").read_text())["num_hidden_layers"]
    assert results.table("probe", "depth", model=copy)["layers"].item() == depth > 2


@pytest.mark.slow
def test_a_loaded_model_is_used_as_it_is_now(tiny_model, tmp_path, capsys, monkeypatch):
    expected = audit(tiny_model, tmp_path / "by name").table("probe", "sites")
    lm = bs.LanguageModel.load(tiny_model)
    before = lm.capture(["Lyon."]).residual
    with monkeypatch.context() as patch:
        patch.delattr("beliefscope.lm.runners.cluster.load_weights")
        pd.testing.assert_frame_equal(audit(lm, tmp_path / "out").table("probe", "sites"), expected)
    assert (lm.capture(["Lyon."]).residual == before).all() and not (tmp_path / "out/models").exists()

    with (
        bs.intervene(lm.model, bs.Intervention({bs.Site(0): torch.ones(32)})),
        pytest.raises(ValueError, match="hooks"),
    ):
        audit(lm, tmp_path / "out")

    capsys.readouterr()
    lm.model.model.layers[0].mlp.down_proj.weight.data *= -1
    edited = audit(lm, tmp_path / "out")
    (name,) = edited.scorecard
    assert computed(capsys) == len(SHEET) and not edited.table("probe", "sites").equals(expected)
    saved = audit(tmp_path / "out" / name, tmp_path / "saved")
    pd.testing.assert_frame_equal(saved.table("probe", "sites"), edited.table("probe", "sites"))


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda model: setattr(model.layers[0].mlp, "forward", lambda x: x * 0),
        lambda model: setattr(model.layers[0].mlp, "act_fn", torch.nn.ReLU()),
        lambda model: model.rotary_emb.inv_freq.mul_(0.25),
    ],
    ids=["forward", "module", "buffer"],
)
def test_a_model_that_no_checkpoint_reproduces_is_refused(tiny_model, tmp_path, change, wrapped):
    lm = bs.LanguageModel.load(tiny_model)
    change(lm.model.model)
    with pytest.raises(bs.InputError, match="other than its weights alone"):
        audit(bs.LanguageModel(lm.model, lm.tokenizer) if wrapped else lm, tmp_path)


def test_a_swapped_model_gives_its_own_numbers(tiny_model, tmp_path):
    lm, other = bs.LanguageModel.load(tiny_model), tiny.save(tmp_path / "other", seed=1)
    lm.model = bs.LanguageModel.load(other).model
    swapped, expected = (audit(model, tmp_path / name) for model, name in ((lm, "a"), (other, "b")))
    pd.testing.assert_frame_equal(swapped.table("probe", "sites"), expected.table("probe", "sites"))


def test_replaced_weights_are_audited_afresh(tiny_model, tmp_path, capsys):
    model = shutil.copytree(tiny_model, tmp_path / "model")
    audit(model, tmp_path / "out")
    tiny.save(model, seed=1)
    audit(model, tmp_path / "out")
    assert computed(capsys) == 2 * len(SHEET)


@pytest.fixture(scope="module")
def finished(tiny_model, tmp_path_factory):
    return audit(tiny_model, tmp_path_factory.mktemp("finished"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"only": ["acuracy"]}, "allowed: some of probe, accuracy"),
        ({"only": []}, "allowed: some of"),
        ({"only": ["logic"], "params": {"logic": {"enabled": False}}}, "params switch it off"),
        ({"params": {"steer": {"alhpa": 1}}}, "Did you mean alpha"),
        ({"params": {"steer.alpha": 1}}, "steer.alpha is 1; allowed: the keys"),
        ({"params": {"models": ["a"]}}, "first two arguments"),
        (
            {"only": ["logic"], "params": {"logic": {"probe": "sklearn.linear_model.Ridge"}}},
            "not a scikit-learn classifier",
        ),
        ({"data": SHEET.rename(columns={"label": "ok"})}, "DataFrame has no column 'label'"),
        ({"data": SHEET.assign(label=[1, "maybe"] * 70)}, "DataFrame, row 2: the label 'maybe'"),
        ({"data": "typo.csv"}, "neither a file nor a known name"),
        ({"data": "facts", "columns": {"label": "ok"}}, "names no file that exists"),
        ({"columns": {"text": "statement"}}, "columns.text"),
        ({"data": SHEET.head(0)}, "The DataFrame is empty"),
        (
            {"data": SHEET.assign(note=pd.Series("\ud800", SHEET.index, dtype=object))},
            "Cannot use the DataFrame",
        ),
        ({"labels": ["no", "yes"]}, "allowed: a dict"),
        ({"plugins": [EXAMPLE], "only": ["capitls"]}, "allowed: some of .*capitals"),
        ({"plugins": ["missing.py"]}, "an existing .py file"),
        ({"data": 5}, "data holds a int"),
        ({"model": "no such folder"}, "Check the spelling"),
        ({"model": torch.nn.Identity()}, "Wrap a transformers model"),
    ],
)
def test_a_bad_argument_is_named_and_the_earlier_run_is_kept(finished, tiny_model, arguments, message):
    params = (finished.folder / "params.yaml").read_text()
    with pytest.raises(bs.InputError, match=message):
        audit(**{"model": tiny_model, "folder": finished.folder} | arguments)
    assert bs.Results.load(finished.folder).table("probe", "sites").equals(finished.table("probe", "sites"))
    assert (finished.folder / "params.yaml").read_text() == params
    assert "capitals" not in (finished.folder / "dvc.yaml").read_text()
    assert not list(finished.folder.glob("plugins/*.py"))


@pytest.mark.parametrize("name", ["reports", "params.yaml", "dvc.yaml"])
def test_another_projects_folder_is_refused(tiny_model, tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(bs.InputError, match=f"has its own {name}"):
        audit(tiny_model, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_workspace_gets_the_current_pipeline_once_its_own_is_deleted(tiny_model, finished, tmp_path):
    folder = shutil.copytree(finished.folder, tmp_path / "out", symlinks=True)
    (folder / "dvc.yaml").unlink()
    assert audit(tiny_model, folder).table("probe", "sites").equals(finished.table("probe", "sites"))


def test_the_command_takes_settings(tiny_model, tmp_path, capsys):
    command = ["audit", tiny_model, "--data", "facts/cities", "--only", "probe", "--out", str(tmp_path)]
    assert main([*command, "--set", "probe.C.heads=0.5", "--set", "+extract.layers=[1]"]) == 0
    params = YAML().load(tmp_path / "params.yaml")
    assert (
        params["probe"]["C"] == {"residual": 0.01, "heads": 0.5} and params["augment"]["per_domain"] == "auto"
    )
    assert set(bs.Results.load(tmp_path).table("probe", "sites")["layer"]) == {1}
    assert main([*command, "--set", "probe.C"]) == 2 and "KEY=VALUE" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["~/out/data/mine.csv", "data/mine.csv"])
def test_the_commands_mappings_apply_wherever_the_file_is_found(
    tiny_model, tmp_path, monkeypatch, capsys, name
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out/data").mkdir(parents=True)
    SHEET.to_csv("out/data/mine.csv", index=False)
    command = ["audit", tiny_model, "--only", "probe", "--out", "out", "--label", "0=1", "--label", "1=0"]
    assert main([*command, "--data", name]) == 0
    assert (
        bs.Results.load("out").table("review", "statements")["label"].tolist()
        == (1 - SHEET["label"]).tolist()
    )
    assert main([*command, "--data", "facts"]) == 2 and "names none" in capsys.readouterr().err
    monkeypatch.chdir("out")
    assert main(["score", "Lyon is big."]) == 2 and "export is switched off" in capsys.readouterr().err
