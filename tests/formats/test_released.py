"""Workspaces that earlier releases ran open whole, and go on from where they were. See released/README.md."""

import json
import re
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pages import leave_out_figures
from safetensors.numpy import load_file
from workspaces import ROOT, Workspace

import beliefscope as bs
from beliefscope.cli.main import main
from beliefscope.params.yaml_files import read_yaml

MODEL = "models/tiny"
EXPORTS = Path("reports/exports", MODEL)
WHOLE = ["97464ed", "99c9a86"]


@pytest.fixture
def released(request, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("released") / f"{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    monkeypatch.chdir(tmp_path / "old")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-site"))
    return Workspace(tmp_path / "old", ROOT / "src")


@pytest.mark.filterwarnings("ignore:Do not rely")
@pytest.mark.parametrize("released", [*WHOLE, "58928c1"], indirect=True)
def test_its_exports_give_what_they_gave(released):
    gave = released.json("gave.json")
    scored = bs.Detector.load(EXPORTS / "probe").score(gave["statements"])
    knots = load_file(EXPORTS / "probe/probe.safetensors")
    p_true = np.interp(scored["logit"], knots["knot_logits"], knots["knot_probabilities"])
    np.testing.assert_allclose(p_true, gave["probe"]["p_true"], atol=1e-4)
    np.testing.assert_allclose(scored["logit"], gave["probe"].get("logit", scored["logit"]), atol=1e-3)
    assert scored["p_true"].equals(pd.Series(p_true).where(scored["reason"] == ""))
    vectors = bs.load_steering(EXPORTS / "steering", 2).vectors
    assert {str(site): pytest.approx(own.tolist()) for site, own in vectors.items()} == gave["steering"]
    assert ("reliance" in gave) == (EXPORTS / "reliance").exists() and ("checker" in gave) == (
        EXPORTS / "checker"
    ).exists()
    if "reliance" in gave:
        scales = bs.load_scaling(EXPORTS / "reliance").vectors
        found = {
            str(site): pytest.approx([own.factor, *own.direction, *own.centre])
            for site, own in scales.items()
        }
        assert found == gave["reliance"]
    if "checker" in gave:
        checked = bs.AnswerChecker.load(EXPORTS / "checker").score(
            ["What is in box 3?"] * 2, ["3 pins", "2 here"]
        )
        np.testing.assert_allclose(checked["p_correct"], gave["checker"], atol=1e-4)


@pytest.mark.parametrize("released", WHOLE, indirect=True)
def test_its_results_and_activations_open(released):
    results = bs.Results.load()
    assert (
        results.scorecard == released.json("reports/scorecard.json") and results.report.name == "index.html"
    )
    tables = list(Path("reports/tables").rglob("*.parquet"))
    assert len(tables) > 30
    for path in tables:
        pd.testing.assert_frame_equal(results.table(path.parts[2], path.stem), pd.read_parquet(path))
    assert "\nAccuracy  " in repr(results) and "Accuracy" in results._repr_html_()
    rows, x = bs.read_activations(MODEL, bs.Site(1, 2))
    assert x.shape == (len(rows), 12) and len(rows) > 100
    if Path("reports/verdicts.json").exists():
        assert results.verdicts.to_dict("records") == released.json("reports/verdicts.json")
        assert "\nCapitals  " in repr(results)
    else:
        found = results.verdicts.query("criterion not in ('certainty', 'reliance')")
        assert len(found) == 11 and set(found["verdict"]) == {"unclear"}
        assert found["reason"].str.contains("without the controls").all()


@pytest.mark.parametrize(
    "released", [pytest.param(WHOLE[0], marks=pytest.mark.slow), WHOLE[1]], indirect=True
)
def test_after_init_it_runs_with_every_experiment_and_computes_no_stored_activation_again(
    released, monkeypatch, capsys
):
    earlier = {name: Path(name).read_text() for name in ("dvc.yaml", "params.yaml")}
    stored = {path.name for path in Path("activations").rglob("*.h5")} - {"index.h5"}
    scorecard, tasks = bs.Results.load().scorecard, {path.parent.name for path in Path().rglob("index.h5")}
    assert main(["init", "."]) == 0
    assert {name: Path(f"{name}.1.bak").read_text() for name in earlier} == earlier
    assert stored <= {path.name for path in Path(".scratch").rglob("*.h5")}
    assert "  robustness:" in Path("dvc.yaml").read_text()
    released.run("dvc", "status")  # DVC refuses a params.yaml that lacks a key of dvc.yaml

    leave_out_figures(monkeypatch)
    params = read_yaml(Path("params.yaml"))
    params["answers"] |= {"enabled": "answers" in tasks}  # nothing is stored for it, and it would take long
    params["robustness"] |= {"statements": 48, "families": ["lower_case", "before", "chat"]}
    results = bs.audit(params.pop("models"), params.pop("datasets"), params=params, folder=".")
    computed = {
        task: int(count)
        for task, count in re.findall(r"(\w+): \d+ prompts, (\d+) to", capsys.readouterr().err)
    }
    assert len(tasks) > 5 and {task: computed[task] for task in tasks} == dict.fromkeys(tasks, 0)
    for kind, scores in scorecard[MODEL].items():
        assert results.scorecard[MODEL][kind] == pytest.approx(scores, abs=1e-6)
    assert not results.verdicts["reason"].str.contains("without the controls").any()
    assert bs.Results.load("previous/1").scorecard == scorecard


@pytest.mark.parametrize("released", ["99c9a86"], indirect=True)
def test_an_outdated_pipeline_says_so_before_any_work(released):
    old = Path("dvc.yaml").read_text()
    assert main(["init", "."]) == 0
    Path("dvc.yaml").write_text(old)
    done = released.run("dvc", "repro", check=False)
    assert "dvc.yaml is outdated" in done.stderr and "`beliefscope init .`" in done.stderr
    assert done.returncode and done.stdout.count("Running stage") == 1 and "Traceback" not in done.stderr
    assert bs.Results.load().scorecard == json.loads(Path("reports/scorecard.json").read_text())


@pytest.mark.parametrize("released", ["99c9a86"], indirect=True)
def test_dvc_keeps_the_users_files_among_results_that_have_no_record(released):
    assert main(["init", "."]) == 0
    for name in ("notes.txt", "mine.csv"):
        (EXPORTS / "probe" / name).write_text("mine")
    released.run("dvc", "repro", "--single-item", "verify")
    assert {path.name for path in Path("reports/kept").rglob("*.*")} - {"review.csv"} == {
        "notes.txt",
        "mine.csv",
    }


@pytest.mark.filterwarnings("ignore:Do not rely")
@pytest.mark.parametrize("released", ["99c9a86"], indirect=True)
def test_an_export_finds_its_workspaces_model_from_anywhere(released, monkeypatch):
    monkeypatch.chdir(released.root.parent)
    assert len(bs.Detector.load(released.root / EXPORTS / "probe").score(["Tin is a metal."])) == 1
