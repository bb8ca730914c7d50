import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModel, AutoModelForImageTextToText

import beliefscope as bs
from beliefscope.lm.engine import engine, selfcheck
from beliefscope.lm.engine.trie import Trie
from beliefscope.lm.loading.weights import identify
from beliefscope.lm.steering.geometry import answer_axis, output_matrix


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="module")
def lm(folder):
    return bs.LanguageModel.load(folder, device="cpu")


EDIT = bs.Intervention({bs.Site(1): np.ones(32), bs.Site(2, 1): np.ones(12)})


def outputs(model):
    return model.capture(tiny.PROMPTS).heads, model.next_token_probabilities(tiny.PROMPTS, range(50), [EDIT])


def assert_same(a, b, tolerance=1e-4):
    for ours, theirs in zip(outputs(a), outputs(b), strict=True):
        assert tiny.worst_error(ours, theirs) < tolerance


def test_importing_the_package_is_light():
    code = "import sys, beliefscope as bs; bs.Site(1); sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=12), st.integers(1, 8)
)
def test_a_trie_holds_each_prefix_once_and_gives_every_sequence_back(sequences, size):
    trie = Trie.of(sequences)
    assert len(trie.token) == len({tuple(s[: n + 1]) for s in sequences for n in range(len(s))})
    for row, seen in zip(trie.order, trie.sees(trie.last, np.arange(len(trie.token))), strict=True):
        assert trie.token[seen].tolist() == sequences[row]
    nodes, ends = zip(*trie.packs(size), strict=True)
    assert np.concatenate(nodes).tolist() == list(range(len(trie.token)))
    assert sorted(np.concatenate([trie.order[end] for end in ends])) == list(range(len(sequences)))


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        ("GatedRepoError", "Accept its terms"),
        ("RepositoryNotFoundError", "spelling"),
        ("LocalEntryNotFoundError", "network"),
    ],
)
def test_hub_failures_come_with_their_remedy(monkeypatch, error, remedy):
    kind = getattr(huggingface_hub.errors, error)

    def refuse(*_, **__):
        raise kind.__new__(kind)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(bs.InputError, match=f"some/model.*{remedy}"):
        bs.LanguageModel.load("some/model")


@pytest.mark.parametrize(("family", "message"), [("bert", "encoder-only"), ("t5", "encoder-decoder")])
def test_other_architectures_are_refused(tmp_path, family, message):
    AutoConfig.for_model(family).save_pretrained(tmp_path)
    with pytest.raises(bs.InputError, match=f"{message}.*decoder-only"):
        bs.LanguageModel.load(tmp_path)


def test_incomplete_folders_are_refused(tmp_path):
    with pytest.raises(bs.InputError, match=r"no config\.json"):
        bs.LanguageModel.load(tmp_path)
    AutoModel.from_pretrained(tiny.save(tmp_path / "whole")).save_pretrained(tmp_path / "headless")
    with pytest.raises(bs.InputError, match="tokenizer"):
        bs.LanguageModel.load(tmp_path / "headless")
    tiny.tokenizer().save_pretrained(tmp_path / "headless")
    with pytest.raises(bs.InputError, match="left random"):
        bs.LanguageModel.load(tmp_path / "headless")


def test_changed_weights_change_the_identity(tmp_path):
    identity = identify(str(tiny.save(tmp_path)))
    identity.verify()
    tiny.save(tmp_path, seed=1)
    with pytest.raises(bs.InputError, match="have changed"):
        identity.verify()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lm: lm.capture("one string"), "list of prompts"),
        (lambda lm: lm.capture(["z " * 2000]), "never truncated"),
        (lambda lm: lm.next_token_probabilities(["a"], [10**6]), "outside the vocabulary"),
        (
            lambda lm: lm.next_token_probabilities(["a"], [1], [bs.Intervention({bs.Site(-1): np.ones(32)})]),
            "No layer -1",
        ),
        (
            lambda lm: lm.next_token_probabilities(
                ["a"], [1], [bs.Intervention({bs.Site(0, 4): np.ones(12)})]
            ),
            "4 heads",
        ),
        (
            lambda lm: lm.next_token_probabilities(["a"], [1], [bs.Intervention({bs.Site(0): np.ones(12)})]),
            r"must be \(32,\)",
        ),
    ],
)
def test_bad_calls(lm, call, message):
    with pytest.raises(bs.InputError, match=message):
        call(lm)


def test_no_prompts(lm):
    assert lm.capture([]).heads.shape == (0, 3, 4, 12)
    assert lm.next_token_probabilities([], [1], [EDIT]).shape == (1, 0, 1)


@pytest.mark.parametrize("family", ["mpt", "gpt_neo", "bloom"])
def test_the_self_check_alone_catches_the_families_that_cannot_pack(tmp_path, monkeypatch, family):
    monkeypatch.setattr(selfcheck, "may_pack", lambda _: True)
    with pytest.warns(UserWarning, match="differ by|raised"):
        bs.LanguageModel.load(tiny.save(tmp_path, family), device="cpu")


