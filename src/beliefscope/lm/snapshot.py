"""An identity for a model in memory, whose weights may have been changed since they were loaded."""

import hashlib
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import torch

from beliefscope.errors import InputError
from beliefscope.lm import loading
from beliefscope.lm.identity import Identity

if TYPE_CHECKING:
    from beliefscope.lm.model import LanguageModel


def checksum(model: Any, tokenizer: Any) -> str:
    """Of the weights, the configuration and the chat template. CRC-32 keeps it quicker than loading them."""
    parts = [model.config.to_json_string(), tokenizer.chat_template, len(tokenizer)]
    for name, weight in model.state_dict().items():
        if not weight.is_meta:  # an offloaded weight is not in memory
            parts += [name, weight.dtype, zlib.crc32(weight.reshape(-1).view(torch.uint8).cpu().numpy())]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def identity_on_disk(lm: "LanguageModel", snapshots: Path) -> Identity:
    """Its own if it is as it was loaded. Otherwise it is saved under `snapshots`, and has that folder's.

    Stored activations are reused by identity, so changed weights must never keep the old one.
    """
    _require_plain_forward(lm)
    current = checksum(lm.model, lm.tokenizer)
    if lm.identity and current == lm._checksum and not (lm.identity.is_folder and _has_changed(lm.identity)):
        return lm.identity
    folder = snapshots / f"{PurePath(lm.model.name_or_path).name or 'model'}-{current[:12]}"
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        lm.model.save_pretrained(partial)
        lm.tokenizer.save_pretrained(partial)
        partial.rename(folder)
    return loading.identify(str(folder), dtype=str(lm.model.dtype).removeprefix("torch."))


def _has_changed(identity: Identity) -> bool:
    try:
        identity.verify()
    except InputError:
        return True
    return False


def _require_plain_forward(lm: "LanguageModel") -> None:
    """Hooks and dropout change activations, and no saved checkpoint would show them."""
    if lm.model.training:
        raise InputError("The model is in training mode, where dropout is random. Call model.eval() first.")
    ids = torch.tensor(
        [lm.tokenizer("The city of Lyon is in France.").input_ids], device=lm._engine.anatomy.device
    )
    with torch.inference_mode():
        hooked = lm.model(ids).logits
        with _without_hooks(lm.model):
            plain = lm.model(ids).logits
    if not torch.allclose(hooked, plain, equal_nan=True):
        raise InputError(
            "The model has hooks that change its output, such as those of `intervene`. An audit describes weights, "
            "so remove the hooks first."
        )


@contextmanager
def _without_hooks(model: Any) -> Iterator[None]:
    tables = [
        table for module in model.modules() for table in (module._forward_hooks, module._forward_pre_hooks)
    ]
    saved = [dict(table) for table in tables]
    try:
        for table in tables:
            table.clear()
        yield
    finally:
        for table, hooks in zip(tables, saved, strict=True):
            table.update(hooks)
