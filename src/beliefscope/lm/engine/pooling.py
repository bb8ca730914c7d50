"""Read the mean over a span of a prompt's tokens, in place of its last token."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.device_copies import take, to_device
from beliefscope.lm.engine.trie import Branch, Ints, Tokens

Span = tuple[int, int]  # from the first, up to but not including the second
Read = Callable[[Place, Tensor], Tensor]  # from the activations of a whole pass to [prompt, width]


class Spanned(list[int]):
    """The tokens of a prompt, with the span of them that is to be read."""

    def __init__(self, tokens: Tokens, span: Span) -> None:
        super().__init__(tokens)
        self.span = span


def with_span(tokens: Tokens, span: Span, pool: str) -> list[int]:
    """`pool` is "last" or "mean". To read the prompt's last token needs no span, and such a prompt gets none."""
    start, end = span
    start = end - 1 if pool == "last" else start
    return list(tokens) if start == len(tokens) - 1 else Spanned(tokens, (start, end))


def span_of(tokens: Tokens) -> Span | None:
    return tokens.span if isinstance(tokens, Spanned | Branch) else None


@dataclass(frozen=True)
class Layout:
    """Where a batch has its prompts' tokens. The first `cached` of them were computed by the batch before."""

    belongs: NDArray[np.bool_]  # [prompt, token]
    positions: Ints  # [token] within its prompts
    cached: int = 0


class Pooler:
    """Serves the batches of one capture, in their order.

    A span may begin in an earlier pack. What a pack takes over is always an opening of the last prompt of the pack
    before, so that prompt's activations are kept.
    """

    def __init__(self, sequences: Sequence[Tokens]) -> None:
        self._spans = np.array([span_of(tokens) or (len(tokens) - 1, len(tokens)) for tokens in sequences])
        self._last_prompt: dict[Place, Tensor] = {}  # [position, width]

    def reader(self, rows: Ints, layout: Layout) -> Read:
        start, end = self._spans[rows].T[:, :, None]
        inside = layout.belongs & (start <= layout.positions) & (layout.positions < end)
        weights = (inside / (end - start)).astype(np.float32)  # [prompt, token]
        on_device: dict[torch.device, Tensor] = {}

        def read(place: Place, x: Tensor) -> Tensor:
            x = x.reshape(-1, x.shape[-1]).float()
            if layout.cached:
                x = torch.cat([self._last_prompt[place][: layout.cached], x])
            self._last_prompt[place] = take(x, np.flatnonzero(layout.belongs[-1]))
            if x.device not in on_device:
                on_device[x.device] = to_device(weights, x.device)
            return on_device[x.device] @ x

        return read
