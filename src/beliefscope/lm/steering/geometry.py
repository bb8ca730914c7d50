"""Directions in the residual stream that are read from a model's weights, for steering."""

from collections.abc import Sequence

import numpy as np
import torch
from accelerate.utils import align_module_device
from numpy.typing import NDArray

from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.sites import Site


@torch.inference_mode()
def output_matrix(anatomy: Anatomy, site: Site) -> NDArray[np.float32]:
    """[d_head, d_model] what a unit step along each axis of a head adds to the output of its layer's attention."""
    heads = anatomy.heads[site.layer]
    inputs = torch.zeros(1 + heads.size, heads.count, heads.size)
    inputs[1:, site.head] = torch.eye(heads.size)
    outputs = heads.projection(inputs.flatten(1).to(anatomy.device, anatomy.model.dtype)).float()
    return (outputs[1:] - outputs[0]).cpu().numpy()


@torch.inference_mode()
def answer_axis(anatomy: Anatomy, true: Sequence[int], false: Sequence[int]) -> NDArray[np.float32]:
    """[d_model] the direction that raises the logits of `true` over those of `false` most directly.

    It is the difference of their mean unembeddings, times the gain of the final norm.
    """
    head = anatomy.model.get_output_embeddings()
    if type(head) is torch.nn.Linear:
        with align_module_device(head):  # it may be offloaded
            unembedding = head.weight[[*true, *false]].float()
    else:  # an adapter or a quantiser holds it, so it is measured along each axis
        steps = torch.eye(anatomy.d_model, device=anatomy.device, dtype=anatomy.model.dtype)
        logits = [head(part)[:, [*true, *false]].float() for part in (0 * steps[:1], *steps.split(256))]
        unembedding = (torch.cat(logits[1:]) - logits[0]).T
    axis = unembedding[: len(true)].mean(0) - unembedding[len(true) :].mean(0)
    return (axis.cpu() * _final_gain(anatomy)).numpy()


def _final_gain(anatomy: Anatomy) -> torch.Tensor:
    """Measured, since families store it differently. Alternating signs pass through any norm unchanged but for it."""
    norms = [module for module in anatomy.model.get_decoder().children() if "Norm" in type(module).__name__]
    # Gemma 4 has a further, narrower norm for the inputs of its layers.
    norms = [norm for norm in norms if all(len(p) == anatomy.d_model for p in norm.parameters())]
    if not norms:
        return torch.ones(())
    signs = (-1.0) ** torch.arange(anatomy.d_model)
    up, down = norms[-1](torch.stack([signs, -signs]).to(anatomy.device, anatomy.model.dtype)).float().cpu()
    return (up - down) / 2 * signs
