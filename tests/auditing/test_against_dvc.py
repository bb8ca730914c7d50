"""`audit` and `dvc repro` are two ways into the same stages."""

import re
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest
import synthetic
from workspaces import MODEL, SMALL

import beliefscope as bs
from beliefscope.lm.runners import cluster
from beliefscope.params.yaml_files import read_yaml
from beliefscope.workspace.files import read_table, write_table


@pytest.mark.usefixtures("no_figures")
def test_audit_gives_every_table_that_dvc_gives_and_loads_the_model_once(audited, tmp_path, monkeypatch):
    loads, load = [], cluster.load_weights
    monkeypatch.setattr(
        cluster, "load_weights", lambda *a, **k: loads.append(k["random_seed"]) or load(*a, **k)
    )
    monkeypatch.chdir(audited.root)
    changes = {key: SMALL[key] for key in SMALL.keys() - {"models", "datasets"}}
    changes["answers"] = read_yaml(audited.root / "params.yaml")["answers"]
    ours = bs.audit(
        MODEL, SMALL["datasets"], params=changes, folder=tmp_path / "out", plugins=["plugins/strict.py"]
    )
    monkeypatch.chdir(tmp_path)
    assert loads == [0, None], "the untrained architecture, and then the model"

    theirs = bs.Results.load(audited.root)
    assert ours.scorecard == theirs.scorecard == audited.json("reports/scorecard.json")
    assert ours.verdicts.to_dict("records") == audited.json("reports/verdicts.json")
    assert (
        list(ours.verdicts) == ["model", "criterion", "kind", "verdict", "reason"]
        and len(ours.verdicts) == 19
    )
    tables = sorted((audited.root / "reports/tables").rglob("*.parquet"))
    assert len(tables) > 60
    for path in tables:
        stage = path.relative_to(audited.root).parts[2]
        pd.testing.assert_frame_equal(
            ours.table(stage, path.stem), pd.read_parquet(path), atol=1e-6, obj=str(path)
        )

    log = replace(audited, root=ours.folder).run("dvc", "repro", "extract", "elicit").stderr
    assert set(re.findall(r"(\d+) to compute", log)) == {"0"} and "Loading weights" not in log


def test_the_command_goes_from_a_spreadsheet_to_a_report_in_an_empty_folder(audited, tmp_path):
    sheet = synthetic.sheet(197).rename(columns={"statement": "Claim", "label": "Verdict"})
    sheet["Verdict"] = sheet["Verdict"].map({1: "supported", 0: "refuted"})
    extra = [sheet.iloc[0].tolist(), [sheet["Claim"].iloc[1], "supported"], ["=1+1 is two.", "supported"]]
    assert sheet["Verdict"].iloc[1] == "refuted"
    sheet = pd.concat([sheet, pd.DataFrame(extra, columns=sheet.columns)])
    sheet.head(199).to_excel(tmp_path / "claims.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "claims.xlsx")
    book.active.append(extra[-1])
    book.active.cell(201, 1).data_type = "s"  # text, though it looks like a formula
    book.save(tmp_path / "claims.xlsx")

    empty = replace(audited, root=tmp_path / "empty")
    empty.root.mkdir()
    mappings = [
        "--column",
        "statement=Claim",
        "--column",
        "label=Verdict",
        "--label",
        "supported=1",
        "--label",
        "refuted=0",
    ]
    model = str(audited.root / MODEL)
    done = empty.run(
        "beliefscope", "audit", model, "--data", "../claims.xlsx", "--only", "accuracy", *mappings
    )
    assert (empty.root / "audit/src/beliefscope").resolve() == audited.site / "beliefscope"
    assert "197 statements. Running probe, accuracy, review." in done.stderr
    assert f"Report: {empty.root / 'audit/reports/index.html'}" in done.stdout
    assert "Labels to look at again" in (empty.root / "audit/reports/index.html").read_text()
    ran = {
        row["criterion"] for row in empty.json("audit/reports/verdicts.json") if row["verdict"] != "not_run"
    }
    assert ran == {"accuracy"}

    review = pd.read_csv(re.search("Scores for your rows: (.*)", done.stdout)[1], index_col="row")
    assert review.index.tolist() == list(range(2, 202)) and review["p_true"].between(0, 1).all()
    assert review["statement"].tolist() == [*sheet["Claim"][:-1], "'=1+1 is two."]
    assert review["remark"].dropna().str[:7].to_dict() == {3: "Another", 199: "Repeats", 200: "Another"}
    assert review.loc[2, "p_true"] == pytest.approx(review.loc[199, "p_true"])


def test_results_never_mix_new_probes_with_old_steering(audited, tmp_path):
    workspace = audited.copy(tmp_path)
    assert bs.Results.load(workspace.root).report.name == "index.html"
    sites = workspace.root / f"reports/tables/probe/{MODEL}/sites.parquet"
    write_table(sites, read_table(sites).assign(accuracy=0.5))
    with pytest.warns(UserWarning, match="may come from different runs"):
        results = bs.Results.load(workspace.root)
    assert set(results.verdicts.query("criterion == 'use'")["verdict"]) == {"not_run"}
    assert (
        results.scorecard[MODEL]["heads"]["use_absolute"] is None
        and results.report.name == "probe_report.html"
    )
    with pytest.raises(bs.InputError, match="current probes"):
        results.table("use", "steering")
