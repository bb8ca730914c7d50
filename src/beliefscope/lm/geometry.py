"""Directions in the residual stream that are read from a model's weights, for steering."""

from collections.abc import Sequence

import numpy as np
import torch
from accelerate.utils import align_module_device
from numpy.typing import NDArray

from beliefscope.lm.anatomy import Anatomy
from beliefscope.sites import Site


@torch.inference_mode()
def output_matrix(anatomy: Anatomy, site: Site) -> NDArray[np.float32]:
    """[d_head, d_model] what a unit step along each axis of a head adds to the output of its layer's attention."""
    inputs = torch.zeros(1 + anatomy.d_head, anatomy.n_heads, anatomy.d_head)
    inputs[1:, site.head] = torch.eye(anatomy.d_head)
    outputs = anatomy.projections[site.layer](
        inputs.flatten(1).to(anatomy.device, anatomy.model.dtype)
    ).float()
    return (outputs[1:] - outputs[0]).cpu().numpy()


@torch.inference_mode()
def answer_axis(anatomy: Anatomy, true: Sequence[int], false: Sequence[int]) -> NDArray[np.float32]:
    """[d_model] the direction that raises the logits of `true` over those of `false` most directly.

    It is the difference of their mean unembeddings, times the gain of the final norm.
    """
    head = anatomy.model.get_output_embeddings()
    with align_module_device(head):  # it may be offloaded
        axis = head.weight[list(true)].float().mean(0) - head.weight[list(false)].float().mean(0)
    return (axis.cpu() * _final_gain(anatomy)).numpy()


def _final_gain(anatomy: Anatomy) -> torch.Tensor:
    """Measured, since families store it differently. Alternating signs pass through any norm unchanged but for it."""
    norms = [module for module in anatomy.model.get_decoder().children() if "Norm" in type(module).__name__]
    if not norms:
        return torch.ones(())
    signs = (-1.0) ** torch.arange(anatomy.d_model)
    up, down = norms[-1](torch.stack([signs, -signs]).to(anatomy.device, anatomy.model.dtype)).float().cpu()
    return (up - down) / 2 * signs
