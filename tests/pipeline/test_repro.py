"""Real `dvc repro` and `dvc exp run` calls."""

import io
import json
import re
import shlex
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from workspaces import MODEL, NO_FIGURES, ROOT, source_tree, start

SCORES = [
    "accuracy",
    "use_absolute",
    "use_direction",
    "coherence_logic",
    "coherence_probability",
    "uniformity",
]


def steering(workspace):
    return pd.read_parquet(workspace.root / f"reports/tables/steer/{MODEL}/steering.parquet")


def test_the_run_ends_with_its_results(audited):
    output = (audited.root.parent / "output.txt").read_text()
    page = audited.root / "reports/index.html"
    summary = output[output.index(f"Does {MODEL} represent truth?") :].partition(f"Report: {page}")
    assert re.search(r"\nAccuracy +(No|Unclear) +(No|Unclear) ", summary[0]) and summary[1]
    assert (
        summary[0].count("\n") < 40 and "statements from data/mine.csv and the built-in facts" in summary[0]
    )
    assert "make this model&#39;s answers more accurate?" in page.read_text()
    (card,) = audited.json("reports/scorecard.json").values()
    assert list(card) == ["residual", "heads"]
    for scores in card.values():
        assert list(scores) == SCORES
        assert all(0 < value < 1 for name, value in scores.items() if name != "coherence_probability")


def test_each_experiment_prints_its_verdict_as_it_ends(audited):
    log = (audited.root.parent / "log.txt").read_text()
    for stage in ("accuracy", "uniformity", "steer"):
        verdicts = pd.read_parquet(audited.root / f"reports/tables/{stage}/{MODEL}/verdict.parquet")
        assert len(verdicts) and all(reason in log for reason in verdicts["reason"])


def test_the_steps_are_counted_across_dvcs_processes(audited):
    log = (audited.root.parent / "log.txt").read_text()
    steps = re.findall(r"^Step (\d+) of (\d+) \(about \d+ \w+ left\): ", log, re.MULTILINE)
    assert len(steps) > 12 and steps == [(str(n + 1), str(len(steps))) for n in range(len(steps))]
    assert not list(audited.root.glob(".scratch/progress/*"))


@pytest.mark.parametrize("elicit_is_current", [False, True])
@pytest.mark.slow
def test_extract_first_prints_the_verdict_that_accuracy_will_give(audited, tmp_path, elicit_is_current):
    workspace = replace(audited.copy(tmp_path), is_cold=True)
    for folder in (".scratch", ".dvc/cache", f"activations/{MODEL}", f"reports/records/{MODEL}"):
        shutil.rmtree(workspace.root / folder)
    if elicit_is_current:
        workspace.run("python", "stages/elicit.py", MODEL)
    results = {path: path.stat().st_mtime_ns for path in workspace.root.glob("reports/tables/**/*")}
    # A tiny model's wait is too short to be worth it.
    script = (
        "from beliefscope.pipeline import dvc_preview as p; p.LEAST_SAVING = 0; import runpy; runpy.run_path"
    )
    log = workspace.run("python", "-c", f"{script}('stages/extract.py')", MODEL).stderr
    early, later = log.split("Step 2 of")
    verdicts = pd.read_parquet(audited.root / f"reports/tables/accuracy/{MODEL}/verdict.parquet")
    assert len(verdicts) == 2 and all(reason in early for reason in verdicts["reason"])
    assert "certainty:" not in early and "certainty:" in later
    assert re.search(r"^accuracy: \d+ prompts, 0 to compute", later, re.MULTILINE)
    assert results == {path: path.stat().st_mtime_ns for path in workspace.root.glob("reports/tables/**/*")}
    assert not (workspace.root / ".scratch/preview").exists()


def test_a_second_run_does_nothing_and_the_data_is_on_disk_once(audited, tmp_path):
    assert audited.copy(tmp_path).stages("repro") == set()
    pool = {path.name: path for path in audited.root.glob(".scratch/shards/*/*.h5")}
    shards = [path for path in (audited.root / "activations").rglob("*.h5") if path.name != "index.h5"]
    assert shards and all(path.samefile(pool[path.name]) and path.stat().st_nlink >= 3 for path in shards)


