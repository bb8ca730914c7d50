"""The likelihood of given text under edits at every position, and how far they move the model's predictions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy, Place
from beliefscope.lm.engine.device_copies import to_device
from beliefscope.lm.engine.forward import Resume, Step, run
from beliefscope.lm.engine.packed import Pack
from beliefscope.lm.engine.padded import PaddedBatch
from beliefscope.lm.engine.pooling import Layout, Spanned
from beliefscope.lm.engine.trie import Ints
from beliefscope.lm.steering.edits import Edits

Sums = NDArray[np.float64]  # [sequence, 1 + intervention] over a span's tokens. The first column is unedited


@torch.inference_mode()
def score_batch(
    anatomy: Anatomy, batch: Pack | PaddedBatch, sequences: Sequence[Spanned], edits: Edits
) -> tuple[Sums, Sums]:
    """The log-probability of each sequence's span, and KL(unedited ‖ edited) of the predictions of its tokens.

    `batch` holds the sequences without their last tokens, and needs no earlier batch.
    """
    owners, predictors, tokens = _predictions(sequences, batch.layout())
    distinct, rows = np.unique(predictors, return_inverse=True)
    last, chosen = to_device(distinct, anatomy.device), to_device(np.stack([rows, tokens]), anatomy.device)

    def step() -> Step:
        return replace(batch.whole(), last=last, last_tokens_only=False)

    # The layers below an edit are skipped, unless a later layer would miss their keys and values.
    may_skip = batch.caches_prefixes and not getattr(anatomy.config, "num_kv_shared_layers", 0)
    starts = [int(layer) * may_skip for layer in edits.first_layer]
    inputs: set[Place] = {("residual", layer - 1) for layer in starts if layer}
    base = run(anatomy, step(), read=inputs, pool=lambda _, x: x, predict=True)
    chosen, unedited = chosen.to(base.log_probs.device), base.log_probs.exp()
    likelihoods = [base.log_probs[*chosen]]
    divergences = [torch.zeros_like(likelihoods[0])]
    for index, layer in enumerate(starts):
        resume = Resume(layer, base.activations["residual", layer - 1], base.returns_tuple) if layer else None
        edit = edits.select(np.array([index]))
        after = run(anatomy, step(), predict=True, edits=edit, everywhere=True, resume=resume).log_probs
        likelihoods.append(after[*chosen])
        # In place, since a copy of this array is as wide as the vocabulary.
        divergences.append(torch.sub(base.log_probs, after, out=after).mul_(unedited).nansum(-1)[chosen[0]])

    sums = np.zeros((len(sequences), 2, len(likelihoods)))
    values = torch.stack([torch.stack(likelihoods), torch.stack(divergences)]).permute(2, 0, 1)
    np.add.at(sums, owners, values.cpu().numpy())
    if not np.isfinite(sums).all():
        raise InputError("The model's predictions are not finite. Use a wider dtype or a smaller edit.")
    return sums[:, 0], sums[:, 1]


def _predictions(sequences: Sequence[Spanned], layout: Layout) -> tuple[Ints, Ints, Ints]:
    """For each token of a span: its sequence, where the batch has the token before it, and its id."""
    found = [
        (index, places[position - 1], sequence[position])
        for index, (sequence, places) in enumerate(
            zip(sequences, map(np.flatnonzero, layout.belongs), strict=True)
        )
        for position in range(*sequence.span)
    ]
    owners, predictors, tokens = np.array(found, dtype=np.int64).T
    return owners, predictors, tokens
