"""Find a model's layers and heads by structure, so that a new Llama-like family needs no code."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from beliefscope.errors import InputError
from beliefscope.lm.engine.patches import Change, on_input, on_output
from beliefscope.sites import KINDS, Kind

Place = tuple[Kind, int]  # all the sites of one kind in one layer

# Where a layer keeps the projection that mixes its heads.
OUTPUT_PROJECTIONS = (
    "self_attn.o_proj",  # llama, mistral, qwen, phi3, olmo2, gemma
    "self_attn.out_proj",  # opt, lfm2
    "self_attn.dense",  # phi
    "attn.c_proj",  # gpt2
    "attn.out_proj",  # gptj, mpt
    "attn.attention.out_proj",  # gpt_neo
    "attention.dense",  # gpt_neox
    "self_attention.dense",  # bloom, falcon
    "mixer.o_proj",  # nemotron_h
)


@dataclass(frozen=True)
class Heads:
    """The attention heads of one layer."""

    projection: nn.Module  # whose input is the heads, side by side
    count: int
    size: int


@dataclass(frozen=True)
class Anatomy:
    """The modules and sizes of a model that reading and steering need."""

    model: Any  # a transformers causal language model, which PEFT or torch.compile may have wrapped
    config: Any  # the configuration of its text decoder
    layers: tuple[nn.Module, ...]
    heads: dict[int, Heads]  # by layer. A hybrid model has them only in some layers
    d_model: int

    @classmethod
    def of(cls, model: Any) -> "Anatomy":
        if any(adapter.is_prompt_learning for adapter in adapter_configs(model)):
            raise InputError(
                "This model has a PEFT adapter that puts learned tokens before each prompt, so its activations cannot "
                "be matched to the prompt's own tokens. Adapters that change weights, such as LoRA, can be used."
            )
        config = model.config.get_text_config(decoder=True)
        layers = _find_layers(model, config)
        heads = {index: found for index, layer in enumerate(layers) if (found := _find_heads(layer, config))}
        return cls(model, config, layers, heads, config.hidden_size)

    def tap(self, place: Place, change: Change) -> Any:
        """A context in which the activations at `place` pass through `change`."""
        kind, layer = place
        if kind == "residual":
            return on_output(self.layers[layer], change)
        return on_input(self.heads[layer].projection, change)

    def shape(self, place: Place) -> tuple[int, int]:
        """The number of sites at a place, and the size of each."""
        kind, layer = place
        return (1, self.d_model) if kind == "residual" else (self.heads[layer].count, self.heads[layer].size)

    def split_heads(self, place: Place, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """[prompt, width] → [prompt, head, d_head]. Residuals stay as they are."""
        return values.reshape(len(values), *self.shape(place)) if place[0] == "heads" else values

    def places(self, layers: Iterable[int] | None = None) -> list[Place]:
        """All that these layers have; by default, all that the model has."""
        chosen = list(range(len(self.layers)) if layers is None else layers)
        return [(kind, n) for kind in KINDS for n in chosen if kind == "residual" or n in self.heads]

    def require_ready(self) -> None:
        """The user holds the model too, and may have changed it since it was examined."""
        require_evaluation_mode(self.model)
        if Anatomy.of(self.model) != self:
            raise InputError(
                "The model's modules were replaced after it was loaded, as when an adapter is added. "
                "Wrap it again: beliefscope.LanguageModel(model, tokenizer)."
            )

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return KINDS if self.heads else ("residual",)

    @property
    def device(self) -> torch.device:
        """The device for inputs: that of the first weight that is not offloaded."""
        return next((p.device for p in self.model.parameters() if not p.is_meta), torch.device("cpu"))

    @property
    def max_tokens(self) -> int | None:
        limit = getattr(self.config, "max_position_embeddings", None)
        return limit or getattr(self.config, "max_seq_len", None)

    @property
    def vocabulary(self) -> int:
        """The number of token ids that the model can read."""
        return self.model.get_input_embeddings().weight.shape[0]


def adapter_configs(model: Any) -> list[Any]:
    return list(getattr(model, "peft_config", {}).values())


def unwrapped(model: Any) -> Any:
    """The transformers model inside the wrappers of PEFT and torch.compile."""
    return next((module for module in model.modules() if hasattr(type(module), "config_class")), model)


def require_evaluation_mode(model: nn.Module) -> None:
    # torch.compile's wrapper and PEFT's containers hold no dropout, and may keep a mode of their own.
    if unwrapped(model).training or any(isinstance(m, nn.Dropout) and m.training for m in model.modules()):
        raise InputError("The model is in training mode, where dropout is random. Call model.eval() first.")


def _find_layers(model: Any, config: Any) -> tuple[nn.Module, ...]:
    """The text decoder is searched first, since a vision tower may have as many layers."""
    for module in (*model.get_decoder().modules(), *model.modules()):
        if isinstance(module, nn.ModuleList) and len(module) == config.num_hidden_layers:
            return tuple(module)
    raise InputError(
        f"Cannot find the {config.num_hidden_layers} decoder layers of this {config.model_type} model. "
        "Use a decoder-only model whose layers form one list."
    )


def _find_heads(layer: nn.Module, config: Any) -> Heads | None:
    """None if the layer has no attention, or if its heads cannot be told apart."""
    modules = dict(layer.named_modules())
    path = next((path for path in OUTPUT_PROJECTIONS if path in modules), None)
    if path is None:
        return None
    projection, attention = modules[path], modules[path.rpartition(".")[0]]
    # Adapters and quantised layers give their width by name, and not by the shape of a weight. `nx` is GPT-2's.
    width = _first_number(projection, "in_features", "infeatures", "nx")
    # The size is not always hidden_size / num_attention_heads, and Gemma 4's differs between layers.
    size = _first_number(attention, "v_head_dim", "head_dim", "head_size")
    if not size and (count := _first_number(config, "num_attention_heads")) and width % count == 0:
        size = width // count
    return Heads(projection, width // size, size) if width and size and width % size == 0 else None


def _first_number(owner: Any, *names: str) -> int:
    return next((value for name in names if isinstance(value := getattr(owner, name, None), int)), 0)
