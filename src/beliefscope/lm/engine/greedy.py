"""Greedy decoding through transformers' own `generate`, inside which `intervene` can steer."""

from typing import Any
from unittest import mock

import torch
from transformers import GenerationConfig

from beliefscope.lm.engine.anatomy import unwrapped
from beliefscope.lm.engine.trie import Tokens


def end_tokens(generation_config: Any) -> tuple[int, ...]:
    """The tokens at which `generate` stops. They need not be special to the tokenizer."""
    given = getattr(generation_config, "eos_token_id", None)
    return () if given is None else (given,) if isinstance(given, int) else tuple(given)


def greedy_tokens(model: Any, prompt: Tokens, length: int) -> list[int]:
    """The likeliest token at each step. Of the checkpoint's settings for generation, only its end tokens apply."""
    ends = list(end_tokens(model.generation_config)) or None
    plain = GenerationConfig(max_new_tokens=length, do_sample=False, eos_token_id=ends, pad_token_id=0)
    ids = torch.tensor([prompt], device=model.device)
    # A configuration that is passed to `generate` would have its gaps filled from the checkpoint's.
    with mock.patch.object(unwrapped(model), "generation_config", plain):
        return model.generate(ids, attention_mask=torch.ones_like(ids))[0, len(prompt) :].tolist()
