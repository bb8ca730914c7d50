"""Decide which of a finished draft's files replace the workspace's, and say so."""

import filecmp
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from beliefscope.params.file import Params
from beliefscope.pipeline.dvc_file import is_unedited
from beliefscope.pipeline.graph import PipelineStage, for_models
from beliefscope.pipeline.params_file import default_text
from beliefscope.workspace.files import free_backup_name, read_json, write_bytes
from beliefscope.workspace.layout import FOR_PEOPLE, RESULT_SUFFIXES, Workspace
from beliefscope.workspace.records import Record, digest
from beliefscope.workspace.replacing import keep, replace_files, set_results_aside
from beliefscope.workspace.stage_results import LISTING


def publish(
    workspace: Workspace, params: Params, stages: Sequence[PipelineStage], settings: Iterable[str]
) -> None:
    """Of the draft, it takes the outputs of `stages`, and `settings`: params.yaml, dvc.yaml and plugins."""
    settings = [name for name in settings if _differs(workspace, name)]
    written, removed, replaced = list(settings), list[str](), dict[str, list[str]]()
    for stage in stages:
        for model in params.models if stage.per_model else [""]:
            own, gone = _changes(workspace, stage, model)
            written, removed = written + own, removed + gone
            if any(not name.startswith("reports/records/") for name in own + gone):
                replaced.setdefault(model, []).append(stage.name)
    lines = list(_announcements(workspace, params, replaced))
    if (
        any(workspace.path(name).exists() for name in (*written, *removed))
        and workspace.page(complete=False).exists()
    ):
        lines.append(f"The earlier results are kept in {set_results_aside(workspace)}.")
    lines += _back_up(workspace, settings)
    replace_files(workspace, written, removed)
    for line in lines:
        print(line, file=sys.stderr)


def _changes(workspace: Workspace, stage: PipelineStage, model: str) -> tuple[list[str], list[str]]:
    """The stage's files to write and to remove. A file that the stage never wrote is not removed."""
    draft, folders = workspace.draft, for_models(stage.outputs, [model])
    now, earlier = (Record.read(own, stage.name, model) for own in (draft, workspace))
    outputs = list(now.outputs) if now else draft.files(folders)
    ours = list(earlier.outputs) if earlier else _unrecorded(workspace, stage, folders)
    written = [name for name in outputs if _differs(workspace, name)]
    removed = [name for name in sorted({*ours} - {*outputs}) if workspace.path(name).is_file()]
    for name in (*written, *removed) if now and earlier else ():
        assert now and earlier
        path, before = workspace.path(name), earlier.outputs.get(name)
        if name.startswith("reports/") and path.is_file() and digest(path) != before:
            if path.suffix in FOR_PEOPLE and before and now.outputs.get(name) == before:
                print(
                    f"Kept your edited {name}. Ours has not changed; delete yours to get it back.",
                    file=sys.stderr,
                )
                written.remove(name)
            else:
                keep(workspace, name)
    records = [name for name in for_models([stage.record], [model]) if now and _differs(workspace, name)]
    return written + records, removed


def _unrecorded(workspace: Workspace, stage: PipelineStage, folders: Sequence[str]) -> list[str]:
    """What looks like the stage's results, if they were stored without a record. Another model's may lie deeper."""
    return [
        name
        for name in workspace.files(folder for folder in folders if folder.startswith("reports/"))
        if name.endswith(RESULT_SUFFIXES) and (not stage.per_model or Path(name).parent.as_posix() in folders)
    ]


def _differs(workspace: Workspace, name: str) -> bool:
    new, old = workspace.draft.path(name), workspace.path(name)
    return not (old.is_file() and (new.samefile(old) or filecmp.cmp(new, old, shallow=False)))


def _announcements(workspace: Workspace, params: Params, replaced: dict[str, list[str]]) -> Iterator[str]:
    """A line for each model's experiments that had results, and that now have others or none."""

    def ran(place: Workspace, stage: str, model: str) -> bool:
        listing = place.results(stage, model) / LISTING
        return listing.is_file() and read_json(listing).get("status", "done") == "done"

    for model, stages in replaced.items():
        found: dict[bool, list[str]] = {True: [], False: []}
        for name, experiment in params.experiments.items():
            if (last := experiment.stages[-1]).name in stages and ran(workspace, last.name, model):
                export = f" (with its export `{last.export}`)" * any(
                    workspace.export(model, str(last.export)).glob("*")
                )
                found[ran(workspace.draft, last.name, model)].append(name + export)
        if found[True]:
            yield f"{model}: replaced the results of {', '.join(found[True])}."
        if found[False]:
            yield f"{model}: removed the results of {', '.join(found[False])}, which are no longer current."


def _back_up(workspace: Workspace, settings: Iterable[str]) -> Iterator[str]:
    for name in settings:
        path = workspace.path(name)
        if path.is_file() and not _is_generated(workspace, path):
            # A plugin's backup is not put beside it, where DVC would take it for code.
            backup = free_backup_name(
                path if path.parent == workspace.root else workspace.scratch / path.name
            )
            write_bytes(backup, path.read_bytes())
            yield f"Replaced {name}, and kept its earlier version as {backup}."


def _is_generated(workspace: Workspace, path: Path) -> bool:
    if path == workspace.pipeline:
        return is_unedited(path)
    return path == workspace.params and path.read_bytes() == default_text().encode()
