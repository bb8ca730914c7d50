"""Add a user's Python file to a workspace. One that holds an experiment gets a stage and a section of params."""

import shutil
import sys
from importlib.metadata import packages_distributions
from itertools import count
from pathlib import Path
from typing import Any

from beliefscope.errors import InputError
from beliefscope.experiments.declaration import PLUGIN_SECTIONS, Experiment
from beliefscope.experiments.registry import built_in_experiments, experiments_in, load_plugin
from beliefscope.params.file import schema
from beliefscope.params.yaml_files import read_yaml, yaml_text
from beliefscope.workspace.layout import STORE_STAGES, Workspace


def add_plugin(workspace: Workspace, source: Path) -> None:
    if source.suffix != ".py" or not source.stem.isidentifier():
        raise InputError(f"The plugin is {source}; allowed: a .py file whose name could be imported.")
    if source.stem in {*sys.stdlib_module_names, *packages_distributions()}:
        raise InputError(f"The plugin {source} would hide the installed module {source.stem}. Rename it.")
    pipeline = read_yaml(workspace.pipeline, keep_comments=True)
    if "plugins" not in pipeline["stages"]["fingerprint"]["deps"]:
        raise InputError(
            f"{workspace.pipeline} does not watch the plugins folder. Delete it and run `beliefscope init` there, "
            "to get the current one."
        )
    experiment = load_plugin(source)
    present = experiments_in(workspace.root, run_plugins=False)
    is_new = source.stem not in present.keys() - built_in_experiments().keys()
    if experiment and is_new:
        _require_free_name(source, pipeline["stages"])
    _copy(source, workspace.plugins / source.name)
    if experiment:
        _declare_stage(pipeline["stages"], experiment)
        workspace.pipeline.write_text(yaml_text(pipeline), encoding="utf-8")
        params = read_yaml(workspace.params, keep_comments=True)
        if missing := {
            key: new().model_dump() for key, new in experiment.sections.items() if key not in params
        }:
            params.update(missing)
            workspace.params.write_text(yaml_text(params), encoding="utf-8")


def _require_free_name(source: Path, stages: Any) -> None:
    name, ours = source.stem, schema()
    if name in {*stages, *ours.experiments, *ours.model_fields, "plugins", "experiment"} or hasattr(
        ours, name
    ):
        raise InputError(
            f"An experiment is named after its file, and the name {name} is taken. Rename {source}."
        )


def _copy(source: Path, target: Path) -> None:
    """An earlier version is kept under .scratch, since it may have been edited in the workspace."""
    if target.exists() and target.read_bytes() == source.read_bytes():
        return
    if target.exists():
        earlier = target.parent.parent / ".scratch" / "plugins"
        earlier.mkdir(parents=True, exist_ok=True)
        target.rename(
            next(free for n in count(1) if not (free := earlier / f"{target.name}.{n}.bak").exists())
        )
    shutil.rmtree(target.parent / "__pycache__", ignore_errors=True)
    shutil.copyfile(source, target)


def _declare_stage(stages: Any, experiment: Experiment) -> None:
    """What one would write by hand for a built-in experiment."""
    name, keys = experiment.name, [*PLUGIN_SECTIONS, *experiment.sections]
    stage = {
        "cmd": f"${{python}} stages/experiment.py {name}",
        "deps": [
            f"reports/code/{name}",
            "reports/code/plugins",
            "activations/samples",
            *(f"activations/${{item}}/{store}" for store in STORE_STAGES),
            *(f"reports/tables/{needed}/${{item}}" for needed in experiment.needs),
        ],
        "params": keys,
        "outs": [f"reports/tables/{name}/${{item}}"],
        "metrics": [{f"reports/metrics/${{item}}/{name}.json": {"cache": False}}],
    }
    stages[name] = {"foreach": "${models}", "do": stage}
    _include(stages["sample"]["params"], keys)
    _include(stages["probe_report"]["params"], keys)
    _include(stages["probe_report"]["deps"], [f"reports/tables/{name}", "reports/code/plugins"])


def _include(entries: list[str], more: list[str]) -> None:
    entries.extend(entry for entry in more if entry not in entries)
