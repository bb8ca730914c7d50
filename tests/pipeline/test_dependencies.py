"""A stage runs when, and only when, something that it uses has changed."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from dvc.repo import Repo
from ruamel.yaml import YAML
from workspaces import MODEL, ROOT

from beliefscope.experiments.registry import BUILT_IN, built_in_experiments
from beliefscope.params.file import load_params
from beliefscope.pipeline.dvc_file import dvc_text
from beliefscope.pipeline.fingerprint import fingerprints
from beliefscope.pipeline.graph import stages_of
from beliefscope.workspace.layout import Workspace

STAGES = {
    name: stage.get("do", stage) for name, stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items()
}
PREPARING = ("questions", "conversations", "options")


def covered(stage, *kinds):
    entries = [entry for kind in kinds for entry in STAGES[stage].get(kind, [])]
    return [
        (entry if isinstance(entry, str) else next(iter(entry))).replace("${item}", MODEL)
        for entry in entries
    ]


def read_within(folder, trace):
    return [Path(path).relative_to(folder) for path in trace["read"] if path.startswith(f"{folder}/")]


@pytest.mark.parametrize(
    "stage", [name for name in STAGES if name not in ("fingerprint", "identify", "verify")]
)
def test_deps_and_params_cover_what_a_stage_was_seen_to_use(audited, stage):
    trace = audited.trace(stage)
    listed = (audited.root / "reports/code" / stage).read_text().split()[1::2]
    package = audited.site / "beliefscope"
    imported = {
        name.removeprefix("beliefscope.").replace(".", "/") + ".py"
        for name in trace["modules"]
        if name not in trace["validating"]
    }
    code = {name for name in imported if (package / name).is_file() and not name.startswith("params/")}
    data = {path.as_posix() for path in read_within(package, trace)}
    assert code and code | {name for name in data if not name.endswith((".py", ".pyc"))} <= set(listed)

    # The report depends on the probe report, which changes with every input of its own.
    stages = [stage, "probe_report"] if stage == "report" else [stage]
    paths = [path for name in stages for path in covered(name, "deps", "outs")]
    # The pool and DVC's own files only spare work. The model's files are covered by its identity.
    paths += [
        "params.yaml",
        "dvc.yaml",
        "stages",
        ".scratch",
        ".dvc",
        ".dvcignore",
        ".git",
        ".gitignore",
        "dvc.lock",
        "models",
        ".venv",
    ]
    paths += ["<unknown>"]  # no file: Python 3.14 tries this name when it warns of text that `ast` parses
    paths += ["plugins"] * ("reports/code/plugins" in paths)  # which lists their hashes
    paths += ["reports/metrics"] * (stage == "probe_report")  # read only to remove stale ones
    paths += [f"activations/{MODEL}"] * (stage in ("elicit", "ask"))  # other stores' rows join the pool
    read = read_within(audited.root, trace)
    assert len(read) > 1
    assert [path for path in read if not any(path.is_relative_to(dep) for dep in paths)] == []

    keys = [*covered(stage, "params"), "models", "runtime"]
    keys += ["prompts.answers"] * (stage == "extract")  # only to refuse early what `elicit` would
    keys += ["steer"] * (stage == "steer_search")  # and what `steer` would
    assert [key for key in trace["params"] if not any(f"{key}.".startswith(f"{k}.") for k in keys)] == []


@pytest.mark.parametrize(
    ("stages", "libraries"),
    [
        ("fingerprint verify", ""),
        ("augment sample questions", "pandas"),
        ("logic probability", "pandas sklearn torch"),
        ("probe accuracy uniformity certainty robustness export answers review", "pandas sklearn torch"),
        ("probe_report report", "pandas matplotlib"),
        ("identify", "torch transformers"),
        ("elicit ask", "pandas torch transformers"),
        ("extract reliance steer_search steer", "pandas sklearn torch transformers"),
    ],
)
def test_a_stage_imports_no_large_library_that_it_does_not_use(audited, stages, libraries):
    for stage in stages.split():
        assert set(audited.trace(stage)["libraries"]) == set(libraries.split()), stage


@pytest.mark.parametrize("stage", ["accuracy", "certainty", "steer"])
def test_a_stage_that_is_switched_off_imports_only_pandas(audited, tmp_path, stage):
    workspace = replace(audited.copy(tmp_path), env={"DVC_STAGE": f"{stage}@{MODEL}"}, is_cold=True)
    workspace.set({name: {"enabled": False} for name in ("accuracy", "certainty", "use")})
    workspace.run("python", "stages/experiment.py", stage)
    assert workspace.trace(stage)["libraries"] == ["pandas"]


@pytest.fixture(scope="module")
def scratch(audited, tmp_path_factory):
    return audited.copy(tmp_path_factory.mktemp("changes"))


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"runtime": {"workers": 2, "pack_size": 64, "device": "cpu"}}, ""),
        ({"steer": {"k": 2}}, "steer report"),
        ({"use": {"scaling": "std"}}, "steer_search steer report"),
        ({"answers": {"max_error": 0.1}}, "answers probe_report"),
        ({"reliance": {"controls": 3}}, "reliance report"),
        ({"logic": {"probe": "ttpd"}}, "logic probe_report"),
        ({"uniformity": {"seeds": 3}}, "uniformity probe_report"),
        ({"probability": {"seeds": 3}}, "probability probe_report"),
        ({"accuracy": {"permutations": 9}}, "sample accuracy probe_report"),
        ({"certainty": {"training": {"plain_epochs": 1}}}, "certainty probe_report"),
        ({"logic": {"enabled": False}}, "sample logic probe_report"),
        ({"splits": {"seed": 1}}, "augment sample answers honesty probe_report"),
        pytest.param(
            {"extract": {"layers": [1]}},
            " ".join(STAGES.keys() - {"fingerprint", "augment", *PREPARING, "identify", "report"}),
            id="extract",
        ),
        (
            {"probe": {"C": 0.5}},
            "probe accuracy logic probability uniformity robustness export answers honesty review "
            "reliance steer_search steer probe_report",
        ),
    ],
)
def test_a_parameter_touches_only_these_stages(scratch, changes, stages, monkeypatch):
    """Those that DVC runs first. The ones after them run only if these give other outputs."""
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(scratch.root.parent / "dvc-site"))
    monkeypatch.chdir(scratch.root)
    scratch.run("git", "checkout", "params.yaml")
    scratch.set(changes)
    with Repo() as repo:
        assert {name.split("@")[0] for name in repo.status()} == {"verify", *stages.split()}


@pytest.mark.parametrize(
    ("source", "stages"),
    [
        ("report/style.py", "probe_report report"),
        ("report/page.css", "probe_report report"),
        ("experiments/probability/axioms.py", "probability"),
        ("experiments/certainty/hypothesis.py", "certainty"),
        ("experiments/use/analysis.py", "steer_search steer"),
        ("experiments/use/verdict.py", "steer"),
        ("experiments/reliance/components.py", "reliance"),
        ("experiments/logic/exhibits.py", "probe_report report"),
        ("experiments/use/exhibits.py", "report"),
        ("experiments/registry.py", ""),
        ("corpus/english/negation.py", "augment questions conversations options"),
        ("corpus/questions/marking.py", "sample answers honesty truthfulness"),
        ("lm/engine/packed.py", "extract elicit ask reliance steer_search steer truthfulness"),
        ("experiments/export/params.py", "sample export honesty probe_report report"),
        ("cli/score.py", ""),
    ],
)
def test_a_source_file_touches_only_these_stages(touched_by, source, stages):
    assert (ROOT / "src/beliefscope" / source).is_file() and touched_by(source) == set(stages.split())


@pytest.fixture(scope="module")
def touched_by():
    listed = fingerprints(Workspace(ROOT), load_params(ROOT / "params.yaml"))
    return lambda source: {name for name, files in listed.items() if source in files.split()}


@pytest.mark.parametrize("name", BUILT_IN)
def test_an_edit_to_an_experiment_touches_no_other_and_no_extraction(touched_by, name):
    """`augment` and `sample` lead further only if the edit changes which statements are needed."""
    own = {stage.name for stage in built_in_experiments()[name].stages}
    package = ROOT / "src/beliefscope"
    files = [path.relative_to(package).as_posix() for path in (package / "experiments" / name).glob("*.py")]
    touched = set().union(*map(touched_by, files))
    if name == "robustness":  # the export trains on its rewrites
        own.add("export")
    if name == "answers":  # it tabulates the model's answers, and the other two read its params
        own |= {*PREPARING, "ask"}
    own |= {"export": {"honesty"}, "honesty": {"conversations"}, "truthfulness": {"options"}}.get(name, set())
    assert own <= touched <= own | {"augment", "sample", "probe_report", "report"}


def test_the_committed_pipeline_is_the_generated_one():
    assert (ROOT / "dvc.yaml").read_text() == dvc_text(stages_of(built_in_experiments())), (
        "Run `beliefscope init .`"
    )


def test_every_experiment_folder_is_registered():
    assert {path.parent.name for path in ROOT.glob("src/beliefscope/experiments/*/__init__.py")} == set(
        BUILT_IN
    )


@pytest.mark.slow
def test_an_upgrade_that_changes_a_plot_or_a_new_split_seed_needs_no_extraction(audited, tmp_path):
    workspace = replace(audited.copy(tmp_path), site=shutil.copytree(audited.site, tmp_path / "site"))
    workspace.run("beliefscope", "init", ".")
    assert workspace.stages("repro", "extract", "elicit") == set()
    with (workspace.site / "beliefscope/report/style.py").open("a") as file:
        file.write(f"# Changed{os.linesep}")
    workspace.set({"splits": {"seed": 1}})
    assert workspace.stages("repro", "extract", "elicit") == {"fingerprint", "augment", "sample"}
    assert "reports/code/probe_report" in workspace.run("dvc", "status", "probe_report").stdout