def test_a_model_without_heads_gives_residuals_only(tmp_path):
    tiny.save(tmp_path, "mamba", hidden_size=16, num_hidden_layers=2, state_size=4)
    with pytest.warns(UserWarning, match="padded"):
        model = bs.LanguageModel.load(tmp_path, device="cpu")
    acts, plain, seen = model.capture(tiny.PROMPTS), tiny.plain_model(tmp_path), []
    assert acts.heads.size == 0
    plain.backbone.layers[1].register_forward_hook(
        lambda _, __, out: seen.append(out[0, -1].detach().numpy())
    )
    plain(torch.tensor([model.tokenizer(tiny.PROMPTS[2]).input_ids]))
    assert tiny.worst_error(acts.residual[2, 1], seen[0]) < 1e-4


def test_multimodal_gemma_3_is_read_at_its_text_layers(tmp_path):
    tokenizer = tiny.tokenizer()
    text = {**tiny.FAMILIES["gemma3_text"][0], "vocab_size": len(tokenizer), "initializer_range": 0.2}
    vision = {
        "hidden_size": 8,
        "num_hidden_layers": 3,
        "num_attention_heads": 2,
        "intermediate_size": 8,
        "image_size": 32,
    }
    config = AutoConfig.for_model("gemma3", text_config=text, vision_config=vision, mm_tokens_per_image=4)
    plain = AutoModelForImageTextToText.from_config(config).eval()
    plain.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = bs.LanguageModel.load(tmp_path, device="cpu")
    assert model._engine.packed
    with torch.no_grad():
        expected = plain(torch.tensor([tokenizer(tiny.PROMPTS[1]).input_ids]), output_hidden_states=True)
    assert (
        tiny.worst_error(model.capture(tiny.PROMPTS).residual[1, 1], expected.hidden_states[2][0, -1].numpy())
        < 1e-4
    )


def test_out_of_memory_halves_the_pack_and_goes_on(folder, lm, monkeypatch):
    small, run = bs.LanguageModel.load(folder, device="cpu"), engine.run

    def tight(anatomy, step, **options):
        reading = run(anatomy, step, **options)
        if anatomy is small._engine.anatomy and step.inputs["input_ids"].numel() > 20:
            raise torch.OutOfMemoryError
        return reading

    monkeypatch.setattr(engine, "run", tight)
    with pytest.warns(UserWarning, match="Out of memory"):
        assert_same(small, lm)
    assert small._engine.size <= 32
    with pytest.raises(bs.InputError, match="One prompt alone"), pytest.warns(UserWarning):
        small.capture(["z " * 30])


def test_offloading_to_disk_changes_nothing(folder, lm):
    on_disk = ["model.embed_tokens", "model.layers.1", "lm_head"]
    in_memory = ["model.layers.0", "model.layers.2", "model.norm", "model.rotary_emb"]
    offloaded = bs.LanguageModel.load(
        folder, device_map=dict.fromkeys(on_disk, "disk") | dict.fromkeys(in_memory, "cpu")
    )
    assert offloaded.model.lm_head.weight.is_meta and offloaded._engine.packed
    assert_same(offloaded, lm)
    for function, args in ((answer_axis, ([3, 4], [5])), (output_matrix, (bs.Site(1, 2),))):
        np.testing.assert_allclose(*(function(m._engine.anatomy, *args) for m in (offloaded, lm)), atol=1e-6)


@pytest.mark.parametrize("side", ["left", "right"])
def test_intervene_steers_the_users_model_and_always_lets_go(folder, lm, side):
    model, tokenizer = tiny.plain_model(folder), tiny.tokenizer()
    tokenizer.pad_token, tokenizer.padding_side = "</s>", side
    batch = tokenizer(tiny.PROMPTS, padding=True, return_tensors="pt")
    last = (batch.attention_mask * torch.arange(batch.input_ids.shape[1])).argmax(1)

    @torch.no_grad()
    def probabilities():
        return model(**batch).logits[range(len(last)), last].softmax(-1)[:, :50].numpy()

    before = probabilities()
    with pytest.raises(KeyError), bs.intervene(model, EDIT):
        assert tiny.worst_error(probabilities(), outputs(lm)[1][0]) < 1e-4
        raise KeyError
    np.testing.assert_array_equal(probabilities(), before)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
class TestCuda:
    def test_float32_equals_the_cpu(self, folder, lm):
        assert_same(bs.LanguageModel.load(folder, device="cuda", dtype="float32"), lm)

    @pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
    def test_a_16_bit_checkpoint_runs_packed_in_its_own_dtype(self, tmp_path, lm, dtype):
        tiny.plain_model(tiny.save(tmp_path)).to(dtype).save_pretrained(tmp_path)
        model = bs.LanguageModel.load(tmp_path)
        assert (model.model.device.type, model.model.dtype) == ("cuda", dtype) and model._engine.packed
        assert_same(model, lm, 0.2)

    def test_a_model_split_between_gpu_and_cpu(self, folder, lm):
        parts = dict.fromkeys(
            ["model.embed_tokens", "model.layers.0", "model.rotary_emb", "model.norm", "lm_head"], 0
        )
        parts |= {"model.layers.1": "cpu", "model.layers.2": 0}
        assert_same(bs.LanguageModel.load(folder, dtype="float32", device_map=parts), lm)
