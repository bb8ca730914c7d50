"""Tiny multimodal and hybrid models."""

import tiny
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

_TEXT = {**tiny.FAMILIES["llama"][0], "head_dim": 16}
_LINEAR = {
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
_EXPERTS = {
    "num_experts": 2,
    "num_experts_per_tok": 1,
    "moe_intermediate_size": 8,
    "shared_expert_intermediate_size": 8,
}
_SHARING = {
    "num_hidden_layers": 4,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "sliding_window": 4,
    "num_kv_shared_layers": 2,
    "hidden_size_per_layer_input": 4,
    "vocab_size_per_layer_input": 1024,
}
_VISION = {"hidden_size": 16, "intermediate_size": 8}
_MROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2]}
# family -> its text configuration, its vision configuration if it has one, and the size of each layer's heads
ARCHITECTURES = {
    "mistral3": (
        {**_TEXT, "model_type": "mistral"},
        {**_VISION, "num_hidden_layers": 3, "num_attention_heads": 2},
        [16] * 3,
    ),
    "qwen3_vl": (
        {**_TEXT, "rope_parameters": _MROPE},
        {**_VISION, "depth": 3, "num_heads": 2, "out_hidden_size": 32, "deepstack_visual_indexes": [0]},
        [16] * 3,
    ),
    "qwen3_5": (
        _TEXT | _LINEAR,
        {**_VISION, "depth": 3, "num_heads": 2, "out_hidden_size": 32},
        [0, 16, 0],
    ),
    "qwen3_5_text": (_TEXT | _LINEAR, None, [0, 16, 0]),
    "qwen3_next": (_TEXT | _LINEAR | _EXPERTS, None, [0, 16, 0]),
    "lfm2": ({**_TEXT, "layer_types": ["conv", "full_attention", "conv"]}, None, [0, 16, 0]),
    "gemma4_text": (_TEXT | _SHARING | {"global_head_dim": 24}, None, [16, 24, 16, 24]),
    "gemma3n_text": (
        _TEXT | _SHARING | {"activation_sparsity_pattern": [0.0] * 4, "laurel_rank": 4},
        None,
        None,
    ),
}


def save(folder, family):
    """Returns the model that it saved."""
    text, vision, _ = ARCHITECTURES[family]
    tokenizer = tiny.tokenizer()
    text = text | {"vocab_size": len(tokenizer), "initializer_range": 0.2, "pad_token_id": 1}
    config = AutoConfig.for_model(
        family, **({"text_config": text, "vision_config": vision} if vision else text)
    )
    torch.manual_seed(0)
    model = (AutoModelForImageTextToText if vision else AutoModelForCausalLM).from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model
