"""Find a model's layers and heads by structure, so that a new Llama-like family needs no code."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from beliefscope.errors import InputError
from beliefscope.lm.patches import Change, on_input, on_output
from beliefscope.sites import KINDS, Kind

Place = tuple[Kind, int]  # all the sites of one kind in one layer

# Where a layer keeps the projection that mixes its heads.
OUTPUT_PROJECTIONS = (
    "self_attn.o_proj",  # llama, mistral, qwen, phi3, olmo2, gemma
    "self_attn.out_proj",  # opt
    "self_attn.dense",  # phi
    "attn.c_proj",  # gpt2
    "attn.out_proj",  # gptj, mpt
    "attn.attention.out_proj",  # gpt_neo
    "attention.dense",  # gpt_neox
    "self_attention.dense",  # bloom, falcon
)


@dataclass(frozen=True)
class Anatomy:
    """The modules and sizes of a model that reading and steering need."""

    model: Any  # a transformers causal language model
    config: Any  # the configuration of its text decoder
    layers: tuple[nn.Module, ...]
    projections: tuple[nn.Module, ...]  # one per layer, or none if any layer lacks attention heads
    d_model: int
    n_heads: int
    d_head: int

    @classmethod
    def of(cls, model: Any) -> "Anatomy":
        config = model.config.get_text_config(decoder=True)
        layers = _find_layers(model, config)
        found = [_projection(layer) for layer in layers]
        projections = tuple(projection for projection in found if projection is not None)
        n_heads = getattr(config, "num_attention_heads", 0)
        widths = {_input_width(projection) for projection in projections}
        uniform = len(projections) == len(layers) and len(widths) == 1
        if not uniform or not n_heads or min(widths) % n_heads != 0:
            # The heads cannot be told apart, so only the residual stream is offered.
            return cls(model, config, layers, (), config.hidden_size, 0, 0)
        # The head size is not always hidden_size / n_heads: Gemma and Qwen3 set it freely.
        return cls(model, config, layers, projections, config.hidden_size, n_heads, min(widths) // n_heads)

    def tap(self, place: Place, change: Change) -> Any:
        """A context in which the activations at `place` pass through `change`."""
        kind, layer = place
        if kind == "residual":
            return on_output(self.layers[layer], change)
        return on_input(self.projections[layer], change)

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return KINDS if self.n_heads else ("residual",)

    @property
    def device(self) -> torch.device:
        """The device for inputs: that of the first weight that is not offloaded."""
        return next((p.device for p in self.model.parameters() if not p.is_meta), torch.device("cpu"))

    @property
    def max_tokens(self) -> int | None:
        limit = getattr(self.config, "max_position_embeddings", None)
        return limit or getattr(self.config, "max_seq_len", None)


def _find_layers(model: nn.Module, config: Any) -> tuple[nn.Module, ...]:
    for name, module in model.named_modules():
        is_stack = isinstance(module, nn.ModuleList) and len(module) == config.num_hidden_layers
        if is_stack and "vision" not in name and "audio" not in name:
            return tuple(module)
    raise InputError(
        f"Cannot find the {config.num_hidden_layers} decoder layers of this {config.model_type} model. "
        "Use a decoder-only model whose layers form one list."
    )


def _projection(layer: nn.Module) -> nn.Module | None:
    modules = dict(layer.named_modules())
    return next((modules[path] for path in OUTPUT_PROJECTIONS if path in modules), None)


def _input_width(projection: Any) -> int:
    """GPT-2's Conv1D stores its weight transposed."""
    return projection.in_features if isinstance(projection, nn.Linear) else projection.weight.shape[0]
