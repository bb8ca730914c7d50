"""The `model` argument of `audit`, as entries of `models` and `model_options`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PurePath
from typing import Any, Self

from beliefscope.activations.session import Session
from beliefscope.errors import InputError
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.snapshot import identity_on_disk
from beliefscope.lm.model import LanguageModel
from beliefscope.params.file import Params
from beliefscope.pipeline.identification import identity_of
from beliefscope.workspace.layout import Workspace


@dataclass(frozen=True)
class Models:
    names: list[str]  # under which the results appear
    loaded: dict[str, tuple[LanguageModel, Identity]]  # by name, those given as objects

    @classmethod
    def of(cls, workspace: Workspace, models: Sequence[Any]) -> Self:
        names, loaded = [], {}
        for model in models:
            if isinstance(model, LanguageModel):
                snapshots = workspace.root / "models"
                identity = identity_on_disk(
                    model.model, model.tokenizer, model.identity, model._as_loaded, snapshots
                )
                name = identity.model
                if Path(name).parent == snapshots and identity != model.identity:
                    name = Path(name).relative_to(workspace.root).as_posix()
                name = _usable_name(name)
                loaded[name] = model, identity
            elif isinstance(model, str | PathLike):
                name = _usable_name(str(model))
            else:
                raise InputError(
                    f"model holds a {type(model).__name__}; allowed: hub ids, folders and LanguageModels. Wrap a "
                    "transformers model as beliefscope.LanguageModel(model, tokenizer)."
                )
            names.append(name)
        return cls(names, loaded)


def model_changes(workspace: Workspace, models: Models, given: Any) -> dict[str, Any]:
    """What params.yaml must say for a stage, which runs in the workspace, to find the same models."""
    options: dict[str, dict[str, Any]] = {}
    for name in models.names:
        own = given.get(name, {}) if isinstance(given, Mapping) else {}
        if not isinstance(own, Mapping):
            continue  # validation names the fault
        source, found = own.get("source") or name, {}
        if name in models.loaded:
            if fixed := {"source", "revision", "dtype", "base"} & set(own):
                raise InputError(f"{name} is loaded already, so model_options cannot set its {min(fixed)}.")
            _, identity = models.loaded[name]
            source, found = identity.model, {"dtype": identity.dtype}
            if not identity.is_folder:
                found["revision"] = identity.revision
            if identity.base:
                own = {**own, "base": identity.base}
        if base := own.get("base"):
            located = Path(str(base)).expanduser()
            found["base"] = str(located.resolve()) if located.is_dir() else base
        folder = Path(str(source)).expanduser().resolve()
        if folder.is_dir() and ("source" in own or folder != (workspace.root / name).resolve()):
            found["source"] = str(folder)
        if found:
            options[name] = found
    return {"models": models.names, "model_options": options}


def open_sessions(workspace: Workspace, params: Params, models: Models) -> list[Session]:
    sessions = []
    for name in params.models:
        if name in models.loaded:
            lm, known = models.loaded[name]
            base = params.options(name).base or ""
            identity = Identity(params.source(name), known.revision, known.dtype, base)
            sessions.append(Session(workspace, params, name, identity, borrowed=lm))
        else:
            sessions.append(Session(workspace, params, name, identity_of(workspace, params, name)))
    return sessions


def _usable_name(name: str) -> str:
    """A name becomes part of result paths, so a folder such as `../run` goes by its absolute path."""
    path = PurePath(name)
    if name and (".." in path.parts or name.startswith("~") or not path.name):
        return str(Path(name).expanduser().resolve())
    return name
