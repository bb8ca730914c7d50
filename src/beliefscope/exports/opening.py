"""Read an export, and find the model that it was made for."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from beliefscope.errors import InputError
from beliefscope.exports.files import Arrays, parse_site, read_export
from beliefscope.lm.loading.devices import dtype_name
from beliefscope.lm.loading.identity import Identity, is_adapter, pin
from beliefscope.lm.model import LanguageModel
from beliefscope.probes.base import Floats

Source = str | PathLike[str]
IDENTITY = ("model", "revision", "dtype", "chat_template")


def matching_model(about: Mapping[str, Any], model: Source | LanguageModel | None) -> LanguageModel:
    """Another model's activations would give numbers, and they would mean nothing."""
    made = Identity.from_fields(about)
    if isinstance(model, LanguageModel):
        if model.identity is None:
            raise InputError(
                f"This was trained on {made.model}, and cannot be used with a model object of unknown revision. "
                "Give the model's name or folder, or load it with `LanguageModel.load`."
            )
        found = model.identity
    else:
        found = _located(made, str(model or made.model))
    if found.revision != made.revision:
        raise InputError(
            f"This was trained on {made.model} at revision {made.revision}, and cannot be used with "
            f"{found.model} at revision {found.revision}. Run the audit on that model to get its own."
        )
    if not isinstance(model, LanguageModel):
        return LanguageModel.load(
            found.model, revision=found.revision, dtype=made.dtype, base=found.base or None
        )
    if (dtype := dtype_name(model.model)) != made.dtype:
        warnings.warn(
            f"This was trained on the model in {made.dtype}, and is used with it in {dtype}. Rounding can move "
            f"P(true) by a tenth or more. Load the model with dtype={made.dtype!r}.",
            stacklevel=3,
        )
    return model


def warn_if_changed(lm: LanguageModel, about: Mapping[str, Any]) -> None:
    if lm._has_changed():
        warnings.warn(
            f"The model has been changed since it was loaded, so it is no longer the {about['model']} that "
            "this probe was trained on. The scores may mean nothing.",
            stacklevel=4,
        )


def as_stored(x: Floats, about: Mapping[str, Any]) -> Floats:
    """Rounded as the store rounded the activations that the probe and its figures come from."""
    if not np.isfinite(x).all():
        raise InputError(
            f"The activations at {parse_site(about.get('site') or about['sites'][0])} are not finite."
        )
    with np.errstate(over="ignore"):
        stored = x.astype(about["precision"])
    return np.where(np.isfinite(stored), stored, x)


def _located(made: Identity, name: str) -> Identity:
    """The model of this name. An adapter is put on the base that it was audited on, if that is still there."""
    if name == made.model and not Path(name).is_dir():
        if made.is_folder:
            raise InputError(
                f"This was made with the model folder {name}, which is not here. Say where it is."
            )
        return made
    base = made.parts[-1]
    base_has_gone = base.is_folder and not Path(base.model).is_dir()
    if made.base in ("", made.model) or base_has_gone or not is_adapter(name):
        return pin(name)
    own = pin(name, base=base.model).parts[0].revision
    return pin(name, f"{own}+{base.revision}", base.model)


def read_current(path: Source, name: str, fields: tuple[str, ...]) -> tuple[dict[str, Any], Arrays]:
    """Reads an export. If it lies in a workspace that has moved on since, a warning says what changed."""
    about, arrays = read_export(Path(path), name, fields)
    folder = Path(path).resolve() if Path(path).is_dir() else Path(path).parent.resolve()
    roots = (parent.parents[1] for parent in folder.parents if parent.match("reports/exports"))
    if root := next((root for root in roots if (root / "params.yaml").is_file()), None):
        from beliefscope.pipeline.currency import staleness_warning  # the params' schema is slow to import
        from beliefscope.workspace.layout import Workspace

        if warning := staleness_warning(Workspace(root), folder, name, about):
            warnings.warn(warning, stacklevel=3)
    return about, arrays
