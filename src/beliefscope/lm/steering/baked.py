"""Write a checkpoint that holds an edit, and check it against the edit itself."""

import gc
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.engine.drift import sample_prompts
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.loading import weights
from beliefscope.lm.loading.identity import Identity, pin
from beliefscope.lm.loading.tokenizer import load_tokenizer
from beliefscope.lm.steering.folding import fold, refusal
from beliefscope.lm.steering.intervene import intervene
from beliefscope.sites import Intervention

TOLERANCE = 1e-4  # of the largest logit. Float32's own rounding stays well within it
ROUNDING = 0.05  # of the edit's own effect, which a 16-bit checkpoint may lose in rounding its biases
CHECKED_PROMPTS = 4


@dataclass(frozen=True)
class Baked:
    biases: list[str]  # the names of those that hold the edit
    settings: list[str]  # of the configuration, which were switched on to make room for them
    error: float  # the largest difference in a logit, between the checkpoint and the edit
    effect: float  # and between the edit and the unedited model


def write_checkpoint(source: Identity, intervention: Intervention, folder: Path) -> Baked:
    """In the source's dtype. The check runs on the CPU in float32, with one model in memory at a time."""
    if getattr(weights.load_config(source), "quantization_config", None):
        raise InputError(
            f"{source.model} is quantised, so an edit cannot be folded into it. Use a .gguf file."
        )
    tokenizer = load_tokenizer(source)
    tokenizer.save_pretrained(folder)
    biases, settings = _write_weights(source, intervention, folder)
    prompts = sample_prompts(Encoder(tokenizer))[:CHECKED_PROMPTS]

    gc.collect()
    model = weights.load_weights(source, "cpu").float()
    unedited = _logits(model, prompts)
    with intervene(model, intervention):
        edited = _logits(model, prompts)
    del model
    gc.collect()
    model = weights.load_weights(replace(pin(str(folder)), dtype="float32"), "cpu")
    error, effect = (float((own - edited).abs().max()) for own in (_logits(model, prompts), unedited))

    allowed = TOLERANCE * float(edited.abs().max()) + ROUNDING * effect * (source.dtype != "float32")
    if not error <= allowed:
        cause = (
            f"with the edit in its biases, a logit is {error:.2g} from what the edit gives. That happens where a norm "
            "or a scale follows the bias, and where 16 bits are too few for it"
        )
        raise refusal(Anatomy.of(model), next(iter(intervention.vectors)), cause)
    return Baked(biases, settings, error, effect)


def _write_weights(source: Identity, intervention: Intervention, folder: Path) -> tuple[list[str], list[str]]:
    model = weights.load_weights(source, "cpu")
    anatomy = Anatomy.of(model.merge_and_unload() if source.base else model)
    before = anatomy.config.to_dict()
    biases = fold(anatomy, intervention)
    settings = [key for key, value in anatomy.config.to_dict().items() if value != before.get(key)]
    anatomy.model.save_pretrained(folder)
    return biases, settings


@torch.inference_mode()
def _logits(model: Any, prompts: list[list[int]] | list[Tokens]) -> Tensor:
    """[position, vocabulary] at every position of every prompt."""
    return torch.cat([model(input_ids=torch.tensor([prompt])).logits[0] for prompt in prompts])
