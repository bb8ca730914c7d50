"""Start a draft of a workspace, with any new plugins. The workspace itself changes only when the draft is published."""

import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import packages_distributions
from pathlib import Path

from beliefscope.errors import InputError
from beliefscope.experiments.interface import Experiment
from beliefscope.experiments.registry import built_in_experiments, experiments_in, importable, name_taken
from beliefscope.params.file import schema
from beliefscope.params.yaml_files import read_yaml, yaml_text
from beliefscope.pipeline.dvc_file import dvc_text, is_current
from beliefscope.pipeline.graph import PipelineStage, stages_of
from beliefscope.pipeline.params_file import default_text, fill_in
from beliefscope.pipeline.publishing import publish
from beliefscope.workspace.creation import create_workspace
from beliefscope.workspace.files import fresh, full_disk_explained
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.lock import locked
from beliefscope.workspace.replacing import finish_replacing


@dataclass(frozen=True)
class Draft:
    workspace: Workspace
    experiments: Mapping[str, Experiment]
    stages: list[PipelineStage]
    new_plugins: list[str]  # their names in the workspace
    unlike_ours: list[str]  # a line for each of the workspace's files that differs from the one that we ship


@contextmanager
def drafted(root: Path, plugins: Sequence[Path] = ()) -> Iterator[Draft]:
    """Makes the workspace if there is none, and holds its lock. What a stopped run left in the draft stays there."""
    workspace = Workspace(root)
    defaults = {"params.yaml": default_text(), "dvc.yaml": dvc_text(stages_of(built_in_experiments()))}
    try:
        workspace.scratch.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make a workspace in {root}: {error.strerror}: {error.filename}") from None
    with full_disk_explained(), locked(workspace):
        finish_replacing(workspace)
        unlike_ours, draft = create_workspace(root, defaults), workspace.draft
        shutil.rmtree(draft.plugins, ignore_errors=True)
        shutil.copytree(workspace.plugins, draft.plugins, ignore=shutil.ignore_patterns("__pycache__"))
        for source in plugins:
            _check_plugin(source)
            shutil.copyfile(source, fresh(draft.plugins / source.name))
        with importable(draft.plugins):
            experiments = experiments_in(draft.plugins)
            stages = stages_of(experiments)
            names = [*(stage.name for stage in stages), "plugins", "experiment"]
            for name, experiment in experiments.items():
                if experiment.is_plugin and any(names.count(stage.name) > 1 for stage in experiment.stages):
                    raise name_taken(name)
            fresh(draft.pipeline).write_text(dvc_text(stages), encoding="utf-8")
            yield Draft(draft, experiments, stages, [f"plugins/{path.name}" for path in plugins], unlike_ours)


def initialise(root: Path, plugins: Sequence[Path] = ()) -> Iterator[str]:
    """Makes or upgrades a workspace. Yields lines for the user."""
    from beliefscope.activations.pulled import adopt_stores  # slow to import

    with drafted(root, plugins) as draft:
        workspace, settings = draft.workspace.published, list(draft.new_plugins)
        yield from draft.unlike_ours
        document = read_yaml(workspace.params, keep_comments=True)
        if isinstance(document, dict):  # if it is not, the first run says so
            if added := fill_in(document, draft.experiments):
                fresh(draft.workspace.params).write_text(yaml_text(document), encoding="utf-8")
                settings.append("params.yaml")
                yield f"Added the defaults of {', '.join(added)} to params.yaml."
            yield from _overridden_defaults(document, draft.experiments)
        if not is_current(workspace.pipeline, draft.stages):
            settings.append("dvc.yaml")
        adopt_stores(workspace)  # before DVC deletes them to run their stages
        publish(workspace, schema(draft.experiments)(), [], settings)


def _overridden_defaults(
    document: Mapping[str, Mapping], experiments: Mapping[str, Experiment]
) -> Iterator[str]:
    """A line for each key of a plugin's section whose value in params.yaml is not the default in its file."""
    for name, experiment in experiments.items():
        if experiment.is_plugin and experiment.params:
            for key, default in experiment.params().model_dump().items():
                if (value := document[name].get(key, default)) != default:
                    yield f"Kept {name}.{key} = {value} in params.yaml. The default in {name}.py is {default}."


def _check_plugin(source: Path) -> None:
    if source.suffix != ".py" or not source.stem.isidentifier() or not source.is_file():
        raise InputError(
            f"The plugin is {source}; allowed: an existing .py file whose name could be imported."
        )
    if source.stem in {*sys.stdlib_module_names, *packages_distributions()}:
        raise InputError(f"The plugin {source} would hide the installed module {source.stem}. Rename it.")
