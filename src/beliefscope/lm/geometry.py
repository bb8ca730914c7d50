"""Directions in the residual stream that are read from a model's weights, for steering."""

from collections.abc import Sequence

import numpy as np
import torch
from accelerate.utils import align_module_device
from numpy.typing import NDArray

from beliefscope.lm.anatomy import Anatomy
from beliefscope.sites import Site


@torch.inference_mode()
def written_by(anatomy: Anatomy, site: Site, vector: NDArray[np.floating]) -> NDArray[np.float32]:
    """[d_model] what adding `vector` at a head adds to the output of its layer's attention."""
    inputs = torch.zeros(2, anatomy.n_heads, anatomy.d_head)
    inputs[1, site.head] = torch.tensor(vector)
    bias, shifted = anatomy.projections[site.layer](
        inputs.flatten(1).to(anatomy.device, anatomy.model.dtype)
    ).float()
    return (shifted - bias).cpu().numpy()


@torch.inference_mode()
def unembedding(anatomy: Anatomy, token_ids: Sequence[int]) -> NDArray[np.float32]:
    """[d_model] the mean row of the output embedding over these tokens."""
    head = anatomy.model.get_output_embeddings()
    with align_module_device(head):  # it may be offloaded
        return head.weight[list(token_ids)].float().mean(0).cpu().numpy()
