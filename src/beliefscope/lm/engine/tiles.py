"""Attention over a pack without the masked-out pairs.

Neighbouring nodes of a trie see nearly the same few keys. So the queries are cut into tiles, and the tiles go
through the model's own attention function as a batch, each with only the keys that it sees.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from beliefscope.lm.engine.device_copies import to_device

TILE = 32


def attention_mask(sees: NDArray[np.bool_], dtype: torch.dtype, device: torch.device) -> Tensor:
    """The additive mask [1, 1, query, key] for `sees` [query, key], which is true where a query attends to a key.

    If tiling more than halves the work, the mask gets an attribute `tiles`: each tile's keys and its own mask.
    """

    def additive(visible: NDArray[np.bool_]) -> Tensor:  # eager attention would add a boolean mask as 0 and 1
        hidden = to_device(~visible, device)
        return torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, torch.finfo(dtype).min)

    mask: Any = additive(sees)[None, None]
    tiles = np.pad(sees, ((0, -len(sees) % TILE), (0, 0)), mode="edge").reshape(-1, TILE, sees.shape[1])
    needed = tiles.any(1)
    # [tile, key] the keys that each tile needs, padded with unneeded ones to the same number for all tiles.
    keys = np.argsort(~needed, axis=1, kind="stable")[:, : needed.sum(1).max()]
    if 2 * keys.shape[1] < sees.shape[1]:
        mask.tiles = (
            to_device(keys, device),
            additive(np.take_along_axis(tiles, keys[:, None], 2))[:, None],
        )
    return mask


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **options: Any
) -> Any:
    if not hasattr(attention_mask, "tiles"):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    keys, mask = attention_mask.tiles
    count = query.shape[2]
    queries = pad(query[0].transpose(0, 1), (0, 0, 0, 0, 0, -count % TILE)).unflatten(0, (-1, TILE))
    key, value = (
        x[0].index_select(1, keys.flatten()).unflatten(1, keys.shape).transpose(0, 1) for x in (key, value)
    )
    output, _ = sdpa_attention_forward(module, queries.transpose(1, 2), key, value, mask, **options)
    return output.flatten(0, 1)[None, :count], None


@contextmanager
def tiled_attention() -> Iterator[None]:
    """A context in which SDPA uses a mask's tiles. Other attention functions use the dense mask as before."""
    previous, cudnn = ALL_ATTENTION_FUNCTIONS["sdpa"], torch.backends.cuda.cudnn_sdp_enabled()
    # cuDNN builds a plan for each new shape, and most packs have one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if previous is sdpa_attention_forward:
        ALL_ATTENTION_FUNCTIONS["sdpa"] = _attention
    try:
        yield
    finally:
        ALL_ATTENTION_FUNCTIONS["sdpa"] = previous
        torch.backends.cuda.enable_cudnn_sdp(cudnn)
