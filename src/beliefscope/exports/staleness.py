"""Whether an export that lies in a workspace is what a finished run would make of it now."""

from pathlib import Path

from beliefscope.errors import InputError
from beliefscope.params.yaml_files import read_yaml
from beliefscope.text.phrasing import listed
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.records import Record, upstream_changes


def staleness_warning(file: Path) -> str:
    """Empty if the export with this JSON file is current, or if there is no record to tell by."""
    roots = (parent.parents[1] for parent in file.parents if parent.match("reports/exports"))
    root = next((root for root in roots if (root / "params.yaml").is_file()), None)
    if root is None or not (root / "reports/records").is_dir():
        return ""
    try:
        changes = _changes(Workspace(root), file)
    except InputError as error:
        return f"Cannot tell whether this exported {file.stem} is current: {error}"
    if not changes:
        return ""
    return (
        f"This exported {file.stem} is out of date, because of a change to {listed(changes)}. "
        f"Its numbers are those of the earlier run. Run `dvc repro` in {root}, or the audit, again."
    )


def _changes(workspace: Workspace, file: Path) -> list[str]:
    model = file.parents[1].relative_to(workspace.reports / "exports").as_posix()
    stages = [path.stem for path in workspace.record("any", model).parent.glob("*.json")]
    records = filter(None, (Record.read(workspace, stage, model) for stage in stages))
    record = next((own for own in records if workspace.name(file) in own.outputs), None)
    if record is None:
        return ["the pipeline"]
    document = read_yaml(workspace.params)
    if not isinstance(document, dict):
        raise InputError(f"{workspace.params} is not a mapping.")
    if record.model not in document.get("models", [record.model]):
        return ["`models` in params.yaml"]
    identity = workspace.name(workspace.identity(model))
    return [
        "the model's weights" if name == identity else name for name in upstream_changes(workspace, record)
    ]
