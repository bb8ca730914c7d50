"""Tell whether a model in memory has the weights that a direction was found in, whatever it was loaded from."""

import hashlib
from collections.abc import Mapping

import torch
from accelerate.utils import align_module_device

from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.loading.devices import DTYPES, dtype_name

SAMPLED = 256  # values of each weight


@torch.inference_mode()
def weight_digests(anatomy: Anatomy) -> dict[str, str]:
    """For each dtype, a hash of a sample of every layer's weights, as they are when rounded to it."""
    samples = []
    for module in (module for layer in anatomy.layers for module in layer.modules()):
        with align_module_device(module):  # it may be offloaded
            # Some libraries keep quantised weights in a class of their own, which cannot be sliced.
            plain = (
                p.data.flatten() for p in module.parameters(recurse=False) if type(p.data) is torch.Tensor
            )
            samples += [values[:: len(values) // SAMPLED + 1].float().cpu() for values in plain]
    rounded = {name: torch.cat(samples).to(getattr(torch, name)).float() for name in DTYPES}
    return {
        name: hashlib.sha256(values.numpy().tobytes()).hexdigest()[:16] for name, values in rounded.items()
    }


def has_weights(anatomy: Anatomy, digests: Mapping[str, str], dtype: str = "float32") -> bool:
    """Whether the model matches `digests`, which were taken in `dtype`. They are compared in the narrower dtype."""
    own = dtype_name(anatomy.model)
    narrower = own if own in DTYPES[1:] else dtype
    return weight_digests(anatomy)[narrower] == digests[narrower]
