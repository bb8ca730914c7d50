"""Identify a model, and load its configuration and weights."""

import tempfile
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from accelerate import dispatch_model, infer_auto_device_map
from accelerate.utils import get_balanced_memory
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, GenerationConfig
from transformers.models.auto import modeling_auto

from beliefscope.errors import InputError
from beliefscope.lm.loading import quantisation
from beliefscope.lm.loading.adapters import (
    adapters_ignored,
    adapts_multimodal_model,
    load_adapter_config,
    require_no_adapter,
    with_adapter,
)
from beliefscope.lm.loading.completeness import require_complete
from beliefscope.lm.loading.devices import DTYPES, auto_dtype, find_device
from beliefscope.lm.loading.identity import Identity, pin
from beliefscope.lm.loading.sources import explained, source

MULTIMODAL = modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES


def identify(
    name: str, revision: str | None = None, dtype: str = "auto", device: str = "auto", base: str | None = None
) -> Identity:
    """Pin the revision and dtype, and refuse what its configuration shows to be unusable. Loads no weights."""
    if dtype not in ("auto", *DTYPES):
        raise InputError(f"dtype is {dtype!r}; allowed are auto, {', '.join(DTYPES)}.")
    identity = pin(name, revision, base)
    if identity.base:
        load_adapter_config(identity)
    config = load_config(identity)
    _model_class(identity, config)
    quantisation.require_library(identity, config)
    if dtype == "auto":
        dtype = auto_dtype(config.dtype or config.get_text_config(decoder=True).dtype, find_device(device))
    return replace(identity, dtype=dtype)


def load_config(identity: Identity) -> Any:
    with explained(identity, "configuration"):
        # A configuration may ask for flash attention, which cannot take our masks, or for a kernel from the hub.
        return AutoConfig.from_pretrained(**source(identity.parts[-1]), attn_implementation=None)


def load_generation_config(identity: Identity) -> Any:
    """The one that the loaded model will have. That of an adapter is its base's."""
    whole = identity.parts[-1]
    with explained(identity, "generation settings"):
        try:
            return GenerationConfig.from_pretrained(whole.model, revision=source(whole)["revision"])
        except OSError:  # without such a file, transformers takes the settings from config.json
            return GenerationConfig.from_model_config(load_config(identity))


def load_weights(
    identity: Identity, device: str = "auto", *, device_map: Any = None, random_seed: int | None = None
) -> Any:
    """The model in evaluation mode. With `random_seed`, it is randomly initialised and no weights are read.

    `device_map` is passed to transformers, and takes the place of `device`.
    """
    config = load_config(identity)
    model_class = _model_class(identity, config)
    options: dict[str, Any] = {"dtype": getattr(torch, identity.dtype), "attn_implementation": None}
    if getattr(config.get_text_config(decoder=True), "attn_logit_softcapping", None):
        options["attn_implementation"] = "eager"  # the fused kernel cannot cap attention logits
    scratch = tempfile.TemporaryDirectory(prefix="beliefscope-")
    offload = str(Path(scratch.name, "offload"))  # for layers that are offloaded to disk
    if random_seed is not None:
        with torch.random.fork_rng(devices=[]), explained(identity, "architecture"):
            torch.manual_seed(random_seed)
            model = model_class.from_config(config, **options)
            model = _spread(model, device_map, offload) if device_map else model.to(find_device(device))
    else:
        whole = identity.parts[-1]
        if not identity.base:
            require_no_adapter(identity)
        elif config.model_type in MULTIMODAL and adapts_multimodal_model(identity):
            model_class = AutoModelForImageTextToText
        options |= quantisation.load_options(config)
        options |= {"device_map": device_map or find_device(device), "offload_folder": offload}
        with explained(identity, "weights"), adapters_ignored():
            model, report = model_class.from_pretrained(
                **source(whole), **options, output_loading_info=True, ignore_mismatched_sizes=True
            )
        require_complete(whole.model, model, report)
        quantisation.require_kernels(identity, model)
        if identity.base:
            model = with_adapter(model, identity, offload)
    weakref.finalize(model, scratch.cleanup)
    return model.eval()


def load_weightless(identity: Identity) -> Any:
    """The architecture without weights, for its shapes."""
    config = load_config(identity)
    with torch.device("meta"), explained(identity, "architecture"):
        return _model_class(identity, config).from_config(config)


def _model_class(identity: Identity, config: Any) -> Any:
    kind = config.model_type
    if config.is_encoder_decoder:
        what = "an encoder-decoder"
    elif kind in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False):
        what = "encoder-only"
    elif kind in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        return AutoModelForCausalLM
    elif kind in MULTIMODAL:
        return AutoModelForImageTextToText  # which runs its text model alone when it is given no image
    else:
        what = "no decoder"
    raise InputError(
        f"Cannot use the model {identity.model!r}: its architecture, {kind}, is {what}. "
        "Use a decoder-only language model, such as HuggingFaceTB/SmolLM2-360M-Instruct."
    )


def _spread(model: Any, device_map: Any, offload_folder: str) -> Any:
    """Place a model that was built in memory as `from_pretrained` would have."""
    if isinstance(device_map, str):
        whole = {"no_split_module_classes": list(model._no_split_modules or ())}
        memory = None if device_map == "sequential" else get_balanced_memory(model, **whole)
        device_map = infer_auto_device_map(model, memory, **whole)
    return dispatch_model(model, device_map, offload_dir=offload_folder)
