"""One batch of prompts under many interventions.

In a pack, an intervention recomputes only each prompt's last token, from the first layer that it changes.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy, Place
from beliefscope.lm.engine.device_copies import take
from beliefscope.lm.engine.forward import Resume, run
from beliefscope.lm.engine.packed import Pack
from beliefscope.lm.engine.padded import PaddedBatch
from beliefscope.lm.engine.trie import Ints, Tokens
from beliefscope.lm.steering.edits import Edits


@dataclass(frozen=True)
class Steered:
    before: NDArray[np.float32]  # [prompt, token]
    after: NDArray[np.float32]  # [intervention, prompt, token]
    kl: NDArray[np.float32]  # [intervention, prompt] KL(unsteered ‖ steered) over the whole vocabulary
    favourite: Ints  # [prompt] the likeliest token, unsteered


@torch.inference_mode()
def steer_batch(
    anatomy: Anatomy, batch: Pack | PaddedBatch, edits: Edits, token_ids: Tokens, most_rows: int
) -> Steered:
    """A steered pass over a pack takes as many interventions as fit in `most_rows` last tokens, and at least one."""
    ids, count = list(token_ids), len(batch.rows)
    # The unsteered pass records the input of each layer at which a steered pass can resume.
    resume_places: list[Place] = [
        ("residual", int(layer) - 1) for layer in np.unique(edits.first_layer) if layer > 0
    ]
    base = run(anatomy, batch.prefill(), read=resume_places, predict=True)
    unsteered = base.log_probs.exp()
    # A pass runs from the lowest layer that it steers, so interventions that start together are kept together.
    order = np.argsort(edits.first_layer, kind="stable")
    together = max(1, most_rows // count) if batch.caches_prefixes else 1
    found = [unsteered.new_zeros(0, count, len(ids) + 1)]  # on the device, so that the host need not wait
    for start in range(0, len(order), together):
        settings = order[start : start + together]
        prompts = np.tile(np.arange(count), len(settings))
        resume, layer = None, int(edits.first_layer[settings[0]])
        if batch.caches_prefixes and layer > 0:
            hidden = take(base.activations["residual", layer - 1], prompts)
            resume = Resume(layer, hidden[None], base.returns_tuple)
        after = run(
            anatomy,
            batch.branch_last_tokens(prompts),
            predict=True,
            edits=edits.select(np.repeat(settings, count)),
            everywhere=bool(edits.every_position[settings[0]]),
            resume=resume,
        ).log_probs.unflatten(0, (len(settings), count))
        answers = take(after, ids, 2).exp()
        # In place, since a copy of this array is as wide as the vocabulary.
        kl = torch.sub(base.log_probs, after, out=after).mul_(unsteered).sum(-1, keepdim=True)
        found.append(torch.cat([answers, kl], -1))
    before, values = take(unsteered, ids, 1).cpu().numpy(), torch.cat(found).cpu().numpy()[np.argsort(order)]
    if not (np.isfinite(before).all() and np.isfinite(values[..., :-1]).all()):
        raise InputError("The model's predictions are not finite. Use a wider dtype or a smaller edit.")
    return Steered(before, values[..., :-1], values[..., -1], base.log_probs.argmax(-1).cpu().numpy())
