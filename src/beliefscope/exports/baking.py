"""Ship an exported edit: as an ordinary checkpoint, or as a control vector for llama.cpp."""

import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

from beliefscope.errors import InputError
from beliefscope.exports.control_vector import write_control_vector
from beliefscope.exports.edits import steering_of
from beliefscope.exports.files import steering_kind
from beliefscope.exports.model_card import ModelCard
from beliefscope.exports.opening import Source, matching_identity, read_current
from beliefscope.lm.loading import weights
from beliefscope.lm.steering.baked import write_checkpoint


def bake(
    export: Source,
    out: Source,
    *,
    alpha: float | None = None,
    kind: str | None = None,
    k: int | None = None,
    model: Source | None = None,
) -> str:
    """Writes the edit to `out`, which must be new, and returns its model card.

    export: the folder `truthfulness` or `steering` under `reports/exports/<model>`.
    out: a folder for a checkpoint that transformers loads, or a file ending in .gguf for a control vector.
    alpha, kind, k: as for `load_steering`. Truthfulness's export has a default for each.
    model: where the model is now, if it has moved.
    """
    target = Path(out).expanduser().absolute()
    is_vector = target.suffix.lower() == ".gguf"
    _require_new(target)
    found = read_current(export, steering_kind(Path(export)))
    if not found.metadata.model:
        raise InputError(f"{export} does not name the model that it was made for.")
    intervention, alpha = steering_of(found, alpha, kind or ("residual" if is_vector else None), k)
    if alpha == 0:
        raise InputError("alpha is 0, so there is no edit to bake.")
    intervention, source = (
        replace(intervention, every_position=True),
        matching_identity(found.metadata, model),
    )
    for part in source.parts:
        if part.is_folder and not is_vector and target.resolve().is_relative_to(Path(part.model).resolve()):
            raise InputError(
                f"{out} lies within the model's own folder, which is never changed. Write elsewhere."
            )

    card = ModelCard(found.metadata, list(intervention.vectors), alpha)
    try:
        beside = next(folder for folder in target.parents if folder.exists())
        scratch = tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=beside)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from None
    with scratch:  # so that a failure leaves nothing behind
        draft = Path(scratch.name, "draft")
        if is_vector:
            text = card.of_control_vector()
            write_control_vector(intervention, weights.load_config(source).model_type, text, draft)
        else:
            text = card.of_checkpoint(
                write_checkpoint(source, intervention, found.metadata.generation_template, draft)
            )
            (draft / "README.md").write_text(card.front_matter + text, encoding="utf-8")
        _require_new(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(target)
    for caveat in card.caveats:
        warnings.warn(caveat, stacklevel=2)
    return text


def _require_new(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists, and is never overwritten. Name a new path.")
