"""Writing params.yaml: the defaults, with a profile or a user's changes laid over them."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap

from beliefscope.errors import InputError
from beliefscope.params.file import Params, schema
from beliefscope.params.yaml_files import read_yaml, yaml_text
from beliefscope.workspace.files import free_backup_name
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.templates import TEMPLATES


def default_document(sections: type[Params] | None = None) -> Any:
    """The defaults, laid out and commented as in the shipped params.yaml.

    In a checkout that file is also the one that users edit, so only its layout is taken from it.
    """
    defaults = (sections or schema())().model_dump()
    document = CommentedMap()
    with suppress(InputError):
        if isinstance(shipped := read_yaml(TEMPLATES / "params.yaml", keep_comments=True), CommentedMap):
            document = shipped
    _reset(document, defaults)
    document.update({key: value for key, value in defaults.items() if key not in document})
    # DVC needs every key that dvc.yaml names to be spelt out.
    for stage in read_yaml(TEMPLATES / "dvc.yaml")["stages"].values():
        for section, _, key in (name.partition(".") for name in stage.get("do", stage).get("params", [])):
            if key and section in defaults:
                document[section].setdefault(key, defaults[section][key])
    return document


def add_missing_sections(workspace: Workspace) -> list[str]:
    """Appends the defaults of the sections that dvc.yaml names and params.yaml lacks, and returns their names.

    DVC refuses a key that is absent, and params from an earlier release lack the newer experiments.
    """
    stages, present = (
        read_yaml(workspace.pipeline)["stages"].values(),
        read_yaml(workspace.params, keep_comments=True),
    )
    if not isinstance(present, dict):
        return []  # the params' validation says what is wrong with it
    keys = [
        key for stage in stages for key in stage.get("do", stage).get("params", []) if isinstance(key, str)
    ]
    absent = {key.partition(".")[0] for key in keys} - set(present)
    if not absent:
        return []
    added = {name: values for name, values in schema()().model_dump().items() if name in absent}
    if added:
        present.update(added)
        workspace.params.write_text(yaml_text(present), encoding="utf-8")
    return list(added)


def overlay(document: Any, changes: Mapping[str, Any]) -> None:
    """Applies nested changes. A value that stays the same keeps its comment."""
    for key, value in changes.items():
        current = document.get(key, ...)
        if isinstance(value, Mapping) and isinstance(current, dict):
            overlay(current, value)
        elif current != value or isinstance(current, bool) != isinstance(value, bool):
            document[key] = copy.deepcopy(value)  # so that no two keys share a YAML anchor


def write_params(path: Path, document: Any) -> Path | None:
    """Returns the backup of the file that it replaces, if that was different."""
    content, backup = yaml_text(document).encode(), None
    if path.exists() and path.read_bytes() != content:
        backup = free_backup_name(path)
        backup.write_bytes(path.read_bytes())
    path.write_bytes(content)
    return backup


def _reset(document: Any, defaults: Mapping[str, Any]) -> None:
    for key, value in list(document.items()):
        if key not in defaults:
            del document[key]
        elif isinstance(value, dict) and isinstance(defaults[key], dict):
            _reset(value, defaults[key])
        else:
            overlay(document, {key: defaults[key]})
