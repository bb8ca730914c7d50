"""A PEFT adapter gives the numbers of the merged model, wherever its base is."""

import copy
import json
import shutil

import architectures
import huggingface_hub
import numpy as np
import peft
import pytest
import tiny
import torch

import beliefscope as bs
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.weights import identify, load_weights
from beliefscope.lm.steering.geometry import answer_axis, output_matrix

EDIT = bs.Intervention({bs.Site(0): np.ones(32), bs.Site(1, 3): np.ones(12)})


@pytest.fixture
def base(tmp_path):
    return tiny.save(tmp_path / "base")


@pytest.fixture
def tuned(base, tmp_path):
    model = tiny.with_lora(tiny.plain_model(base))
    model.save_pretrained(tmp_path / "adapter")
    return model


def error(lm, plain):
    ids, acts = lm.tokenizer(tiny.PROMPTS).input_ids, lm.capture(tiny.PROMPTS)
    residual, heads, _ = map(np.stack, zip(*(tiny.plain_pass(plain, i) for i in ids), strict=True))
    steered = np.stack([tiny.plain_pass(plain, i, EDIT)[2] for i in ids])
    ours = lm.next_token_probabilities(tiny.PROMPTS, range(steered.shape[-1]), [EDIT])[0]
    assert acts.heads.shape[2:] == (4, 12) and lm._engine.packed
    pairs = ((acts.residual, residual), (acts.heads.reshape(heads.shape), heads), (ours, steered))
    return max(tiny.worst_error(*pair) for pair in pairs)


@pytest.mark.parametrize("device", tiny.DEVICES)
def test_an_adapter_alone(base, tuned, tmp_path, device):
    lm = bs.LanguageModel.load(tmp_path / "adapter", device=device)
    assert error(lm, tuned.merge_and_unload()) < 1e-4 < 0.1 < error(lm, tiny.plain_model(base))
    assert lm.identity.parts[1] == identify(str(base), device="cpu")


def test_an_adapter_beside_its_base(base, tuned):
    without = identify(str(base), device="cpu")
    tuned.save_pretrained(base)
    with pytest.raises(bs.InputError, match=r"merged into them already.*set `base`"):
        bs.LanguageModel.load(base, device="cpu")
    lm = bs.LanguageModel.load(base, device="cpu", base=base)
    assert error(lm, tuned.merge_and_unload()) < 1e-4
    # A pin that ignored the adapter names rows of the base model.
    ignored = Identity(str(base), lm.identity.parts[0].revision, "float32")
    assert len({without.revision, ignored.revision, lm.identity.revision}) == 3
    with pytest.raises(bs.InputError, match="without its adapter"):
        ignored.verify()


