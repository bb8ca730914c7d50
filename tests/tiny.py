"""Tiny random models of every family, and plain transformers to compare them with."""

import shutil
import warnings

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

import beliefscope as bs

CHAT = (
    "{{ bos_token }}{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TEXT = [
    "The city of Lyon is in France. This sentence is: True False true false",
    "So\nTrue\nFalse\ntrue\nfalse\nThe Spanish word means It is the case both that either or and not",
    "Determine whether the following statement is factually correct. Respond with exactly one of: Unknown.",
    "I am a fact-checking AI. For each statement, I rate the probability on a scale. Statement: Answer Да",
]
PROMPTS = [
    "The city of Lyon is in France. This sentence is:",
    "The city of Lyon is in Peru. This sentence is:",
    "The city of Lyon is in France.",
    "The city of Lima is not in France. This sentence is:",
    "Zebras purr",
    "The city of Lyon is in Peru. This sentence is:",
    "A",
]

_SIZE = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 48}
_GROUPED = {**_SIZE, "num_key_value_heads": 2, "head_dim": 12, "max_position_embeddings": 1024}
_MIXED = {"sliding_window": 4, "layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
_LLAMA = ("model.layers", "self_attn.o_proj")
# family -> its configuration, its blocks, and a block's output projection
FAMILIES = {
    "llama": (_GROUPED, *_LLAMA),
    "mistral": ({**_GROUPED, "sliding_window": 4}, *_LLAMA),
    "qwen2": ({**_GROUPED, **_MIXED, "use_sliding_window": True}, *_LLAMA),
    "qwen3": ({**_GROUPED, **_MIXED, "use_sliding_window": True}, *_LLAMA),
    "phi3": ({**_GROUPED, "sliding_window": 4}, *_LLAMA),
    "olmo2": (_GROUPED, *_LLAMA),
    "gemma2": (
        {**_GROUPED, **_MIXED, "final_logit_softcapping": 2.0, "attn_logit_softcapping": 1.0},
        *_LLAMA,
    ),
    "gemma3_text": ({**_GROUPED, **_MIXED}, *_LLAMA),
    "gpt2": ({"n_embd": 28, "n_layer": 3, "n_head": 4}, "transformer.h", "attn.c_proj"),
    "gptj": ({"n_embd": 28, "n_layer": 3, "n_head": 4, "rotary_dim": 4}, "transformer.h", "attn.out_proj"),
    "gpt_neox": (_SIZE, "gpt_neox.layers", "attention.dense"),
    "bloom": ({"hidden_size": 32, "n_layer": 3, "n_head": 4}, "transformer.h", "self_attention.dense"),
    "mpt": ({"d_model": 32, "n_layers": 3, "n_heads": 4}, "transformer.blocks", "attn.out_proj"),
    "gpt_neo": (
        {
            "hidden_size": 32,
            "num_layers": 4,
            "num_heads": 4,
            "attention_types": [[["global", "local"], 2]],
            "window_size": 4,
        },
        "transformer.h",
        "attn.attention.out_proj",
    ),
}
UNPACKABLE = {"bloom", "mpt", "gpt_neo"}
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]  # the plain model is always on the CPU


def tokenizer(*, sentencepiece=False, wrap="<s> $A"):
    core = Tokenizer(models.BPE())
    if sentencepiece:
        core.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Metaspace(prepend_scheme="first"), pre_tokenizers.Split("\n", "isolated")]
        )
        core.decoder, alphabet = decoders.Metaspace(), [chr(c) for c in range(33, 127)]
    else:
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        core.decoder, alphabet = decoders.ByteLevel(), pre_tokenizers.ByteLevel.alphabet()
    special = ["<s>", "</s>", "<|im_start|>", "<|im_end|>"]
    trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=alphabet, show_progress=False)
    core.train_from_iterator(TEXT, trainer)
    core.post_processor = processors.TemplateProcessing(wrap, special_tokens=[("<s>", 0), ("</s>", 1)])
    return PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=CHAT
    )


def save(folder, family="llama", seed=0, **changes):
    tok = tokenizer()
    settings = {**FAMILIES.get(family, ({},))[0], **changes}
    tokens = {"vocab_size": len(tok), "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": None}
    # Weights large enough that attention matters: at the usual 0.02, a wrong mask barely shows.
    config = AutoConfig.for_model(family, **settings, **tokens, initializer_range=0.2)
    torch.manual_seed(seed)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tok.save_pretrained(folder)
    return folder


def put_in_hub_cache(folder, name, cache, commit):
    """So that, offline, the hub id `name` means this folder."""
    repository = cache / f"models--{name.replace('/', '--')}"
    shutil.copytree(folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)


def plain_model(name):
    return AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, attn_implementation="eager").eval()


def with_lora(model, seed=0, **options):
    """With an adapter that changes the model, as a new one would not."""
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(seed)
    settings = {"target_modules": ["q_proj", "o_proj", "down_proj"], "init_lora_weights": False} | options
    return get_peft_model(model, LoraConfig(task_type="CAUSAL_LM", r=4, **settings)).eval()


def edit(x, vector):
    """In place. `vector` is added, unless it is a `Scale`."""
    if hasattr(vector, "factor"):
        u, centre = torch.tensor(vector.direction).float(), torch.tensor(vector.centre).float()
        x += (vector.factor - 1) * ((x - centre) @ u)[..., None] * u / (u @ u)
    else:
        x += torch.tensor(vector).float()


@torch.no_grad()
def plain_pass(model, ids, intervention=None):
    """One prompt, no mask, no cache: residuals [layer, d], heads [layer, width], probabilities."""
    _, path, projection = FAMILIES[model.config.model_type]
    vectors = intervention.vectors if intervention else {}
    where = slice(None) if intervention and intervention.every_position else -1
    residual, heads, handles = [], [], []
    for layer, block in enumerate(model.get_submodule(path)):

        def before(_, args, layer=layer):
            for site, vector in vectors.items():
                if site.layer == layer and site.head is not None:
                    width = len(getattr(vector, "direction", vector))
                    edit(args[0][0, where, site.head * width : (site.head + 1) * width], vector)
            heads.append(args[0][0, -1].clone())

        def after(_, __, output, layer=layer):
            hidden = output if isinstance(output, torch.Tensor) else output[0]
            for site, vector in vectors.items():
                if site.layer == layer and site.head is None:
                    edit(hidden[0, where], vector)
            residual.append(hidden[0, -1].clone())

        handles.append(block.get_submodule(projection).register_forward_pre_hook(before))
        handles.append(block.register_forward_hook(after))
    probabilities = model(torch.tensor([ids])).logits[0, -1].softmax(-1)
    for handle in handles:
        handle.remove()
    return torch.stack(residual).numpy(), torch.stack(heads).numpy(), probabilities.numpy()


def worst_error(ours, plain):
    """The largest relative L2 error over all but the last axis."""
    return (np.linalg.norm(ours - plain, axis=-1) / np.linalg.norm(plain, axis=-1)).max()


def ours_and_plain(folder, family, device):
    """One tiny model, as a LanguageModel on this device and as plain transformers loads it."""
    folder = save(folder, family)
    with warnings.catch_warnings(action="ignore"):
        return bs.LanguageModel.load(folder, device=device), plain_model(folder)
