"""Profiles: ready-made changes to the default params."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from beliefscope.errors import InputError
from beliefscope.experiments.registry import built_in_experiments
from beliefscope.params.yaml_files import plain_data, read_yaml
from beliefscope.workspace.templates import DEFAULT_PROFILE, PROFILES


def read_profile(name: str) -> dict[str, Any]:
    """`name` is one of ours, one in the folder profiles/, or a file."""
    known = {path.stem: path for folder in (PROFILES, Path("profiles")) for path in folder.glob("*.yaml")}
    source = known.get(name, Path(name))
    if not source.is_file():
        if name == DEFAULT_PROFILE:
            return {}
        names = ", ".join(sorted({DEFAULT_PROFILE, *known}))
        raise InputError(f"There is no profile {name!r}. Choose from {names}, or name a file.")
    if not isinstance(changes := read_yaml(source), dict):
        raise InputError(f"{source} must be a mapping, like params.yaml.")
    return changes


def profile_for(name: str, models: Sequence[str], *, keep_switches: bool) -> dict[str, Any]:
    """The profile, for these models in place of its own. On one that it does not name, all that it ever runs is run."""
    profile, given = plain_data(read_profile(name)), {_spelling(model): model for model in models}
    named = set(map(_spelling, profile.pop("models", None) or ()))
    if isinstance(options := profile.get("model_options"), Mapping):
        profile["model_options"] = {
            given[key]: own for model, own in options.items() if (key := _spelling(model)) in given
        }
    for key, experiment in built_in_experiments().items():
        if experiment.is_off_by_default and isinstance(profile.get(key), dict):
            profile[key].setdefault("enabled", False)  # as under `beliefscope profile`
    for section in profile.values():
        if isinstance(section, dict) and not keep_switches:
            section.pop("enabled", None)
        elif isinstance(section, dict) and isinstance(section.get("enabled"), list):
            listed = set(map(_spelling, section["enabled"]))
            chosen = [model for key, model in given.items() if key in listed or (listed and key not in named)]
            section["enabled"] = len(chosen) == len(given) or chosen or False
    return profile


def _spelling(model: object) -> str:
    """The same for every way of writing one folder."""
    return str(path.resolve()) if (path := Path(str(model)).expanduser()).is_dir() else str(model)


def merged(profile: Any, changes: Any) -> Any:
    if isinstance(profile, Mapping) and isinstance(changes, Mapping):
        return {**profile, **{key: merged(profile.get(key), value) for key, value in changes.items()}}
    return changes
