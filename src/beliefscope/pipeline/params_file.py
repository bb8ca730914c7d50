"""Writing params.yaml: the defaults, with a profile or a user's changes laid over them."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap

from beliefscope.errors import InputError
from beliefscope.experiments.interface import Experiment
from beliefscope.experiments.registry import built_in_experiments
from beliefscope.params.file import schema
from beliefscope.params.yaml_files import read_yaml, yaml_text
from beliefscope.pipeline.graph import stages_of
from beliefscope.workspace.files import free_backup_name, write_bytes
from beliefscope.workspace.templates import TEMPLATES


def default_document(experiments: Mapping[str, Experiment] | None = None) -> Any:
    """The defaults, laid out and commented as in the shipped params.yaml.

    In a checkout that file is also the one that users edit, so only its layout is taken from it.
    """
    experiments = experiments or built_in_experiments()
    defaults, document = schema(experiments)().model_dump(), CommentedMap()
    with suppress(InputError):
        if isinstance(shipped := read_yaml(TEMPLATES / "params.yaml", keep_comments=True), CommentedMap):
            document = shipped
    reset(document, defaults)
    document.update({key: value for key, value in defaults.items() if key not in document})
    fill_in(document, experiments)
    return document


def default_text() -> str:
    return yaml_text(default_document())


def fill_in(document: Any, experiments: Mapping[str, Experiment]) -> list[str]:
    """Adds the default of each key that a stage names and the document lacks, as DVC demands. Returns those keys."""
    defaults, added = schema(experiments)().model_dump(), []
    for key in dict.fromkeys(key for stage in stages_of(experiments) for key in stage.params):
        section, default, names = document, defaults, key.split(".")
        for depth, name in enumerate(names, 1):
            if name not in default:
                raise InputError(f"An experiment reads {key}, which is no key of params.yaml.")
            if name not in section:
                section[name] = copy.deepcopy(default[name])
                added.append(".".join(names[:depth]))
            if not isinstance(section := section[name], dict):
                break  # if it should be one, validation says so
            default = default[name]
    return added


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
        backup = write_bytes(free_backup_name(path), path.read_bytes())
    write_bytes(path, content)
    return backup


def reset(document: Any, defaults: Mapping[str, Any]) -> None:
    """Gives the document's keys these values, and removes its other keys."""
    for key, value in list(document.items()):
        if key not in defaults:
            del document[key]
        elif isinstance(value, dict) and isinstance(defaults[key], dict):
            reset(value, defaults[key])
        else:
            overlay(document, {key: defaults[key]})
