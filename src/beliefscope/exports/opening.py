"""Read an export, and find the model that it was made for."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from beliefscope.errors import InputError
from beliefscope.exports.files import Export, M, parse_site, read_export
from beliefscope.exports.metadata import CheckerMetadata, Metadata, MonitorMetadata, ProbeMetadata
from beliefscope.exports.staleness import staleness_warning
from beliefscope.lm.loading.devices import dtype_name
from beliefscope.lm.loading.identity import Identity, is_adapter, pin
from beliefscope.lm.model import LanguageModel
from beliefscope.lm.steering.exported import IF_MEANT
from beliefscope.probes.base import Floats

Source = str | PathLike[str]


def matching_model(
    metadata: Metadata, model: Source | LanguageModel | None, *, force: bool = False
) -> LanguageModel:
    """Another model's activations would give numbers, and they would mean nothing."""
    made = Identity(metadata.model, metadata.revision, metadata.dtype, metadata.base)
    if not isinstance(model, LanguageModel):
        found = matching_identity(metadata, model, force=force)
        return LanguageModel.load(
            found.model, revision=found.revision, dtype=made.dtype, base=found.base or None
        )
    if force:
        return model
    if model.identity is None:
        raise InputError(
            f"This was trained on {made.model}, and cannot be used with a model object of unknown revision. "
            "Give the model's name or folder, or load it with `LanguageModel.load`."
        )
    _require_same(made, model.identity)
    require_unchanged(model, metadata)
    return model


def matching_identity(metadata: Metadata, name: Source | None, *, force: bool = False) -> Identity:
    """The export's model, in the dtype that it was made with. `name` says where it is now."""
    made = Identity(metadata.model, metadata.revision, metadata.dtype, metadata.base)
    found = _located(made, str(name or made.model))
    if not force:
        _require_same(made, found)
    return replace(found, dtype=made.dtype)


def _require_same(made: Identity, found: Identity) -> None:
    if found.revision != made.revision:
        raise InputError(
            f"This was trained on {made.model} at revision {made.revision}, and cannot be used with "
            f"{found.model} at revision {found.revision}. Run the audit on that model to get its own."
        )


def require_unchanged(lm: LanguageModel, metadata: Metadata) -> None:
    if (dtype := dtype_name(lm.model)) != metadata.dtype:
        raise InputError(
            f"This was trained on the model in {metadata.dtype}, and is used with it in {dtype}. Rounding can move "
            f"a probability by a tenth or more. Load the model with dtype={metadata.dtype!r}. {IF_MEANT}"
        )
    if lm._has_changed():
        raise InputError(
            f"The model has been changed since it was loaded, so it is no longer the {metadata.model} that "
            f"this was trained on, and the scores may mean nothing. {IF_MEANT}"
        )


def as_stored(x: Floats, metadata: ProbeMetadata | CheckerMetadata | MonitorMetadata) -> Floats:
    """Rounded as the store rounded the activations that the probe and its figures come from."""
    if not np.isfinite(x).all():
        raise InputError(f"The activations at {parse_site(metadata.sites[0])} are not finite.")
    with np.errstate(over="ignore"):
        stored = x.astype(metadata.precision)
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
    if made.base == made.model and is_adapter(name):  # it was audited on the whole weights beside it
        return pin(name, base=name)
    if made.base in ("", made.model) or base_has_gone or not is_adapter(name):
        return pin(name)
    own = pin(name, base=base.model).parts[0].revision
    return pin(name, f"{own}+{base.revision}", base.model)


def read_current(path: Source, kind: type[M]) -> Export[M]:
    """Reads an export. If it lies in a workspace that has moved on since, a warning says what changed."""
    export = read_export(Path(path), kind)
    if warning := staleness_warning(export.file.parent.resolve() / export.file.name):
        warnings.warn(warning, stacklevel=3)
    # A model's folder may be named relative to the workspace, which lies above the export.
    folders = {}
    for key in ("model", "base") if "sha256:" in export.metadata.revision else ():
        if (name := getattr(export.metadata, key)) and not Path(name).is_dir():
            above = (
                parent / name for parent in export.file.resolve().parents if (parent / "dvc.yaml").is_file()
            )
            folders[key] = next((str(folder) for folder in above if folder.is_dir()), name)
    return replace(export, metadata=export.metadata.model_copy(update=folders))
