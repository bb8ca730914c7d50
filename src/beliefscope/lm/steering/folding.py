"""Fold an edit that adds constants at every position into a model's biases.

Adding v to a head's output adds W·v to the attention's output projection, whose weight is W. Adding v to a layer's
output adds v to the last projection of its MLP. The second holds only if no norm or scale follows that projection.
"""

import copy
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.steering.geometry import output_matrix
from beliefscope.sites import Intervention, Site

# Where a layer keeps the last projection of its MLP.
MLP_PROJECTIONS = (
    "mlp.down_proj",  # llama and its like
    "mlp.c_proj",  # gpt2, gpt_neo
    "mlp.fc_out",  # gptj
    "mlp.dense_4h_to_h",  # gpt_neox, bloom, falcon
    "mlp.fc2",  # phi
    "fc2",  # opt
    "ffn.down_proj",  # mpt
)
# The settings of a configuration that give these projections a bias, in the families that have them.
BIAS_SETTINGS = {"heads": "attention_bias", "residual": "mlp_bias"}
PARTS = {"heads": "the attention's output projection", "residual": "the MLP's last projection"}


@torch.no_grad()
def fold(anatomy: Anatomy, intervention: Intervention) -> list[str]:
    """Changes the model and its configuration in place. Returns the names of the biases that hold the edit."""
    shifts: dict[nn.Module, np.ndarray] = defaultdict(lambda: np.zeros(anatomy.d_model))
    for site, vector in intervention.vectors.items():
        projection, values = _projection(anatomy, site), np.asarray(vector, dtype=np.float64)
        if projection.bias is None:
            _add_biases(anatomy, BIAS_SETTINGS[site.kind])
        if projection.bias is None:
            raise refusal(anatomy, site, f"{PARTS[site.kind]} has no bias, and no setting gives it one")
        shifts[projection] += values if site.head is None else values @ output_matrix(anatomy, site)
    for module, shift in shifts.items():
        bias: Tensor = module.get_parameter("bias")
        bias.copy_(bias.double() + torch.from_numpy(shift))
    return [f"{name}.bias" for name, module in anatomy.model.named_modules() if module in shifts]


def refusal(anatomy: Anatomy, site: Site, cause: str) -> InputError:
    return InputError(
        f"A checkpoint of this {anatomy.config.model_type} model cannot hold an edit at {site} exactly: {cause}. "
        "docs/truthfulness.md lists what each family can hold. A .gguf file holds an edit at layers for any family."
    )


def _projection(anatomy: Anatomy, site: Site) -> nn.Module:
    if site.head is None:
        modules = dict(anatomy.layers[site.layer].named_modules())
        found = next((modules[path] for path in MLP_PROJECTIONS if path in modules), None)
    else:
        found = anatomy.heads[site.layer].projection
    if not isinstance(found, nn.Linear | Conv1D):
        raise refusal(anatomy, site, f"{PARTS[site.kind]} is not one plain linear layer")
    return found


def _add_biases(anatomy: Anatomy, setting: str) -> None:
    """The setting gives other projections a bias too. All the new ones are zero."""
    model = anatomy.model
    if not hasattr(anatomy.config, setting):
        return
    setattr(anatomy.config, setting, True)
    with torch.device("meta"):
        wanted = dict(type(model)(copy.deepcopy(model.config)).named_parameters())
    for name in wanted.keys() - dict(model.named_parameters(remove_duplicate=False)).keys():
        path, _, attribute = name.rpartition(".")
        zeros = nn.Parameter(torch.zeros(wanted[name].shape, dtype=model.dtype))
        model.get_submodule(path).register_parameter(attribute, zeros)
