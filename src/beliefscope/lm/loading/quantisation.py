"""A quantised checkpoint runs with the libraries that are installed, and never with kernel code from the hub."""

from typing import Any

import torch
from transformers.quantizers import AutoHfQuantizer, AutoQuantizationConfig

from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.sources import explained

# The methods whose only kernels are on the hub, and which transformers can expand.
DEQUANTISED = ("fp8", "mxfp4", "metal")


def require_library(identity: Identity, config: Any) -> None:
    settings = _settings(config)
    if not settings:
        return
    with explained(identity, "quantised weights"):
        if not AutoHfQuantizer.supports_quant_method(settings):
            raise ValueError(f"transformers does not know the method {settings['quant_method']!r}.")
        try:
            AutoHfQuantizer.from_config(settings, pre_quantized=True).validate_environment(device_map=None)
        except RuntimeError:
            return  # it wants a GPU, which the machine that loads the weights may have


def load_options(config: Any) -> dict[str, Any]:
    """For `from_pretrained`."""
    settings = _settings(config)
    if settings.get("quant_method") not in DEQUANTISED:
        return {}
    return {"quantization_config": AutoQuantizationConfig.from_dict(settings)}


@torch.no_grad()
def require_kernels(identity: Identity, model: Any) -> None:
    """Some methods look for their kernel only in the first pass."""
    if getattr(model, "is_quantized", False):
        with explained(identity, "quantised weights"):
            model(input_ids=torch.zeros(1, 2, dtype=torch.long, device=model.device))


def _settings(config: Any) -> dict[str, Any]:
    settings = dict(getattr(config, "quantization_config", None) or {})
    return settings | {"dequantize": True} if settings.get("quant_method") in DEQUANTISED else settings
