"""An identity for a model in memory, which may have been changed since it was loaded.

Stored activations are reused by identity. So a changed model must never keep its old one, and a model that no
checkpoint reproduces can have none.
"""

import hashlib
import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, Self

import torch

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy, require_evaluation_mode
from beliefscope.lm.loading import weights
from beliefscope.lm.loading.devices import dtype_name
from beliefscope.lm.loading.identity import Identity

PROMPT = "The city of Lyon is in France, and 7 is larger than 3. This sentence is:"
KEPT_LOGITS = 1024  # of the vocabulary, at each position
TOLERANCE = 1e-3  # on the relative difference between two sets of logits
NARROW_TOLERANCE = 0.05  # the same in 16 bits, where attention kernels may round differently


@dataclass(frozen=True)
class ModelState:
    """A summary of what a model holds, and of what it computes."""

    checksum: str  # of the weights, the configuration and the chat template
    logits: torch.Tensor  # for a fixed prompt, which show hooks and replaced code too

    @classmethod
    def of(cls, model: Any, tokenizer: Any) -> Self:
        parts = [model.config.to_json_string(), tokenizer.chat_template, len(tokenizer)]
        for name, weight in model.state_dict().items():
            if not weight.is_meta:  # an offloaded weight is not in memory
                parts += [name, weight.dtype, zlib.crc32(weight.reshape(-1).view(torch.uint8).cpu().numpy())]
        return cls(hashlib.sha256(repr(parts).encode()).hexdigest(), _logits(model, tokenizer))


def identity_on_disk(
    model: Any, tokenizer: Any, identity: Identity | None, as_loaded: ModelState | None, snapshots: Path
) -> Identity:
    """`identity` if the weights are as they were loaded. Otherwise, that of a copy saved under `snapshots`."""
    require_evaluation_mode(model)
    state = ModelState.of(model, tokenizer)
    if identity and as_loaded and state.checksum == as_loaded.checksum and _still_on_disk(identity):
        _require_same(state.logits, as_loaded.logits, TOLERANCE)
        return identity
    folder = snapshots / f"{PurePath(model.name_or_path).name or 'model'}-{state.checksum[:12]}"
    if not folder.exists():
        _save(model, tokenizer, folder)
    saved = weights.identify(str(folder), dtype=dtype_name(model))
    # On an accelerator the copy may not fit beside the original, so it may spill to the host.
    device = Anatomy.of(model).device
    copy = weights.load_weights(saved, str(device), device_map=None if device.type == "cpu" else "auto")
    _require_same(
        state.logits, _logits(copy, tokenizer), TOLERANCE if saved.dtype == "float32" else NARROW_TOLERANCE
    )
    return saved


def _logits(model: Any, tokenizer: Any) -> torch.Tensor:
    anatomy = Anatomy.of(model)
    ids = torch.tensor([tokenizer(PROMPT).input_ids[: anatomy.max_tokens]], device=anatomy.device)
    with torch.inference_mode(), torch.compiler.set_stance("force_eager"):
        logits = model(input_ids=ids).logits[0, :, :KEPT_LOGITS].float().cpu()
    return logits - logits.mean(-1, keepdim=True)


def _require_same(found: torch.Tensor, expected: torch.Tensor, tolerance: float) -> None:
    if not (found - expected).norm() <= tolerance * expected.norm():
        raise InputError(
            "The model computes something other than its weights alone would. It may have hooks, such as those of "
            "`intervene`, or replaced modules. Undo those, or make the change in its weights."
        )


def _save(model: Any, tokenizer: Any, folder: Path) -> None:
    """The folder appears whole or not at all, and git ignores it."""
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    model.save_pretrained(partial)
    tokenizer.save_pretrained(partial)
    (partial / ".gitignore").write_text("*\n")
    partial.rename(folder)


def _still_on_disk(identity: Identity) -> bool:
    try:
        identity.verify()
    except InputError:
        return False
    return True
