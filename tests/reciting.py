"""A tiny Llama that recites one reply after any prompt that ends in a colon."""

from itertools import pairwise

import torch
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX


def save(folder, reply, added=(), special=(), eos=()):
    """`added` tokens are not special, and `eos` are those that generation_config.json lists.

    The tokenizer splits as Qwen 2's does, so punctuation and the line break after it may be one token.
    """
    core = Tokenizer(models.BPE())
    split = pre_tokenizers.Split(Regex(PRETOKENIZE_REGEX), "isolated")
    core.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(False, use_regex=False)])
    core.decoder, alphabet = decoders.ByteLevel(), pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        special_tokens=["<s>", "</s>"], initial_alphabet=alphabet, show_progress=False
    )
    text = reply
    for token in [*added, *special]:
        text = text.replace(token, "\0")
    core.train_from_iterator([*text.split("\0"), "True False true false True", "False\ntrue\nfalse"], trainer)
    core.add_tokens([AddedToken(token, special=False) for token in added])
    core.add_special_tokens(list(special))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", eos_token="</s>")
    size = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 32}
    config = AutoConfig.for_model("llama", **size, vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=1)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config)
    chain = [*tokenizer(":").input_ids, *tokenizer(reply).input_ids, 1]
    assert len(set(chain)) == len(chain), "no token may come twice"
    with torch.no_grad():
        embedding = model.get_input_embeddings().weight.normal_()
        for token, following in pairwise(chain):
            model.lm_head.weight[following] = embedding[token] / 4
    model.generation_config.eos_token_id = [1, *tokenizer.convert_tokens_to_ids(list(eos))]
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
