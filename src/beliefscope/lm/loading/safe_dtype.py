"""Under `dtype: auto`, keep a 16-bit dtype only if its rounding leaves the activations intact."""

import hashlib
import math
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch

from beliefscope.errors import InputError
from beliefscope.lm.engine import drift, drift_limit
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.engine.engine import Engine
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.loading import weights
from beliefscope.lm.loading.devices import find_device
from beliefscope.lm.loading.folders import cache_folder
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.tokenizer import load_tokenizer

USABLE_MEMORY = 0.9  # the share of a device that weights may take


def safe_identity(identity: Identity, device: str, device_map: Any, *, may_load: bool = True) -> Identity:
    """In float32 if the drift of its dtype is over the limit. That is measured once on each machine."""
    if identity.dtype == "float32":
        return identity
    path = (
        cache_folder()
        / "drifts"
        / hashlib.sha256(f"{identity.revision} {identity.dtype}".encode()).hexdigest()[:32]
    )
    try:
        worst = float(path.read_text())
    except (OSError, ValueError):
        if not may_load:
            return identity
        worst = _measured(identity, device, device_map)
        with suppress(OSError):  # the cache may be read-only
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{worst}\n")
    if not worst > drift_limit.DRIFT_LIMIT:
        return identity
    fault = f"In {identity.dtype}, rounding moves the activations of {identity.model} too far (a drift of {worst:.2f})"
    size = 4 * sum(parameter.numel() for parameter in weights.load_weightless(identity).parameters())
    if not device_map and size > USABLE_MEMORY * device_memory(find_device(device)):
        raise InputError(
            f"{fault}, and in float32 its {size / 1e9:.1f} GB do not fit this device. Spread it with `device_map: auto`, "
            f"or set its dtype to {identity.dtype} to accept the drift."
        )
    if may_load:
        print(f"{fault}, so it runs in float32.", file=sys.stderr)
    return replace(identity, dtype="float32")


def device_memory(device: torch.device) -> float:
    """In bytes. Only on CUDA does `auto` ever choose 16 bits."""
    return torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else math.inf


def _measured(identity: Identity, device: str, device_map: Any) -> float:
    """Infinite if the activations overflow, and NaN if it cannot be measured."""
    prompts = drift.sample_prompts(Encoder(load_tokenizer(identity)))
    model = weights.load_weights(identity, device, device_map=device_map)
    engine = Engine(Anatomy.of(model), packed=False, size=1024)
    try:
        if not torch.as_tensor(drift.residuals(engine, prompts)).isfinite().all():
            return math.inf
        return drift.worst_drift(drift.measure_drift(engine, prompts))[0]
    finally:
        for parameter in model.parameters():  # so that the next load finds the device empty
            parameter.data = parameter.new_empty(0)
