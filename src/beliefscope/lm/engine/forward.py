"""One forward pass that reads, and may edit, the last tokens of the prompts in it."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor

from beliefscope.lm.engine.anatomy import Anatomy, Place
from beliefscope.lm.engine.hooks import CheckedHooks
from beliefscope.lm.engine.patches import on_input, on_output, replaced_method
from beliefscope.lm.engine.pooling import Read
from beliefscope.lm.engine.precision import float32_head
from beliefscope.lm.engine.tiles import tiled_attention
from beliefscope.lm.steering.edits import Edit


@dataclass(frozen=True)
class Step:
    """The input of one forward pass."""

    inputs: dict[str, Any]  # keyword arguments for the model
    last: Tensor  # [prompt] the index of its last token, once the batch and sequence axes are flattened
    last_tokens_only: bool = False  # whether the final layer's MLP may skip all other tokens


@dataclass
class Reading:
    activations: dict[Place, Tensor] = field(default_factory=dict)  # [prompt, width], on the device
    log_probs: Tensor = field(default_factory=torch.Tensor)  # [prompt, vocabulary], float32
    returns_tuple: bool = False  # whether the layers return tuples; a skipped layer must do the same


@dataclass(frozen=True)
class Resume:
    """Start the pass at `layer`, whose input `hidden` is already known, and skip the layers below it."""

    layer: int
    hidden: Tensor  # [1, token, d_model]
    returns_tuple: bool


class _Finished(Exception):
    """Raised from a hook to leave the model once the deepest wanted layer is read."""


def run(
    anatomy: Anatomy,
    step: Step,
    *,
    read: Collection[Place] = (),
    pool: Read | None = None,
    predict: bool = False,
    edits: Mapping[Place, Edit] | None = None,
    everywhere: bool = False,
    resume: Resume | None = None,
) -> Reading:
    """Read the last tokens' activations at the places in `read` and, with `predict`, the next-token log-probabilities.

    `pool` reads other tokens in place of the last.
    `edits` holds a row per prompt for each place to steer. The edit is made at the prompt's last token or,
    with `everywhere`, at all its tokens. In a pack, that takes a single row for all prompts.
    """
    reading = Reading()
    final = len(anatomy.layers) - 1 if predict else max(layer for _, layer in read)

    def last_tokens(x: Tensor) -> Tensor:
        return x.reshape(-1, x.shape[-1]).index_select(0, step.last.to(x.device))

    def record(place: Place, x: Tensor) -> Tensor:
        reading.activations[place] = pool(place, x) if pool else last_tokens(x)
        return x

    def steer(edit: Edit, x: Tensor) -> Tensor:
        if everywhere:
            return x + edit.change(x)
        change = edit.change(last_tokens(x)[:, None])[:, 0]
        return x.reshape(-1, x.shape[-1]).index_add(0, step.last.to(x.device), change).view_as(x)

    def finish(_module: Any, _args: Any, output: Any) -> None:
        reading.returns_tuple = not isinstance(output, Tensor)
        if not predict:
            raise _Finished

    changes = [(place, partial(steer, edit)) for place, edit in (edits or {}).items()]
    hooks = CheckedHooks(anatomy, changes + [(place, partial(record, place)) for place in read])
    hooks.start(step.inputs["input_ids"].shape)
    with (
        hooks.attached(),
        ExitStack() as stack,
        torch.inference_mode(),
        tiled_attention(),
        suppress(_Finished),
    ):
        stack.enter_context(anatomy.layers[final].register_forward_hook(finish))
        if resume is not None:
            known = (resume.hidden, None) if resume.returns_tuple else resume.hidden
            for layer in anatomy.layers[: resume.layer]:
                stack.enter_context(replaced_method(layer, "forward", lambda *_, **__: known))
        mlp = getattr(anatomy.layers[final], "mlp", None)
        if step.last_tokens_only and mlp is not None and pool is None:
            stack.enter_context(on_input(mlp, lambda x: last_tokens(x)[None]))
            stack.enter_context(on_output(mlp, partial(_scatter, step)))
        # Going through the model's own forward keeps what follows the head, such as Gemma 2's soft cap.
        stack.enter_context(on_input(anatomy.model.get_output_embeddings(), lambda x: last_tokens(x)[None]))
        stack.enter_context(float32_head(anatomy.model))
        logits = anatomy.model(**step.inputs).logits[0].float()
        # On a CPU, a new array of this size costs as much as the softmax itself.
        reading.log_probs = torch.log_softmax(logits, -1, out=logits if logits.is_cpu else None)
    hooks.verify()
    return reading


def _scatter(step: Step, rows: Tensor) -> Tensor:
    """Put the last tokens' rows back at their positions, with zeros for all other tokens."""
    full = rows.new_zeros(step.inputs["input_ids"].numel(), rows.shape[-1])
    full[step.last.to(rows.device)] = rows.reshape(len(step.last), -1)
    return full.view(*step.inputs["input_ids"].shape, -1)
