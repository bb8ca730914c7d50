"""Run one stage and record what it was given, or keep its earlier results if they are still current."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from beliefscope.importing import imported
from beliefscope.params.yaml_files import read_yaml
from beliefscope.pipeline.call import StageCall
from beliefscope.pipeline.graph import PipelineStage, for_models, stages_of
from beliefscope.workspace.files import link_or_copy, read_json
from beliefscope.workspace.layout import CODE
from beliefscope.workspace.records import Record, digests, param_values


def run(stage: PipelineStage, call: StageCall) -> None:
    record = _inputs(stage, call) if stage.has_record else None
    imported(f"{__package__}.{stage.function}")(call)
    if record:
        written = call.workspace.files(for_models(stage.outputs, [call.model]))
        replace(record, outputs=digests(call.workspace, written)).write(call.workspace)


def reuse(stage: PipelineStage, call: StageCall) -> bool:
    """Whether the draft now holds current results of the stage: its own from a stopped run, or the published ones."""
    draft, now = call.workspace, _inputs(stage, call) if stage.has_record else None
    for source in (draft, draft.published):
        earlier = Record.read(source, stage.name, call.model)
        if now and earlier and not any(earlier.differences(now)) and earlier.is_intact(source):
            if source != draft:
                clear(stage, call)
                for name in earlier.outputs:
                    link_or_copy(source.path(name), draft.path(name))
                earlier.write(draft)
            return True
    return False


def notes(stage: PipelineStage, call: StageCall) -> list[str]:
    """What a stage that has run found to say about the user's data."""
    return read_json(call.workspace.path(stage.notes))["notes"] if stage.notes else []


def is_outdated(stage: PipelineStage, call: StageCall) -> bool:
    """Whether its published results rest on other params, code, samples or weights than the draft has.

    This can be asked before any experiment has run in the draft, so their tables are not compared.
    """
    if not (earlier := Record.read(call.workspace.published, stage.name, call.model)):
        return True
    keys, files = earlier.differences(_inputs(stage, call))
    tables = [
        name for name in files if name.startswith("reports/tables/") and not name.endswith("/identity.json")
    ]
    return bool(keys) or files != tables


def clear(stage: PipelineStage, call: StageCall) -> None:
    """Removes the stage's files from a draft. The record goes first, so that a stage that is stopped has none."""
    for path in map(call.workspace.path, for_models([stage.record, *stage.outputs], [call.model])):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


def _inputs(stage: PipelineStage, call: StageCall) -> Record:
    workspace = call.workspace
    params = param_values(read_yaml(workspace.params), stage.params, call.model)
    # A store grows with every experiment's requests. The stage's own rows are determined by its own requests, the
    # model and its params, which are all among its inputs, and by the code that computes them.
    computing = [CODE + store.partition("/")[0] for store in stage.stores]
    files = workspace.files(
        for_models([*stage.all_deps, *computing], [call.model] if call.model else call.params.models)
    )
    if stage.data or stage.per_model:  # a plugin may read any file that its params name
        files += [name for name in _texts(params) if os.path.isfile(workspace.path(name))]  # noqa: PTH113  any text
    if "data" in stage.data:
        files += workspace.published.files(["data/facts"])
    after = _producers(stage.deps, stages_of(call.params.experiments))
    return Record(stage.name, call.model, after, params, digests(workspace, files))


def _producers(paths: Sequence[str], stages: Sequence[PipelineStage]) -> list[str]:
    return [
        stage.name
        for stage in stages
        if stage.has_record and any(f"{path}/".startswith(f"{out}/") for path in paths for out in stage.outs)
    ]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