def put_in_the_hubs_cache(tmp_path, monkeypatch):
    for name, commit in (("base", "b" * 40), ("adapter", "a" * 40)):
        tiny.put_in_hub_cache(tmp_path / name, f"org/{name}", tmp_path / "hub", commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def test_a_repository_with_whole_weights_and_an_adapter(base, tuned, tmp_path, monkeypatch):
    shutil.copytree(base, tmp_path / "adapter", dirs_exist_ok=True)
    tiny.save(base, seed=1)  # the base that the adapter names is another model
    put_in_the_hubs_cache(tmp_path, monkeypatch)
    with pytest.raises(bs.InputError, match="merged into them already"):
        bs.LanguageModel.load("org/adapter", device="cpu")
    lm = bs.LanguageModel.load("org/adapter", device="cpu", base="org/adapter")
    assert error(lm, tuned.merge_and_unload()) < 1e-4
    assert identify("org/adapter", base="org/adapter", device="cpu") == lm.identity
    with pytest.raises(bs.InputError, match="without its adapter"):
        load_weights(Identity("org/adapter", "a" * 40, "float32"), "cpu")


def test_an_adapter_and_its_base_from_the_hubs_cache(base, tuned, tmp_path, monkeypatch):
    tuned.peft_config["default"].base_model_name_or_path = "org/base"
    tuned.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    put_in_the_hubs_cache(tmp_path, monkeypatch)
    lm = bs.LanguageModel.load("org/adapter", device="cpu")
    assert lm.identity == Identity("org/adapter", f"{'a' * 40}+{'b' * 40}", "float32", "org/base")
    assert error(lm, tuned.merge_and_unload()) < 1e-4
    (tmp_path / "hub/models--org--base/refs/main").write_text("c" * 40)  # the base moves on
    assert identify("org/adapter", lm.identity.revision, device="cpu") == lm.identity


def test_a_changed_base_changes_the_identity(base, tuned, tmp_path):
    identity = identify(str(tmp_path / "adapter"), device="cpu")
    identity.save(tmp_path / "identity.json")
    Identity.read(tmp_path / "identity.json").verify()
    tiny.save(base, seed=1)
    with pytest.raises(bs.InputError, match="base have changed"):
        identity.verify()
    assert identify(str(tmp_path / "adapter"), device="cpu").revision != identity.revision


def test_a_base_that_has_moved_is_asked_for(base, tuned, tmp_path):
    moved = base.rename(tmp_path / "moved")
    with pytest.raises(bs.InputError, match=r"is an adapter.*name it with `base`"):
        bs.LanguageModel.load(tmp_path / "adapter", device="cpu")
    lm = bs.LanguageModel.load(tmp_path / "adapter", base=moved, device="cpu")
    assert error(lm, tuned.merge_and_unload()) < 1e-4
    with pytest.raises(bs.InputError, match="not an adapter"):
        bs.LanguageModel.load(moved, base=moved)


@pytest.mark.parametrize("change", [{"num_hidden_layers": 2}, {"num_hidden_layers": 4}, {"hidden_size": 16}])
def test_the_wrong_base_is_refused(tuned, tmp_path, change):
    with pytest.raises(bs.InputError, match=r"not fit.*`base`"):
        bs.LanguageModel.load(
            tmp_path / "adapter", base=tiny.save(tmp_path / "other", **change), device="cpu"
        )


def test_an_adapter_that_added_a_token(base, tmp_path):
    model, tokenizer = tiny.plain_model(base), tiny.tokenizer()
    tokenizer.add_tokens(["Zebras"])
    model.resize_token_embeddings(len(tokenizer))
    tuned = tiny.with_lora(model, modules_to_save=["embed_tokens", "lm_head"])
    for part in (tuned, tokenizer):
        part.save_pretrained(tmp_path / "adapter")
    assert error(bs.LanguageModel.load(tmp_path / "adapter", device="cpu"), tuned.merge_and_unload()) < 1e-4


def test_the_users_own_peft_model_and_its_geometry(base):
    tuned = tiny.with_lora(tiny.plain_model(base), target_modules=["o_proj", "lm_head"])
    lm, merged = bs.LanguageModel(tuned, tiny.tokenizer()), copy.deepcopy(tuned).merge_and_unload()
    assert error(lm, merged) < 1e-4
    for function, args in ((answer_axis, ([3, 4], [5])), (output_matrix, (bs.Site(1, 2),))):
        np.testing.assert_allclose(*(function(Anatomy.of(m), *args) for m in (tuned, merged)), atol=1e-5)


def test_an_adapter_added_after_loading_is_noticed(base):
    lm = bs.LanguageModel.load(base, device="cpu")
    tiny.with_lora(lm.model)
    with pytest.raises(bs.InputError, match="Wrap it again"):
        lm.capture(tiny.PROMPTS)


@pytest.mark.parametrize("kind", [peft.PromptTuningConfig, peft.PrefixTuningConfig])
def test_learned_prompts_are_refused(base, tmp_path, kind):
    tuned = peft.get_peft_model(
        tiny.plain_model(base), kind(task_type="CAUSAL_LM", num_virtual_tokens=3)
    ).eval()
    tuned.peft_config["default"].save_pretrained(tmp_path / "adapter")
    for attempt in (
        lambda: bs.LanguageModel(tuned, tiny.tokenizer()),
        lambda: bs.LanguageModel.load(tmp_path / "adapter"),
        lambda: bs.intervene(tuned, EDIT).__enter__(),
    ):
        with pytest.raises(bs.InputError, match="learned tokens"):
            attempt()


def test_an_adapter_that_adds_layers_is_refused(base, tmp_path):
    tiny.with_lora(tiny.plain_model(base), layer_replication=[[0, 3], [1, 3]]).save_pretrained(
        tmp_path / "adapter"
    )
    with pytest.raises(bs.InputError, match="adds layers"):
        identify(str(tmp_path / "adapter"))


@pytest.mark.filterwarnings("ignore:.*padded batches")
def test_an_adapter_of_a_multimodal_model_that_also_loads_as_text_alone(tmp_path):
    tuned = tiny.with_lora(architectures.save(tmp_path / "base", "qwen3_5"))
    tuned.save_pretrained(tmp_path / "adapter")
    lm = bs.LanguageModel.load(tmp_path / "adapter", base=tmp_path / "base", device="cpu")
    with torch.no_grad():
        logits = tuned.merge_and_unload()(**lm.tokenizer(tiny.PROMPTS[0], return_tensors="pt")).logits
    ours = lm.next_token_probabilities(tiny.PROMPTS, range(logits.shape[-1]))[0, 0]
    assert tiny.worst_error(ours, logits[0, -1].softmax(-1).numpy()) < 1e-4


def test_an_unknown_kind_of_adapter_is_refused(tuned, tmp_path):
    path = tmp_path / "adapter/adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"peft_type": "NOVEL"}))
    with pytest.raises(bs.InputError, match="NOVEL"):
        bs.LanguageModel.load(tmp_path / "adapter")
