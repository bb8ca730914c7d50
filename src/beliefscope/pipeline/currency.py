"""Whether an export in a workspace is what a finished run would make of it now."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from beliefscope.errors import InputError
from beliefscope.experiments.registry import built_in_experiments
from beliefscope.lm.loading.identity import Identity
from beliefscope.params.file import load_params
from beliefscope.text.phrasing import listed
from beliefscope.workspace.files import read_json
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.staleness import changed_inputs


def maker_of(export: str) -> str:
    """The name of the experiment that writes it."""
    experiments = built_in_experiments().items()
    return next(name for name, each in experiments if any(stage.export == export for stage in each.stages))


def staleness_warning(workspace: Workspace, folder: Path, name: str, about: Mapping[str, Any]) -> str:
    """Empty if the export in `folder`, whose JSON is `about`, is current."""
    try:
        changes = list(dict.fromkeys(_changes(workspace, folder, name, about)))
    except InputError as error:
        return f"Cannot tell whether this exported {name} is current: {error}"
    if not changes:
        return ""
    return (
        f"This exported {name} is out of date, because of a change to {listed(changes)}. "
        f"Its numbers are those of the earlier run. Run `dvc repro` in {workspace.root}, or the audit, again."
    )


def _changes(workspace: Workspace, folder: Path, name: str, about: Mapping[str, Any]) -> Iterator[str]:
    """Follows the pipeline back: the export from its samples, those from the statements, and those from the data."""
    params = load_params(workspace.params)
    model = next((model for model in params.models if workspace.export(model, name) == folder), None)
    if model is None:
        yield "`models` in params.yaml"
        return
    if not params.switch(experiment := maker_of(name)).runs_on(model):
        yield f"`{experiment}.enabled` in params.yaml"
    pin = workspace.identity(model)
    if params.source(model) != about.get("model"):
        yield f"the model's source (now {params.source(model)})"
    elif pin.is_file() and Identity.read(pin).revision != about.get("revision"):
        yield "the model's weights"
    if name == "probe" and about["prompt"] != params.prompts.accuracy:
        yield "`prompts.accuracy` in params.yaml"
    records = [workspace.corpus, workspace.samples_record]
    if name == "checker":
        records.append(workspace.questions_record)
    for record in records:
        if record.is_file():
            yield from changed_inputs(workspace, params, read_json(record).get("inputs", {}))
    yield from changed_inputs(workspace, params, about.get("inputs", {}), model)
