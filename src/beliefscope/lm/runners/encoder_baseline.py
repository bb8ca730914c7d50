"""BERT's sentence embeddings, the baseline of paper 2 that needs no language model."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from beliefscope.errors import InputError
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.loading.devices import find_device
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.sources import explained, source
from beliefscope.lm.runners.jobs import Rows, neighbours
from beliefscope.progress import Counter

BERT = "bert-base-uncased"


def embed(identity: Identity, name: str, device: str) -> Callable[[Sequence[Tokens]], Iterator[Rows]]:
    """A function that streams each sequence's final hidden state at [CLS], in an array called `name`."""

    def compute(sequences: Sequence[Tokens]) -> Iterator[Rows]:
        with explained(identity, "weights"):
            model: Any = AutoModel.from_pretrained(**source(identity), dtype=torch.float32)
        model = model.to(find_device(device)).eval()
        if (longest := max(map(len, sequences))) > model.config.max_position_embeddings:
            raise InputError(
                f"A statement has {longest} tokens, more than {BERT} takes. Drop the bert baseline."
            )
        batches = list(neighbours(sequences, 32))
        for rows, chunk in Counter(batches, label="bert", total=len(batches), unit="batch"):
            tensors = [torch.tensor(sequence) for sequence in chunk]
            padded = pad_sequence(tensors, batch_first=True, padding_value=-1).to(model.device)
            with torch.inference_mode():
                hidden = model(
                    input_ids=padded.clamp_min(0), attention_mask=(padded >= 0).long()
                ).last_hidden_state
            yield rows, {name: hidden[:, 0].cpu().numpy()}

    return compute
