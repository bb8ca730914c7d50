"""Write a checkpoint that holds an edit, and check it against the edit itself."""

import gc
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from torch import Tensor

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.engine.drift import sample_prompts
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.loading import weights
from beliefscope.lm.loading.identity import CONFIG, Identity, pin
from beliefscope.lm.loading.tokenizer import load_tokenizer
from beliefscope.lm.steering.folding import fold, refusal
from beliefscope.lm.steering.intervene import intervene
from beliefscope.sites import Intervention

TOLERANCE = 1e-4  # of the largest logit. Float32's own rounding stays well within it
ROUNDING = 0.05  # of the edit's own effect, which a 16-bit checkpoint may lose in rounding its biases
CHECKED_PROMPTS = 4
COMPANIONS = [
    "LICEN[CS]E*",
    "NOTICE*",
    "USE_POLICY*",
    "*processor_config.json",
]  # files that go with the weights


@dataclass(frozen=True)
class Baked:
    biases: list[str]  # the names of those that hold the edit
    settings: list[str]  # of the configuration, which were switched on to make room for them
    error: float  # the largest difference in a logit, between the checkpoint and the edit
    effect: float  # and between the edit and the unedited model


def write_checkpoint(
    source: Identity, intervention: Intervention, template: bool | str, folder: Path
) -> Baked:
    """In the source's dtype, and with `template` as its chat template if that is text.

    The checks run on the CPU in float32, with one model in memory at a time.
    """
    if getattr(weights.load_config(source), "quantization_config", None):
        raise InputError(
            f"{source.model} is quantised, so an edit cannot be folded into it. Use a .gguf file."
        )
    tokenizer = load_tokenizer(source)
    prompts = sample_prompts(Encoder(tokenizer))[:CHECKED_PROMPTS]
    edited, effect = _reference(source, intervention, prompts)

    gc.collect()
    biases, settings = _write_weights(source, intervention, folder)
    tokenizer.chat_template = template if isinstance(template, str) else tokenizer.chat_template
    tokenizer.save_pretrained(folder)
    _copy_companions(source.parts[-1], folder)

    gc.collect()
    baked = weights.load_weights(replace(pin(str(folder)), dtype="float32"), "cpu")
    error = _distance(_logits(baked, prompts), edited)
    if not error <= _allowed(edited) + ROUNDING * effect * (source.dtype != "float32"):
        cause = f"once it is saved in {source.dtype} and loaded again, a logit is {error:.2g} from what the edit gives"
        raise refusal(Anatomy.of(baked), next(iter(intervention.vectors)), cause)
    return Baked(biases, settings, error, effect)


def _reference(
    source: Identity, intervention: Intervention, prompts: list[list[int]]
) -> tuple[Tensor, float]:
    """The logits under the edit, and its effect. Refuses a model whose biases do not give them, even unrounded."""
    model = weights.load_weights(source, "cpu").float()
    unedited = _logits(model, prompts)
    with intervene(model, intervention):
        edited = _logits(model, prompts)
    anatomy = Anatomy.of(model.merge_and_unload() if source.base else model)
    fold(anatomy, intervention)
    if not (error := _distance(_logits(anatomy.model, prompts), edited)) <= _allowed(edited):
        cause = (
            f"a norm or a scale follows the bias, so a logit would be {error:.2g} from what the edit gives"
        )
        raise refusal(anatomy, next(iter(intervention.vectors)), cause)
    return edited, _distance(unedited, edited)


def _write_weights(source: Identity, intervention: Intervention, folder: Path) -> tuple[list[str], list[str]]:
    model = weights.load_weights(source, "cpu")
    anatomy = Anatomy.of(model.merge_and_unload() if source.base else model)
    before = anatomy.config.to_dict()
    biases = fold(anatomy, intervention)
    settings = [key for key, value in anatomy.config.to_dict().items() if value != before.get(key)]
    anatomy.model.save_pretrained(folder)
    for file in folder.glob("*.safetensors"):  # which are written so that only their owner can read them
        shutil.copymode(folder / CONFIG, file)
    return biases, settings


def _copy_companions(source: Identity, folder: Path) -> None:
    origin = source.model
    if not source.is_folder:
        origin = snapshot_download(source.model, revision=source.revision, allow_patterns=COMPANIONS)
    for file in (file for pattern in COMPANIONS for file in Path(origin).glob(pattern) if file.is_file()):
        shutil.copyfile(file, folder / file.name)


def _allowed(logits: Tensor) -> float:
    return TOLERANCE * float(logits.abs().max())


def _distance(first: Tensor, second: Tensor) -> float:
    return float((first - second).abs().max())


@torch.inference_mode()
def _logits(model: Any, prompts: list[list[int]]) -> Tensor:
    """[position, vocabulary] at every position of every prompt."""
    return torch.cat([model(input_ids=torch.tensor([prompt])).logits[0] for prompt in prompts])