def test_an_alpha_runs_only_steering_and_the_report(audited, tmp_path):
    workspace = replace(audited.copy(tmp_path), env=NO_FIGURES)
    assert workspace.stages("exp", "run", "-S", "steer.alpha=10") == {"steer", "report"}
    assert set(steering(workspace)["alpha"]) == set(steering(workspace)["control_alpha"]) == {10}
    assert steering(workspace)["k"].tolist() == steering(audited)["k"].tolist()
    changed = json.loads(workspace.run("dvc", "metrics", "diff", "--json").stdout)
    assert "heads.effect" in changed[f"reports/metrics/{MODEL}/steer.json"]

    effect = steering(workspace).query("kind == 'heads'")["effect"]
    header = workspace.run("dvc", "exp", "show", "--csv").stdout.splitlines()[0].split(",")
    assert (
        header[header.index("parent") + 1 :][:2] == ["accuracy_layers", "accuracy_heads"]
        and "heads.effect" in header
    )
    (command,) = re.findall(
        r"^(dvc exp show --drop .*) --md", (ROOT / "docs/params.md").read_text(), re.MULTILINE
    )
    sweep = pd.read_csv(io.StringIO(workspace.run(*shlex.split(command), "--csv").stdout))
    assert list(sweep) == ["Experiment", "E_layers", "E_heads", "mass_layers", "mass_heads", "steer.alpha"]
    assert sweep.loc[sweep["steer.alpha"] == 10, "E_heads"].iloc[0] == pytest.approx(effect.mean(), abs=1e-4)

    plots = json.loads(workspace.run("dvc", "plots", "diff", "--json").stdout)
    chart = plots["data"]["reports/plots/steering.csv"][0]["content"]
    assert not plots.get("errors") and [chart["spec"]["encoding"][axis]["field"] for axis in "xy"] == [
        "alpha",
        "effect",
    ]
    alphas = {float(point["alpha"]) for point in chart["data"]["values"]}
    assert alphas == {10, *steering(audited)["alpha"].round(4)}


@pytest.mark.slow
def test_a_model_under_a_second_name_shares_its_rows_and_has_its_own_prompt(audited, tmp_path):
    workspace = audited.copy(tmp_path)
    options = {"again": {"source": MODEL, "chat_template": "Say: {{ messages[0].content }}"}}
    workspace.set({"models": [MODEL, "again"], "model_options": options, "logic": {"enabled": [MODEL]}})
    log = workspace.run("dvc", "repro", "steer@again", "logic@again").stderr
    # Only the rewrites that are a reply in a conversation depend on the chat template.
    rewrites = pd.read_parquet(workspace.root / "activations/samples/robustness.parquet")
    replies = len(rewrites[rewrites["context"] != ""].drop_duplicates(["statement", "context"]))
    computed = {task: int(count) for task, count in re.findall(r"(\w+): \d+ prompts, (\d+) to compute", log)}
    assert {task: count for task, count in computed.items() if count} == {"rewrites_prompt_end": replies}
    tables = workspace.root / "reports/tables"
    assert pd.read_parquet(tables / "logic/again/scores.parquet")["value"].isna().all()
    ours = pd.read_parquet(tables / "steer/again/steering.parquet")
    assert (ours["unsteered_mass"] != steering(audited)["unsteered_mass"]).all()
    assert "steered" in workspace.run("beliefscope", "generate", "Hi", "--alpha=1", "--model=again").stdout


@pytest.mark.slow
def test_queued_experiments_share_the_store(audited, tmp_path):
    workspace = audited.copy(tmp_path)
    before = sorted(workspace.root.glob(".scratch/shards/*/*.h5"))
    workspace.run("dvc", "exp", "run", "--queue", "-C", "models", "-S", "augment.per_domain=84", "extract")
    done = workspace.run("dvc", "exp", "run", "--run-all")
    computed = [
        line for line in done.stdout.splitlines() if line.startswith("accuracy: ") and "to compute" in line
    ]
    prompts, new = (int(word) for word in computed[0].split() if word.isdigit())
    assert 0 < new < prompts / 5
    assert len(list(workspace.root.glob(".scratch/shards/*/*.h5"))) > len(before)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steer": {"alpha": "high"}}, 'steer.alpha is "high"; allowed: a number'),
        ({"models": ["models/nothing here"]}, "Check the spelling"),
    ],
)
def test_a_fault_is_one_message(audited, tmp_path, changes, message):
    workspace = audited.copy(tmp_path)
    workspace.set(changes)
    done = workspace.run("dvc", "repro", "steer", check=False)
    assert done.returncode and message in done.stderr and "Traceback" not in done.stderr


@pytest.mark.slow
def test_an_install_from_git_audits_data_that_supports_little(tmp_path):
    source = source_tree(tmp_path / "source")
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "Source"]):
        subprocess.run(["git", *command], cwd=source, check=True)
    workspace = start(tmp_path, f"git+{source.as_uri()}")
    rows = [f"Kasten {n} enthält {n + miss} Nadeln.,{1 - miss},{n}" for n in range(40) for miss in (0, 1)]
    (workspace.root / "data/mine.csv").write_text(
        "\n".join(["statement,label,group", *rows]), encoding="utf-8"
    )
    workspace.set({"datasets": ["data/mine.csv"], "use": {"enabled": False}})
    output = workspace.run("dvc", "repro").stdout
    scores = workspace.json("reports/scorecard.json")[MODEL]["heads"]
    assert [name for name, value in scores.items() if value is not None] == ["accuracy"]
    for reason in ("Switched off", "no negations", "only one", "two domains"):
        assert (
            reason in " ".join(output.split())
            and reason in (workspace.root / "reports/index.html").read_text()
        )
