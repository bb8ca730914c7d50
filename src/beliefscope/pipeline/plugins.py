"""Add a user's Python files to a workspace. One that holds an experiment gets a stage and a section of params."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

from beliefscope.errors import InputError
from beliefscope.experiments.interface import PLUGIN_SECTIONS, Experiment
from beliefscope.experiments.registry import BUILT_IN, experiment_in_file, experiments_in
from beliefscope.params.file import schema
from beliefscope.params.yaml_files import read_yaml, yaml_text
from beliefscope.workspace.files import free_backup_name
from beliefscope.workspace.layout import STORE_STAGES, Workspace


@contextmanager
def plugins_added(workspace: Workspace, sources: Sequence[Path]) -> Iterator[None]:
    """If adding them fails, or the body of the context does, the workspace is put back as it was."""
    copies = [workspace.plugins / source.name for source in sources]
    before = {
        path: path.read_bytes() for path in (workspace.pipeline, workspace.params, *copies) if path.is_file()
    }
    try:
        for source, copy in zip(sources, copies, strict=True):
            _copy(workspace, source, copy)
        # Only now, since one file may import another.
        for copy in copies:
            if experiment := experiment_in_file(copy):
                _register(workspace, experiment)
        yield
    except BaseException:
        for path in {*copies, *before}:
            if path not in before:
                path.unlink(missing_ok=True)
            elif path.read_bytes() != before[path]:
                path.write_bytes(before[path])
        raise


def _copy(workspace: Workspace, source: Path, copy: Path) -> None:
    if source.suffix != ".py" or not source.stem.isidentifier() or not source.is_file():
        raise InputError(
            f"The plugin is {source}; allowed: an existing .py file whose name could be imported."
        )
    if source.stem in {*sys.stdlib_module_names, *packages_distributions()}:
        raise InputError(f"The plugin {source} would hide the installed module {source.stem}. Rename it.")
    if "plugins" not in read_yaml(workspace.pipeline)["stages"]["fingerprint"]["deps"]:
        raise InputError(
            f"{workspace.pipeline} does not watch the plugins folder. To get the current one, delete it and run again."
        )
    content = source.read_bytes()
    if copy.exists() and copy.read_bytes() != content:
        backup = free_backup_name(workspace.scratch / copy.name)
        shutil.copyfile(copy, backup)
        print(f"Replaced {copy}, and kept its earlier version as {backup}.", file=sys.stderr)
    # Python would take cached bytecode for current after an edit of the same size within the same second.
    shutil.rmtree(workspace.plugins / "__pycache__", ignore_errors=True)
    copy.write_bytes(content)


def _register(workspace: Workspace, experiment: Experiment) -> None:
    name, ours = experiment.name, schema()
    pipeline, params = (
        read_yaml(path, keep_comments=True) for path in (workspace.pipeline, workspace.params)
    )
    is_registered = name in experiments_in(workspace.root, run_plugins=False) and name not in BUILT_IN
    taken = {*pipeline["stages"], *BUILT_IN, *ours.model_fields, *dir(ours), "plugins", "experiment"}
    if name in taken and not is_registered:
        raise InputError(
            f"An experiment is named after its file, and the name {name} is taken. Rename {name}.py."
        )
    _declare_stage(pipeline["stages"], experiment)
    workspace.pipeline.write_text(yaml_text(pipeline), encoding="utf-8")
    for key, section in experiment.sections.items():
        if key not in params:
            params[key] = section().model_dump()
            workspace.params.write_text(yaml_text(params), encoding="utf-8")


def overridden_defaults(workspace: Workspace) -> Iterator[str]:
    """A line for each key of a plugin's section whose value in params.yaml is not the default in its file."""
    params = read_yaml(workspace.params)
    for name, experiment in experiments_in(workspace.root).items():
        if experiment.plugin and experiment.params:
            for key, default in experiment.params().model_dump().items():
                if (value := params.get(name, {}).get(key, default)) != default:
                    yield f"Kept {name}.{key} = {value} in params.yaml. The default in {name}.py is {default}."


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
