"""init, plan, score and generate."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
from edited_exports import random_probe
from workspaces import MODEL

import beliefscope as bs
from beliefscope.activations.session import Session
from beliefscope.cli.arguments import EXPERIMENTS
from beliefscope.cli.exports import find_export
from beliefscope.cli.main import main
from beliefscope.experiments.registry import built_in_experiments
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.params.file import load_params
from beliefscope.workspace.layout import Workspace

PROBE, STEERING, RELIANCE = (f"reports/exports/{MODEL}/{name}" for name in ("probe", "steering", "reliance"))


@pytest.fixture
def inside(audited, monkeypatch):
    monkeypatch.chdir(audited.root)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(audited.root.parent / "dvc-site"))


def test_score_reproduces_the_pipeline_in_a_new_process(audited, tmp_path):
    predictions = pd.read_parquet(audited.root / f"reports/tables/export/{MODEL}/predictions.parquet")
    rows = predictions.merge(
        pd.read_parquet(audited.root / "activations/statements.parquet")[["id", "statement"]]
    )
    rows[["statement", "label"]].to_csv(tmp_path / "held out.csv", index=False)
    done = audited.run("beliefscope", "score", str(tmp_path / "held out.csv"))
    scored = pd.read_csv(io.StringIO(done.stdout))
    assert rows["exported_logit"].nunique() > 2 and scored["statement"].tolist() == rows["statement"].tolist()
    np.testing.assert_allclose(
        scored["logit"], rows["exported_logit"], atol=1e-3 + 0.02 * scored["logit"].std()
    )
    assert f"Judged 0 of {len(rows)}" in done.stderr


def test_score_takes_statements_and_guards_formulas(inside, capsys, tmp_path):
    assert main(["score", "Lyon is in France.", "=1+1 is two.", "--probe", str(random_probe(tmp_path))]) == 0
    scored = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert scored["statement"].tolist() == ["Lyon is in France.", "'=1+1 is two."]
    expected = bs.Detector.load(tmp_path).score(["Lyon is in France.", "=1+1 is two."])
    np.testing.assert_allclose(scored["logit"], expected["logit"], atol=1e-3)


def test_a_missing_full_stop_changes_nothing(inside):
    detector = bs.Detector.load(PROBE)
    cities = ["Lyon", "Lima", "Osaka", "Graz", "Porto"]
    with_stop, without = (detector.score([f"{city} is big{end}" for city in cities]) for end in (".", ""))
    assert with_stop["logit"].nunique() > 1 and without["logit"].equals(with_stop["logit"])


def test_the_model_runs_only_up_to_the_probes_layer(inside, tmp_path):
    folder = shutil.copytree(PROBE, tmp_path / "probe", copy_function=shutil.copyfile)
    about = json.loads((folder / "probe.json").read_text())
    about["sites"] = ["residual/0"] * len(about["sites"])
    (folder / "probe.json").write_text(json.dumps(about))
    lm, ran = bs.LanguageModel.load(MODEL), []
    for layer, block in enumerate(lm.model.model.layers):
        block.register_forward_pre_hook(lambda *_, layer=layer: ran.append(layer))
    bs.Detector.load(folder, lm).score(["Lyon is in France."])
    assert ran == [0]


@pytest.mark.parametrize("command", [["score", "Lyon is big."], ["generate", "Lyon is", "--alpha", "1"]])
def test_another_model_is_refused_and_a_moved_one_is_not(inside, tmp_path, capsys, command):
    assert main([*command, "--model", str(tiny.save(tmp_path / "other", seed=1))]) == 2
    assert "cannot be used with" in capsys.readouterr().err
    assert main([*command, "--model", str(shutil.copytree(MODEL, tmp_path / "moved"))]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "typo.csv"], "typo.csv"),
        (["score", " "], "must be text"),
        (["score", "A fact.", "--probe", "data"], "no exported probe"),
        (["score", "A fact.", "--probe", f"{STEERING}/steering.json"], "not an exported probe"),
        (["generate", "Lyon", "--alpha", "1", "--k", "99"], "k is 99"),
        (["generate", "Lyon", "--alpha", "nan"], "finite"),
        (["generate", "Lyon", "--factor", "inf"], "finite"),
        (["generate", "Lyon", "--factor", "2", "--k", "1"], "--k goes with --alpha"),
        (["generate", "Lyon", "--factor", "2", "--steering", STEERING], "no exported reliance"),
        (["profile", "nonsense"], "quick"),
    ],
)
def test_bad_input_exits_with_2(inside, capsys, arguments, message):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(("alpha", "same"), [("0", True), ("-500", False)])
def test_generate_shows_both_continuations(inside, capsys, alpha, same):
    assert main(["generate", "Lyon is", "--alpha", alpha, "--tokens", "8"]) == 0
    head, _, *lines = capsys.readouterr().out.splitlines()
    middle = head.index("|")
    assert lines and all(line[:middle].strip() == line[middle + 1 :].strip() for line in lines) == same


def as_exported(folder, statement):
    """The tokens of the prompt that an export names."""
    about = json.loads(next(Path(folder).glob("*.json")).read_text())
    return Encoder(tiny.tokenizer(), about["chat_template"]).encode(about["prompt"], [statement], chat=True)[
        0
    ]


@pytest.mark.parametrize("kind", ["residual", "heads"])
@pytest.mark.parametrize(("edit", "factor"), [("removal", 0), ("amplification", None)])
def test_exported_components_give_the_reported_answer(inside, kind, edit, factor):
    each = pd.read_parquet(f"reports/tables/reliance/{MODEL}/predictions.parquet")
    row = each.query("vector == 'theta' and kind == @kind and edit == @edit").iloc[0]
    statement = pd.read_parquet("activations/statements.parquet").set_index("id").loc[row["id"], "statement"]
    scaling = bs.load_scaling(RELIANCE, factor, kind=kind)
    plain = tiny.plain_pass(tiny.plain_model(MODEL), as_exported(RELIANCE, statement), scaling)[2]
    true, false = (plain[ids].sum() for ids in Session.open(Workspace(), load_params(), MODEL).answers)
    assert np.log(true / false) == pytest.approx(row["margin"], abs=1e-4) != row["unedited_margin"]


@pytest.mark.parametrize(("factor", "same"), [("1", True), ("5000", False)])
def test_generate_scales_the_truth_component(inside, capsys, factor, same):
    assert main(["generate", "Lyon is in Peru.", "--factor", factor, "--tokens", "8"]) == 0
    head, _, *lines = capsys.readouterr().out.splitlines()
    middle = head.index("|")
    assert lines and all(line[:middle].strip() == line[middle + 1 :].strip() for line in lines) == same
    assert "".join(lines).count("P(True) = ") == 2


def test_exported_directions_give_the_reported_effect(inside):
    each = pd.read_parquet(f"reports/tables/steer/{MODEL}/predictions.parquet")
    row = each.query("vector == 'theta' and kind == 'heads' and direction == 'to_false'").iloc[0]
    statement = pd.read_parquet("activations/statements.parquet").set_index("id").loc[row["id"], "statement"]
    session = Session.open(Workspace(), load_params(), MODEL)
    edit = bs.load_steering(STEERING, -row["alpha"], kind="heads", k=int(row["k"]))
    plain = tiny.plain_pass(tiny.plain_model(MODEL), as_exported(STEERING, statement), edit)[2]
    assert [plain[ids].sum() for ids in session.answers] == pytest.approx(
        [row["p_true"], row["p_false"]], rel=1e-3
    )


def test_plan_knows_what_is_cached(audited, tmp_path, monkeypatch, capsys):
    workspace = audited.copy(tmp_path)
    monkeypatch.chdir(workspace.root)

    def accuracy_row():
        assert main(["plan"]) == 0
        line = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("accuracy"))
        return [int(word.replace(",", "")) for word in line.split()[1:5]]

    prompts, _, cached, to_compute = accuracy_row()
    assert prompts == cached > 0 and to_compute == 0
    workspace.set({"prompts": {"accuracy": "Well? {statement}"}})
    prompts, tokens, cached, to_compute = accuracy_row()
    assert cached == 0 and prompts < to_compute < tokens
    workspace.set({"models": [MODEL, "again"], "model_options": {"again": {"source": MODEL}}})
    assert main(["plan"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("accuracy")]
    assert [int(row[4].replace(",", "")) for row in rows] == [to_compute, 0]


def test_with_several_models_the_export_is_never_guessed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text("{models: [a, dir/b], datasets: [facts], export: {enabled: [dir/b]}}")
    assert find_export("probe", None, None) == (Path("reports/exports/dir/b/probe"), None)
    assert find_export("steering", None, "dir/b/") == (Path("reports/exports/dir/b/steering"), None)
    with pytest.raises(bs.InputError, match="allowed: a, dir/b"):
        find_export("probe", None, "typo")


def test_init_overwrites_nothing(tmp_path, capsys):
    mine = {
        name: f"my {name}"
        for name in ("params.yaml", ".gitignore", "stages/mine.py", "data/facts/cities.csv")
    }
    for name, text in mine.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert main(["init", str(tmp_path)]) == main(["init", str(tmp_path)]) == 2
    assert {name: (tmp_path / name).read_text() for name in mine} == mine
    assert "cannot run there" in capsys.readouterr().err
    shutil.rmtree(tmp_path / "stages")
    assert main(["init", str(tmp_path)]) == 0 and "Kept your .gitignore" in capsys.readouterr().err
    assert (tmp_path / "params.yaml").read_text() == mine["params.yaml"]
    assert main(["init", str(tmp_path / "params.yaml")]) == 2


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [
            sys.executable,
            "-X",
            "importtime",
            shutil.which("beliefscope", path=str(Path(sys.executable).parent)),
            "--help",
        ],
        capture_output=True,
        text=True,
    )
    assert "generate" in done.stdout and not any(
        name in done.stderr for name in ("numpy", "pydantic", "torch")
    )


def test_help_lists_the_experiments_and_version_works(capsys):
    switchable = [name for name, own in built_in_experiments().items() if own.question]
    assert list(EXPERIMENTS) == switchable
    for arguments, expected in (
        (["--help"], switchable),
        (["audit", "--help"], switchable),
        (["--version"], ["0.2.0"]),
    ):
        with pytest.raises(SystemExit, match="0"):
            main(arguments)
        assert set(expected) <= set(capsys.readouterr().out.split())
