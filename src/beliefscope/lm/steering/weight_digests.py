"""Tell whether a model in memory has the weights that a direction was found in, whatever it was loaded from."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath

import torch
from accelerate.utils import align_module_device

from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.loading.devices import DTYPES, dtype_name
from beliefscope.sites import Intervention

SAMPLED = 256  # values of each weight


@dataclass(frozen=True, eq=False, kw_only=True)
class ExportedIntervention(Intervention):
    """One that knows the model that it was made for."""

    model: str
    dtype: str
    weights: Mapping[str, str]  # from `weight_digests`. Version 1 exports have none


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


def foreign_weights(anatomy: Anatomy, interventions: Iterable[Intervention]) -> Iterator[str]:
    """A warning for each other model that some of the interventions were made for."""
    exported = {(i.model, str(i.weights)): i for i in interventions if isinstance(i, ExportedIntervention)}
    for made in exported.values():
        if made.weights:
            same = has_weights(anatomy, made.weights, made.dtype)
        else:
            same = PurePath(anatomy.model.name_or_path).name == PurePath(made.model).name
        if not same:
            yield (
                f"These directions were found in {made.model}, and this model has "
                f"{'other weights' if made.weights else 'another name'}. They may mean nothing in it."
            )
