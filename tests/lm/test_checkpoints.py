"""Real users' checkpoints load as they should, or are refused with the cause."""

import json
import shutil
import socket
import threading
import warnings

import huggingface_hub
import numpy as np
import pytest
import sentencepiece
import tiny
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import AutoTokenizer, modeling_utils
from transformers.quantizers.quantizer_finegrained_fp8 import FineGrainedFP8HfQuantizer

import beliefscope as bs
from beliefscope.lm.engine import engine, tiles
from beliefscope.lm.loading import devices, folders, weights
from beliefscope.lm.loading.identity import pin


@pytest.fixture
def folder(tmp_path):
    return tiny.save(tmp_path / "model")


def configure(folder, name="config.json", **changes):
    path = folder / name
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def as_bin(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    return folder / "pytorch_model.bin"


def edit_weights(folder, change):
    weights = load_file(folder / "model.safetensors")
    save_file(weights | change(weights), folder / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize("family", ["llama", "gemma2", "gptj"])
def test_on_cuda_and_offline_nothing_is_fetched(tmp_path, monkeypatch, family):
    import kernels
    from transformers.integrations import hub_kernels

    folder, requests = tiny.save(tmp_path, family), []
    configure(folder, attn_implementation="kernels-community/flash-attn2")

    def refuse(*args, **_):
        requests.append(args)
        raise ConnectionError("This test is offline.")

    def as_on_cuda(model, **options):
        return kernels.kernelize(model, mode=kernels.Mode.INFERENCE, device="cuda")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(modeling_utils, "kernelize", as_on_cuda)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: (9, 0))
    monkeypatch.setattr(hub_kernels, "get_kernel", refuse)
    assert bs.LanguageModel.load(folder, device="cpu")._engine.packed and not requests
    with pytest.raises(Exception, match=r"(?i)offline|kernel"):  # what transformers does if left alone
        tiny.plain_model(folder)


def test_a_bin_checkpoint_on_the_hub_is_not_converted_behind_the_scenes(folder, monkeypatch):
    as_bin(folder)
    started = []

    def from_the_hub(_, name, **__):
        return str(folder / name) if (folder / name).is_file() else None

    def resolve():
        modeling_utils._get_resolved_checkpoint_files("some/model", None, None, None, None, False)

    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(modeling_utils, "cached_file", from_the_hub)
    monkeypatch.setattr(modeling_utils, "has_file", lambda *_, **__: False)
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(thread.name))
    with weights.explained(pin(str(folder)), "weights"):
        resolve()
    assert started == []
    resolve()
    assert started == ["Thread-auto_conversion"]


def cut_off(path):
    path.write_bytes(path.read_bytes()[:5000])


def add_token(folder):
    tokenizer = tiny.tokenizer()
    tokenizer.add_tokens(["Zebras"])
    tokenizer.save_pretrained(folder)


POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 99999\n"
FAULTS = {
    "cut short or damaged.*again": lambda folder: cut_off(as_bin(folder)),
    "cut short.*Copy": lambda folder: cut_off(folder / "model.safetensors"),
    "model.safetensors is only a Git LFS pointer.*git lfs pull": lambda f: (
        f / "model.safetensors"
    ).write_text(POINTER),
    "pytorch_model.bin is only a Git LFS pointer": lambda folder: as_bin(folder).write_text(POINTER),
    "tokenizer.json is only a Git LFS pointer": lambda folder: (folder / "tokenizer.json").write_text(
        POINTER
    ),
    "tokenizer.*malformed": lambda folder: (folder / "tokenizer.json").write_text("{}"),
    "embeddings for only.*resize_token_embeddings": add_token,
    r"shape.*expects \(999, 32\).*vocab_size": lambda folder: configure(folder, vocab_size=999),
    "install.*bitsandbytes": lambda f: configure(
        f, quantization_config={"quant_method": "bitsandbytes", "load_in_4bit": True}
    ),
    "(?i)install.*(optimum|gptq)": lambda f: configure(
        f, quantization_config={"quant_method": "gptq", "bits": 4}
    ),
    "(?i)install.*(awq|gptq)": lambda f: configure(f, quantization_config={"quant_method": "awq", "bits": 4}),
    "does not know the method 'exl2'": lambda folder: configure(
        folder, quantization_config={"quant_method": "exl2"}
    ),
    r"o_proj\.bias.*compute something else": lambda f: edit_weights(
        f, lambda _: {"model.layers.1.self_attn.o_proj.bias": torch.ones(32)}
    ),
    r"q_norm\.weight.*compute something else": lambda f: edit_weights(
        f, lambda _: {"model.layers.1.self_attn.q_norm.weight": torch.ones(12)}
    ),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_checkpoint_gets_its_cause_and_remedy(folder, message):
    FAULTS[message](folder)
    with pytest.raises(bs.InputError, match=message):
        bs.LanguageModel.load(folder, device="cpu").capture(tiny.PROMPTS)


def test_a_value_head_is_left_out_with_a_warning(folder):
    edit_weights(folder, lambda _: {"v_head.summary.weight": torch.ones(1, 32)})
    with pytest.warns(UserWarning, match=r"v_head\.summary\.weight.*left out"):
        bs.LanguageModel.load(folder, device="cpu")


def test_layers_beyond_the_configuration_are_refused_unless_they_only_draft_tokens(folder):
    configure(folder, num_hidden_layers=2)
    with pytest.raises(bs.InputError, match=r"model\.layers\.2.*num_hidden_layers"):
        bs.LanguageModel.load(folder, device="cpu")
    configure(folder, num_nextn_predict_layers=1)
    with pytest.warns(UserWarning, match="left out"):
        bs.LanguageModel.load(folder, device="cpu")


def test_the_masks_that_old_checkpoints_store_are_no_cause_for_alarm(tmp_path):
    edit_weights(
        tiny.save(tmp_path, "gpt2"), lambda _: {"transformer.h.0.attn.masked_bias": torch.tensor(-1e4)}
    )
    with warnings.catch_warnings(action="error", category=UserWarning):
        bs.LanguageModel.load(tmp_path, device="cpu")


def test_fp8_weights_are_expanded_on_a_gpu_too_so_that_no_kernel_is_fetched(folder, monkeypatch):
    plain, weights = tiny.plain_model(folder), load_file(folder / "model.safetensors")
    for name in [name for name in weights if name.endswith("_proj.weight")]:
        weights[name] = (4 * weights[name]).to(torch.float8_e4m3fn)
        weights[f"{name}_scale_inv"] = torch.full([size // 8 for size in weights[name].shape], 0.25)
        plain.get_parameter(name).data = weights[name].float() / 4
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    configure(folder, quantization_config={"quant_method": "fp8", "weight_block_size": [8, 8]})
    # On a CPU, this check would ask for the expansion by itself.
    monkeypatch.setattr(FineGrainedFP8HfQuantizer, "validate_environment", lambda *_, **__: None)
    lm = bs.LanguageModel.load(folder, device="cpu")
    expected = tiny.plain_pass(plain, lm.tokenizer(tiny.PROMPTS[0]).input_ids)[0]
    assert tiny.worst_error(lm.capture(tiny.PROMPTS).residual[0], expected) < 1e-4


def test_a_kernel_that_is_asked_for_outright_is_refused(folder, monkeypatch):
    from transformers.integrations import hub_kernels

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with (
        pytest.raises(bs.InputError, match="some/kernel, which is never fetched"),
        weights.explained(pin(str(folder)), "weights"),
    ):
        hub_kernels.get_kernel("some/kernel", version=1)


def test_no_memory_on_mps_is_named(folder, monkeypatch):
    def full(*_, **__):
        raise RuntimeError("MPS backend out of memory (MPS allocated: 18.1 GB)")

    monkeypatch.setattr(weights.AutoModelForCausalLM, "from_pretrained", full)
    with pytest.raises(bs.InputError, match=r"does not fit.*device_map"):
        bs.LanguageModel.load(folder, device="cpu")


@pytest.fixture
def sentencepiece_folder(tmp_path):
    folder = tiny.save(tmp_path / "model")
    for path in (*folder.glob("tokenizer*"), *folder.glob("*.jinja")):
        path.unlink()
    with (folder / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(tiny.TEXT),
            model_writer=file,
            vocab_size=120,
            model_type="bpe",
            minloglevel=2,
        )
    return folder


def test_a_sentencepiece_only_tokenizer_gives_sentencepieces_ids(sentencepiece_folder):
    own = sentencepiece.SentencePieceProcessor(model_file=str(sentencepiece_folder / "tokenizer.model"))
    tokenizer = bs.LanguageModel.load(sentencepiece_folder, device="cpu").tokenizer
    assert tokenizer(tiny.PROMPTS[0], add_special_tokens=False).input_ids == own.encode(tiny.PROMPTS[0])


def test_the_tokenizers_file_wins_over_its_class(folder):
    tiny.tokenizer(sentencepiece=True).save_pretrained(folder)
    stored = json.loads((folder / "tokenizer.json").read_text())["pre_tokenizer"]
    stored["pretokenizers"][0]["prepend_scheme"] = "never"
    configure(folder, "tokenizer.json", pre_tokenizer=stored)
    configure(folder, "tokenizer_config.json", tokenizer_class="LlamaTokenizer")
    expected = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(tiny.PROMPTS[0]).ids
    assert AutoTokenizer.from_pretrained(folder)(tiny.PROMPTS[0]).input_ids != expected
    with pytest.warns(UserWarning, match="file's own rules"):
        tokenizer = bs.LanguageModel.load(folder, device="cpu").tokenizer
    assert tokenizer(tiny.PROMPTS[0]).input_ids == expected and tokenizer.chat_template == tiny.CHAT


def test_the_self_check_runs_tiled_attention(folder, monkeypatch):
    right = tiles._attention

    def wrong_in_tiles(module, query, key, value, mask, **options):
        return right(module, query, key, value.flip(2) if hasattr(mask, "tiles") else value, mask, **options)

    monkeypatch.setattr(tiles, "_attention", wrong_in_tiles)
    with pytest.warns(UserWarning, match="differ by"):
        assert not bs.LanguageModel.load(folder, device="cpu")._engine.packed


def test_cudnn_attention_is_off_during_a_pass_and_only_then(folder):
    lm, seen = bs.LanguageModel.load(folder, device="cpu"), set()
    lm.model.model.layers[0].register_forward_pre_hook(
        lambda *_: seen.add(torch.backends.cuda.cudnn_sdp_enabled())
    )
    lm.capture(tiny.PROMPTS)
    assert seen == {False} and torch.backends.cuda.cudnn_sdp_enabled()


def test_steering_rows_are_gathered_on_the_device(folder, monkeypatch):
    anatomy = bs.LanguageModel.load(folder, device="cpu")._engine.anatomy
    monkeypatch.setattr(type(anatomy), "device", torch.device("meta"))
    edits = engine.Edits.of([bs.Intervention({bs.Site(n): np.ones(32)}) for n in (0, 1)], anatomy)
    ((place, edit),) = edits.select(np.array([1, 1])).items()
    assert place == ("residual", 1) and edit.vector.is_meta and edit.vector.shape == (2, 1, 32)


def test_random_weights_follow_the_device_map(folder):
    identity, ids = weights.identify(str(folder), device="cpu"), torch.tensor([[0, 5, 6]])
    places = {"model.layers.1": "disk"} | dict.fromkeys(
        [
            "model.embed_tokens",
            "model.layers.0",
            "model.layers.2",
            "model.norm",
            "model.rotary_emb",
            "lm_head",
        ],
        "cpu",
    )
    whole, *spread = (
        weights.load_weights(identity, "cpu", device_map=m, random_seed=0) for m in (None, places, "auto")
    )
    assert spread[0].model.layers[1].mlp.up_proj.weight.is_meta
    for model in spread:
        torch.testing.assert_close(model(ids).logits.cpu(), whole(ids).logits)


def test_a_gpu_that_torch_cannot_use_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with pytest.warns(UserWarning, match=r"Using the CPU.*for CUDA 13\.0.*nvidia-smi"):
        devices.find_device("auto")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with warnings.catch_warnings(action="error"):
        devices.find_device("auto")


def test_a_large_file_is_hashed_once_and_again_when_it_is_replaced(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(folders, "SETTLED_SECONDS", 0)
    monkeypatch.setattr(folders, "REMEMBERED_BYTES", 0)
    first, weights = folders.folder_revision(folder), folder / "model.safetensors"
    with monkeypatch.context() as patch:
        patch.delattr("hashlib.file_digest")
        assert folders.folder_revision(folder) == first
    other = tiny.save(tmp_path / "other", seed=1) / "model.safetensors"
    shutil.copystat(weights, other)
    shutil.copy2(other, weights)  # the same inode, size and modification time
    assert folders.folder_revision(folder) != first
