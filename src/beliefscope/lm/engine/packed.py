"""Run a trie through the model a pack of nodes at a time, each node attending to its ancestors only.

The keys and values of the path that leads into the next pack are kept, so no node is computed twice.
"""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import DynamicCache

from beliefscope.lm.engine.anatomy import Anatomy, adapter_configs, unwrapped
from beliefscope.lm.engine.device_copies import take, to_device
from beliefscope.lm.engine.forward import Step
from beliefscope.lm.engine.pooling import Layout
from beliefscope.lm.engine.tiles import attention_mask
from beliefscope.lm.engine.trie import Ints, Tokens, Trie

Past = dict[int, tuple[Tensor, Tensor]]  # layer -> keys and values, each [1, head, node, d_head]


def may_pack(anatomy: Anatomy) -> bool:
    """Whether the model takes token order from position ids alone, not from sequence indices or a recurrence."""
    config = anatomy.config
    return (
        {"position_ids", "cache"} <= set(inspect.signature(unwrapped(anatomy.model).forward).parameters)
        and len(anatomy.heads) == len(anatomy.layers)
        # An activated LoRA looks for its trigger by sequence index.
        and not any(getattr(a, "alora_invocation_tokens", None) for a in adapter_configs(anatomy.model))
        and set(getattr(config, "layer_types", None) or ()) <= {"full_attention", "sliding_attention"}
        and not getattr(config, "alibi", False)
        and "local" not in getattr(config, "attention_layers", ())
    )


class _Cache(DynamicCache):
    """A key-value cache that puts `past` before the new entries. With `remember`, it adds them to `past`."""

    def __init__(self, past: Past, *, remember: bool) -> None:
        super().__init__()
        self._past, self._remember = past, remember

    def update(self, keys: Tensor, values: Tensor, layer_idx: int, *_: Any, **__: Any) -> Any:
        if layer_idx in self._past:
            past_keys, past_values = self._past[layer_idx]
            keys, values = torch.cat([past_keys, keys], -2), torch.cat([past_values, values], -2)
        if self._remember:
            self._past[layer_idx] = keys, values
        return keys, values


class Pack:
    """Consecutive nodes of a trie that go through the model in one forward pass.

    `nodes` are computed in this pass. `keys` are the nodes that they may attend to: their cached ancestors,
    followed by `nodes`. `ends` is the slice of `trie.order` for the prompts that end in this pack.
    """

    caches_prefixes = True

    def __init__(
        self, anatomy: Anatomy, trie: Trie, past: Past, keys: Ints, nodes: Ints, ends: slice
    ) -> None:
        self.rows = trie.order[ends]
        self._anatomy, self._past = anatomy, past
        self._tokens, self._positions = trie.token[nodes], trie.position[nodes]
        self._key_positions = trie.position[keys]
        self._visible = trie.sees(nodes, keys)  # [query, key]; the last keys are the queries themselves
        self._last = np.searchsorted(nodes, trie.last[ends])

    def prefill(self) -> Step:
        """The pass that computes every node of the pack, and caches their keys and values."""
        inputs = self._inputs(
            self._tokens, self._positions, self._visible, self._key_positions, remember=True
        )
        return Step(inputs, self._on_device(self._last), last_tokens_only=True)

    def whole(self) -> Step:
        """The same pass for a pack from `closed_packs`. It caches nothing, and so can be run again."""
        inputs = self._inputs(
            self._tokens, self._positions, self._visible, self._key_positions, remember=False
        )
        return Step(inputs, self._on_device(self._last))

    def layout(self) -> Layout:
        """Where the `prefill` step has each prompt's tokens."""
        cached = len(self._key_positions) - len(self._tokens)
        return Layout(self._visible[self._last], self._key_positions, cached)

    def branch_last_tokens(self, prompts: Ints) -> Step:
        """A pass that recomputes only the last token of each of `prompts`, against the cached prefixes.

        Each copy is a new leaf of the trie that no other token attends to, so it can be steered by itself.
        """
        last = self._last[prompts]
        visible = self._visible[last]
        # A copy attends to itself in place of the cached token that it repeats.
        visible[np.arange(len(last)), len(self._key_positions) - len(self._tokens) + last] = False
        visible = np.hstack([visible, np.eye(len(last), dtype=bool)])
        key_positions = np.concatenate([self._key_positions, self._positions[last]])
        inputs = self._inputs(
            self._tokens[last], self._positions[last], visible, key_positions, remember=False
        )
        return Step(inputs, self._on_device(np.arange(len(last))))

    def decode_step(self, tokens: Ints, kept: Ints | None = None) -> Step:
        """A pass that appends one of `tokens` to each prompt, and computes only the new tokens.

        With `kept`, only those of the last step's prompts go on.
        """
        last = self._last if kept is None else self._last[kept]
        self._tokens, self._positions = tokens, self._positions[last] + 1
        self._visible = np.hstack([self._visible[last], np.eye(len(tokens), dtype=bool)])
        self._key_positions = np.concatenate([self._key_positions, self._positions])
        self._last = np.arange(len(tokens))
        return self.prefill()

    def _inputs(
        self,
        tokens: Ints,
        positions: Ints,
        visible: NDArray[np.bool_],
        key_positions: Ints,
        *,
        remember: bool,
    ) -> dict[str, Any]:
        config = self._anatomy.config
        window = getattr(config, "sliding_window", None) or 0
        types = getattr(config, "layer_types", None) or ["sliding_attention" if window else "full_attention"]
        # A 4D mask bypasses the model's own sliding window, so the window has to be in the mask.
        masks = {}
        for kind in set(types):
            sees = visible
            if kind != "full_attention":
                sees = visible & (key_positions > positions[:, None] - window)
            masks[kind] = attention_mask(sees, self._anatomy.model.dtype, self._anatomy.device)
        return {
            "input_ids": self._on_device(tokens)[None],
            "position_ids": self._on_device(positions)[None],
            "attention_mask": masks if len(masks) > 1 else masks[types[0]],
            "cache": _Cache(self._past, remember=remember),
            "use_cache": True,
        }

    def _on_device(self, array: NDArray[Any]) -> Tensor:
        return to_device(array, self._anatomy.device)


def packs(anatomy: Anatomy, sequences: Sequence[Tokens], size: int) -> Iterator[Pack]:
    """The caller must run each pack's `prefill` step before it asks for the next pack."""
    trie = Trie.of(sequences)
    past: Past = {}
    keys = np.zeros(0, dtype=np.int64)
    for nodes, ends in trie.packs(size):
        # In depth-first order, every earlier node that this pack needs is an ancestor of its first node.
        path = np.flatnonzero(trie.sees(nodes[:1], keys)[0])
        past = {layer: (take(k, path, 2), take(v, path, 2)) for layer, (k, v) in past.items()}
        keys = np.concatenate([keys[path], nodes])
        yield Pack(anatomy, trie, past, keys, nodes, ends)


def closed_packs(anatomy: Anatomy, sequences: Sequence[Tokens], size: int) -> Iterator[Pack]:
    """Packs that need no earlier one, since each computes the path that leads into it again."""
    trie, keys = Trie.of(sequences), np.zeros(0, dtype=np.int64)
    for nodes, ends in trie.packs(size):
        keys = np.concatenate([keys[trie.sees(nodes[:1], keys)[0]], nodes])
        yield Pack(anatomy, trie, {}, keys, keys, ends)
