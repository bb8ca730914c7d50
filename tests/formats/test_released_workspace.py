"""A workspace that the released commit made and ran keeps working after an upgrade, with its own YAML files."""

import re
import shlex
import shutil
import subprocess
from types import SimpleNamespace

import pandas as pd
import pytest
from workspaces import MODEL, ROOT, pip, source_tree, start

import beliefscope as bs
from beliefscope.cli.main import main

RELEASED = "97464ed"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {RELEASED} in the git history")
    (folder / "old").mkdir()
    subprocess.run(["tar", "--extract"], cwd=folder / "old", input=archive.stdout, check=True)
    workspace = start(folder, folder / "old")
    workspace.set({"datasets": ["facts/cities", "data/mine.csv"], "augment": {"per_domain": 60}})
    # These fix the prompt format and the grid, which the search would now choose and widen.
    options = {MODEL: {"chat_template": "Say: {{ messages[0].content }}"}}
    workspace.set({"model_options": options, "use": {"alpha": [0.5, 1], "k": [2]}})
    workspace.run("dvc", "repro")
    before = workspace.copy(folder / "before")

    pip("install", "--upgrade", "--target", workspace.site, source_tree(folder / "new"))
    log = workspace.run("dvc", "repro").stderr
    readme = (folder / "old/README.md").read_text()
    return SimpleNamespace(before=before, after=workspace, log=log, readme=readme)


def uncorrected(path, table):
    """Without the figures that are now computed in a fairer way, and without the words that judge them."""
    corrected = {
        "baseline": ["answer"],
        "vector": ["shuffled", "unembedding", "projected"],
        "trained_on": ["all but the test domain"],
        "score": ["leave_one_domain_out"],
    }
    for column in corrected.keys() & set(table):
        table = table[~table[column].isin(corrected[column])]
    columns = ["shuffled_effect", "unembedding_effect"]
    if "probability" in path.parts:
        columns += ["verdict", "note"]
    if {"logic", "uniformity"} & set(
        path.parts
    ):  # their note gave a level of chance, and did not say of which score
        columns += ["note"]
    if (
        "export" in path.parts and path.stem != "sites"
    ):  # its calibration lost the ranking, and `far` missed much
        columns += ["p_true", "far", "brier", "calibration_error", "accuracy", "auroc", "value"]
        columns += [name for name in table if name.endswith(("low", "high"))]
    return table.drop(columns=columns, errors="ignore").reset_index(drop=True)


def test_it_runs_unchanged_and_computes_no_activation_again(released):
    before, after = released.before, released.after
    assert set(re.findall(r"(\d+) to compute", released.log)) == {"0"}
    shards = [
        {path.name for path in workspace.root.glob(".scratch/shards/*/*.h5")} for workspace in (before, after)
    ]
    assert shards[0] == shards[1]
    for name in ("dvc.yaml", "params.yaml"):
        assert (after.root / name).read_text() == (before.root / name).read_text()
    written = {path.relative_to(before.root) for path in (before.root / "reports").rglob("*.*")}
    assert len(written) > 150 and [path for path in written if not (after.root / path).exists()] == []
    for path in (path for path in written if path.suffix == ".parquet"):
        old, new = (uncorrected(path, pd.read_parquet(w.root / path)) for w in (before, after))
        if path.stem == "scores":
            new = new[new["score"].isin(old["score"])].reset_index(drop=True)
        pd.testing.assert_frame_equal(new[old.columns], old, atol=1e-6, obj=str(path))
    assert after.stages("repro") == set()


def test_its_results_open_with_their_scores_and_no_verdict_that_lacks_its_controls(released):
    before, after = (bs.Results.load(workspace.root) for workspace in (released.before, released.after))
    stored = released.before.json("reports/scorecard.json")
    assert before.scorecard == stored and after.scorecard == released.after.json("reports/scorecard.json")
    assert after.scorecard == {
        MODEL: {kind: pytest.approx(own, abs=1e-7) for kind, own in stored[MODEL].items()}
    }
    assert after.verdicts.to_dict("records") == released.after.json("reports/verdicts.json")
    assert before.verdicts[["criterion", "kind"]].equals(after.verdicts[["criterion", "kind"]])
    for results, lacks in ((before, True), (after, False)):
        found = results.verdicts.query("criterion != 'certainty'")
        assert len(found) == 11 and (found["reason"].str.contains("without the controls") == lacks).all()
    assert set(before.verdicts["verdict"]) == {"unclear"}


def test_its_verdicts_follow_a_run_that_dvc_restores_from_its_cache(released, tmp_path):
    workspace = released.after.copy(tmp_path)
    first = workspace.json("reports/verdicts.json")
    workspace.commit()
    assert workspace.stages("exp", "run", "-S", "steer.alpha=1000") == {"steer", "report"}
    assert workspace.json("reports/verdicts.json") != first
    workspace.set({"steer": {"alpha": None}})
    assert workspace.stages("repro") == set()
    assert workspace.json("reports/verdicts.json") == first


def test_its_exports_and_the_examples_of_its_readme_work(released, tmp_path, monkeypatch, capsys):
    examples = re.findall(r"```python\n(.*?)```", released.readme, re.DOTALL)
    commands = re.findall(r"^beliefscope (.*)", released.readme, re.MULTILINE)
    assert (len(examples), len(commands)) == (2, 6)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-site"))
    monkeypatch.chdir(released.before.copy(tmp_path).root)  # with the files as the released commit wrote them
    for code in examples:
        exec(code.replace("HuggingFaceTB/SmolLM2-360M-Instruct", MODEL), {})
        assert capsys.readouterr().out.count("\n") > 2
    for command in commands:
        shutil.copy(released.before.root / "params.yaml", "params.yaml")  # which `profile` replaces
        assert main(shlex.split(command, comments=True)) == 0 and capsys.readouterr().out
