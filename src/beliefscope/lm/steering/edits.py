"""Interventions as tensors: for each place that any of them edits, a row per intervention."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy, Place
from beliefscope.lm.engine.device_copies import to_device
from beliefscope.lm.engine.trie import Ints
from beliefscope.sites import Intervention, Scale, Site


@dataclass
class Edit:
    """At each site of one place, x ← x + vector + gain · ((x − centre) · direction) · direction."""

    vector: Tensor  # [row, site, dim]
    scale: Tensor | None = None  # [row, site, 2 · dim + 1]: the unit direction, the centre and the gain

    def select(self, rows: Tensor) -> "Edit":
        return Edit(self.vector[rows], None if self.scale is None else self.scale[rows])

    def to(self, device: torch.device) -> "Edit":
        return Edit(self.vector.to(device), None if self.scale is None else self.scale.to(device))

    def change(self, x: Tensor) -> Tensor:
        """What to add to x [row, token, width]. A single row of edits serves every row of x."""
        change = self.vector.to(x.device)[:, None]
        if self.scale is not None:
            dim = change.shape[-1]
            direction, centre, gain = self.scale.to(x.device)[:, None].split([dim, dim, 1], -1)
            # In float32, since the component is a small difference between large activations.
            along = ((x.float().unflatten(-1, (-1, dim)) - centre) * direction).sum(-1, keepdim=True)
            change = change + gain * along * direction
        return change.flatten(-2).to(x.dtype)


@dataclass(frozen=True)
class Edits:
    places: dict[Place, Edit]
    first_layer: Ints  # [intervention] the lowest layer whose computation it changes
    every_position: NDArray[np.bool_]  # [intervention]
    edited_by: dict[Place, set[int]]  # the interventions whose rows are not zero
    device: torch.device

    def select(self, interventions: Ints) -> dict[Place, Edit]:
        """For each place that any of these edits, a row for each of them. The rows are gathered on the device."""
        rows, wanted = to_device(interventions, self.device), set(interventions.tolist())
        return {
            place: edit.select(rows) for place, edit in self.places.items() if self.edited_by[place] & wanted
        }

    @classmethod
    def of(cls, interventions: Sequence[Intervention], anatomy: Anatomy) -> "Edits":
        places: dict[Place, Edit] = {}
        edited_by: dict[Place, set[int]] = {}
        first_layer = np.full(len(interventions), len(anatomy.layers))
        for index, intervention in enumerate(interventions):
            for site, values in intervention.vectors.items():
                _check_site(site, anatomy)
                place, head = (site.kind, site.layer), site.head or 0
                sites, dim = anatomy.shape(place)
                edited_by.setdefault(place, set()).add(index)
                if place not in places:
                    places[place] = Edit(torch.zeros(len(interventions), sites, dim))
                edit = places[place]
                if isinstance(values, Scale):
                    if edit.scale is None:
                        edit.scale = torch.zeros(len(interventions), sites, 2 * dim + 1)
                    edit.scale[index, head] = _checked_scale(values, site, dim)
                else:
                    edit.vector[index, head] = _checked_vector(values, f"The vector for {site}", dim)
                # A residual edit is made to its layer's output, so the next layer is the first to change.
                changed = site.layer + 1 if site.head is None else site.layer
                first_layer[index] = min(first_layer[index], changed)
        device = anatomy.device
        on_device = {place: edit.to(device) for place, edit in places.items()}
        every_position = np.array([intervention.every_position for intervention in interventions], dtype=bool)
        return cls(on_device, first_layer, every_position, edited_by, device)


def _check_site(site: Site, anatomy: Anatomy) -> None:
    if not 0 <= site.layer < len(anatomy.layers):
        raise InputError(f"No {site}: the model has layers 0 to {len(anatomy.layers) - 1}.")
    count = anatomy.heads[site.layer].count if site.layer in anatomy.heads else 0
    if site.head is not None and not 0 <= site.head < count:
        raise InputError(f"No {site}: that layer has {count} heads, counted from 0.")


def _checked_scale(scale: Scale, site: Site, dim: int) -> Tensor:
    direction = _checked_vector(scale.direction, f"The direction for {site}", dim)
    if not direction.any():
        raise InputError(f"The direction for {site} is zero, so there is no component to scale.")
    if not isinstance(scale.factor, Real) or not np.isfinite(scale.factor):
        raise InputError(f"The factor for {site} is {scale.factor!r}; it must be a finite number.")
    centre = _checked_vector(scale.centre, f"The centre for {site}", dim)
    return torch.cat([direction / direction.norm(), centre, torch.tensor([float(scale.factor) - 1])])


def _checked_vector(values: ArrayLike, name: str, dim: int) -> Tensor:
    vector = values.detach().cpu() if isinstance(values, Tensor) else np.array(values)
    if vector.shape != (dim,):
        raise InputError(f"{name} has shape {tuple(vector.shape)}; it must be ({dim},).")
    if not torch.as_tensor(vector).float().isfinite().all():
        raise InputError(f"{name} holds NaN or infinity.")
    return torch.as_tensor(vector).double()
