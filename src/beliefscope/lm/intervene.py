"""Steer the user's own transformers model."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from beliefscope.lm.anatomy import Anatomy
from beliefscope.lm.edits import Edit, Edits
from beliefscope.sites import Intervention


@contextmanager
def intervene(model: Any, intervention: Intervention) -> Iterator[None]:
    """Within the context, every forward pass has the edits made at each sequence's last real token.

    During `generate` that is the prompt's last token, and then each new one.
    """
    anatomy = Anatomy.of(model)
    edits = Edits.of([intervention], anatomy)
    mask: Any = None  # the attention mask of the current forward pass

    def note_mask(_module: Any, args: Any, kwargs: dict[str, Any]) -> None:
        nonlocal mask
        mask = kwargs.get("attention_mask")

    def steer(edit: Edit, x: Tensor) -> Tensor:
        if intervention.every_position:
            return x + edit.change(x)
        order = torch.arange(1, x.shape[1] + 1, device=x.device).expand(x.shape[:2])
        if isinstance(mask, Tensor) and mask.ndim == 2:  # padding may be on the right
            order = order * mask[:, -x.shape[1] :].to(order)
        is_last = order == order.amax(1, keepdim=True)
        return torch.where(is_last[..., None], x + edit.change(x), x)

    with ExitStack() as stack:
        stack.enter_context(model.base_model.register_forward_pre_hook(note_mask, with_kwargs=True))
        for place, edit in edits.places.items():
            stack.enter_context(anatomy.tap(place, partial(steer, edit)))
        yield
