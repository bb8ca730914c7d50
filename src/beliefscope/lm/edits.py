"""Interventions as tensors: per layer, one row to add for each intervention."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from beliefscope.errors import InputError
from beliefscope.lm.anatomy import Anatomy
from beliefscope.lm.trie import Ints
from beliefscope.sites import Intervention, Kind, Site


@dataclass(frozen=True)
class Edits:
    rows: dict[tuple[Kind, int], Tensor]  # (kind, layer) -> [intervention, width]
    first_layer: Ints  # [intervention] the lowest layer whose computation it changes

    @classmethod
    def of(cls, interventions: Sequence[Intervention], anatomy: Anatomy) -> "Edits":
        rows: dict[tuple[Kind, int], Tensor] = {}
        first_layer = np.full(len(interventions), len(anatomy.layers))
        for index, intervention in enumerate(interventions):
            for site, values in intervention.vectors.items():
                vector = _checked_vector(site, values, anatomy)
                if (site.kind, site.layer) not in rows:
                    width = anatomy.d_model if site.head is None else anatomy.n_heads * anatomy.d_head
                    rows[site.kind, site.layer] = torch.zeros(len(interventions), width)
                start = (site.head or 0) * anatomy.d_head
                rows[site.kind, site.layer][index, start : start + len(vector)] = vector
                # A residual edit is added to its layer's output, so the next layer is the first to change.
                changed = site.layer + 1 if site.head is None else site.layer
                first_layer[index] = min(first_layer[index], changed)
        return cls(rows, first_layer)


def _checked_vector(site: Site, values: ArrayLike, anatomy: Anatomy) -> Tensor:
    if not 0 <= site.layer < len(anatomy.layers):
        raise InputError(f"No {site}: the model has layers 0 to {len(anatomy.layers) - 1}.")
    if site.head is not None and not 0 <= site.head < anatomy.n_heads:
        raise InputError(f"No {site}: the model has {anatomy.n_heads} heads a layer, counted from 0.")
    vector = values.detach().cpu() if isinstance(values, Tensor) else torch.from_numpy(np.array(values))
    width = anatomy.d_model if site.head is None else anatomy.d_head
    if vector.shape != (width,):
        raise InputError(f"The vector for {site} has shape {tuple(vector.shape)}; it must be ({width},).")
    if not vector.isfinite().all():
        raise InputError(f"The vector for {site} holds NaN or infinity.")
    return vector.float()
