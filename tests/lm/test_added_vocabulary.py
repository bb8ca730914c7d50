"""Checkpoints whose vocabulary is saved in a less usual way, and the output head on ROCm."""

import base64
import json
from unittest import mock

import numpy as np
import pytest
import tiny
import torch

import beliefscope as bs
from beliefscope.lm.engine.precision import _logits
from beliefscope.lm.loading.tokenizer import load_tokenizer
from beliefscope.lm.loading.weights import identify


def saved_with_new_tokens(folder, is_tied, saves_embeddings):
    model, tokenizer = (
        tiny.plain_model(tiny.save(folder / "base", tie_word_embeddings=is_tied)),
        tiny.tokenizer(),
    )
    tokenizer.add_tokens(["<a>", "<b>"])
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model = tiny.with_lora(model, trainable_token_indices=[len(tokenizer) - 2, len(tokenizer) - 1])
    for name, weight in model.named_parameters():
        if "trainable_tokens_delta" in name:
            weight.data.normal_()
    model.save_pretrained(folder / "adapter", save_embedding_layers=saves_embeddings)
    tokenizer.save_pretrained(folder / "adapter")
    return model


@pytest.mark.parametrize(("is_tied", "saves_embeddings"), [(False, True), (True, True), (True, False)])
def test_a_lora_that_trains_added_tokens_gives_the_numbers_of_peft(tmp_path, is_tied, saves_embeddings):
    model = saved_with_new_tokens(tmp_path, is_tied, saves_embeddings)
    lm = bs.LanguageModel.load(tmp_path / "adapter", device="cpu")
    expected = (
        model(torch.tensor([lm.tokenizer("Lyon<a> is<b>").input_ids])).logits[0, -1].softmax(-1).detach()
    )
    found = lm.next_token_probabilities(["Lyon<a> is<b>"], range(len(lm.tokenizer)))[0, 0]
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-9)


def test_added_tokens_without_their_output_rows_are_refused(tmp_path):
    saved_with_new_tokens(tmp_path, is_tied=False, saves_embeddings=False)
    with pytest.raises(bs.InputError, match=r"rows of lm_head.*save_embedding_layers"):
        bs.LanguageModel.load(tmp_path / "adapter", device="cpu")


def with_tekken(folder):
    vocabulary = [
        {"rank": byte, "token_bytes": base64.b64encode(bytes([byte])).decode(), "token_str": None}
        for byte in range(256)
    ]
    sizes = {"num_vocab_tokens": 256, "default_vocab_size": 356, "default_num_special_tokens": 100}
    config = {"pattern": r"\s?\S+|\s", "version": "v3", **sizes}
    tiny.save(folder, "mistral")
    (folder / "tekken.json").write_text(json.dumps({"config": config, "vocab": vocabulary}))
    return folder


def test_a_tekken_file_does_not_displace_the_tokenizer_beside_it(tmp_path):
    pytest.importorskip("mistral_common")
    tokenizer = load_tokenizer(identify(str(with_tekken(tmp_path))))
    assert tokenizer("Lyon is").input_ids == tiny.tokenizer()("Lyon is").input_ids and tokenizer.chat_template


def test_a_tekken_file_alone_gives_the_tokens_of_mistrals_own_tokenizer(tmp_path):
    tekken = pytest.importorskip("mistral_common.tokens.tokenizers.tekken")
    with_tekken(tmp_path)
    for name in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        (tmp_path / name).unlink()
    expected = tekken.Tekkenizer.from_file(tmp_path / "tekken.json").encode("Lyon is", bos=True, eos=False)
    assert load_tokenizer(identify(str(tmp_path)))("Lyon is").input_ids == expected


def test_on_rocm_the_head_does_without_a_mixed_product(monkeypatch):
    head, x = (
        torch.nn.Linear(8, 5, bias=False, dtype=torch.bfloat16),
        torch.randn(1, 2, 8, dtype=torch.bfloat16),
    )
    monkeypatch.setattr(torch.version, "hip", "6.4")
    with mock.patch.object(torch.Tensor, "is_cuda", True), mock.patch("torch.mm", side_effect=RuntimeError):
        torch.testing.assert_close(_logits(head, x), x.float() @ head.weight.float().T)
