"""Length-sorted, right-padded batches: exact for any causal model, with no sharing between prompts."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.engine.forward import Step
from beliefscope.lm.engine.pooling import Layout
from beliefscope.lm.engine.trie import Ints, Tokens


class PaddedBatch:
    """Has the same steps as a `Pack`, but caches nothing: every step runs the whole prompts."""

    caches_prefixes = False

    def __init__(self, anatomy: Anatomy, rows: Ints, sequences: Sequence[Tokens]) -> None:
        self.rows = rows
        self._device = anatomy.device
        self._sequences = [list(sequences[row]) for row in rows]

    def prefill(self) -> Step:
        return self.branch_last_tokens(np.arange(len(self._sequences)))

    whole = prefill

    def layout(self) -> Layout:
        """Where the `prefill` step has each prompt's tokens."""
        lengths = np.array([len(sequence) for sequence in self._sequences])
        prompt, position = np.divmod(np.arange(len(lengths) * lengths.max()), lengths.max())
        return Layout((prompt == np.arange(len(lengths))[:, None]) & (position < lengths[:, None]), position)

    def branch_last_tokens(self, prompts: Ints) -> Step:
        lengths = torch.tensor([len(self._sequences[prompt]) for prompt in prompts])
        width = int(lengths.max())
        # No real token sees the padding to its right, so any token id will do for it.
        ids = torch.tensor([self._sequences[p] + [0] * (width - len(self._sequences[p])) for p in prompts])
        inputs = {
            "input_ids": ids.to(self._device),
            "attention_mask": (torch.arange(width) < lengths[:, None]).long().to(self._device),
            "use_cache": False,
        }
        return Step(inputs, (torch.arange(len(prompts)) * width + lengths - 1).to(self._device))

    def decode_step(self, tokens: Ints, kept: Ints | None = None) -> Step:
        if kept is not None:
            self._sequences = [self._sequences[prompt] for prompt in kept]
        for sequence, token in zip(self._sequences, tokens, strict=True):
            sequence.append(int(token))
        return self.prefill()


def padded_batches(anatomy: Anatomy, sequences: Sequence[Tokens], size: int) -> Iterator[PaddedBatch]:
    """Batches of at most `size` tokens with their padding, or of one longer sequence."""
    rows: list[int] = []
    for row in sorted(range(len(sequences)), key=lambda row: len(sequences[row])):
        if rows and (len(rows) + 1) * len(sequences[row]) > size:
            yield PaddedBatch(anatomy, np.array(rows), sequences)
            rows = []
        rows.append(row)
    if rows:
        yield PaddedBatch(anatomy, np.array(rows), sequences)
