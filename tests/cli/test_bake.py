"""Baked checkpoints against plain transformers, and control vectors against the real llama.cpp."""

import json
import warnings

import llama_cpp
import numpy as np
import pytest
import tiny
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import beliefscope as bs
from beliefscope.cli.main import main
from beliefscope.exports.files import site_name, write_export
from beliefscope.exports.metadata import SteeringMetadata
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.loading.weights import identify

SITES = {"residual": [bs.Site(1), bs.Site(2)], "heads": [bs.Site(0, 1), bs.Site(2, 0), bs.Site(2, 3)]}
NO_BIAS, FOLLOWED = "has no bias", "a norm or a scale follows"
REFUSED = {
    **{(family, kind): NO_BIAS for family in ("mistral", "qwen2", "phi3", "mpt") for kind in SITES},
    **{(family, "residual"): NO_BIAS for family in ("qwen3", "olmo2", "gemma2", "gemma3_text")},
    ("gptj", "heads"): NO_BIAS,
}
pytestmark = pytest.mark.filterwarnings("ignore")


def exported(folder, model, sites=SITES, dtype="float32", template=False):
    """As Use would export it."""
    identity = identify(str(model), dtype=dtype)
    anatomy, rng = Anatomy.of(tiny.plain_model(identity.parts[-1].model)), np.random.default_rng(0)
    vectors = {
        site_name(site): rng.normal(size=anatomy.shape((site.kind, site.layer))[1]).astype(np.float32)
        for own in sites.values()
        for site in own
    }
    choices = [{"direction": "to_true", "kind": kind, "k": len(own)} for kind, own in reversed(sites.items())]
    tested = [own | {"alpha": 2, "effect": 0.4, "broken": False} for own in choices]
    about = identity.fields() | {"chat_template": False, "sites": list(vectors), "choices": choices}
    write_export(
        folder, SteeringMetadata, about | {"held_out": tested, "generation_template": template}, vectors
    )
    return folder


def everywhere(export, alpha, kind):
    return bs.Intervention(bs.load_steering(export, alpha, kind=kind).vectors, every_position=True)


def logits(model, ids):
    with torch.no_grad():
        return model(input_ids=torch.tensor([ids])).logits[0].numpy()


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", SITES)
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_checkpoint_is_the_edit_at_every_position_or_is_refused(tmp_path, family, kind):
    source = tiny.save(tmp_path / "source", family)
    export, before = exported(tmp_path / "steering", source), files_of(tmp_path)
    if reason := REFUSED.get((family, kind)):
        with pytest.raises(bs.InputError, match=f"{family} model cannot hold .* {reason}"):
            bs.bake(export, tmp_path / "baked", alpha=2, kind=kind)
        assert files_of(tmp_path) == before and len(list(tmp_path.iterdir())) == 2
        return
    bs.bake(export, tmp_path / "baked", alpha=2, kind=kind)
    assert files_of(tmp_path).items() >= before.items()
    baked, report = AutoModelForCausalLM.from_pretrained(
        tmp_path / "baked", attn_implementation="eager", output_loading_info=True
    )
    assert not any(report.values())
    plain, edit = tiny.plain_model(source), everywhere(export, 2, kind)
    for ids in AutoTokenizer.from_pretrained(tmp_path / "baked")(tiny.PROMPTS[:4]).input_ids:
        with bs.intervene(plain, edit):
            edited = logits(plain, ids)
        np.testing.assert_allclose(logits(baked, ids), edited, atol=1e-4)
        assert np.abs(edited - logits(plain, ids)).max() > 0.01


def test_a_bias_that_is_scaled_afterwards_fails_the_check(tmp_path):
    source = tiny.save(tmp_path / "source", "granite", **tiny.FAMILIES["llama"][0], residual_multiplier=0.96)
    export = exported(tmp_path / "steering", source, dtype="bfloat16")
    with pytest.raises(bs.InputError, match=FOLLOWED):
        bs.bake(export, tmp_path / "new/baked", alpha=2, kind="residual")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["source", "steering"]


def test_an_adapter_is_merged_and_16_bits_are_kept(tmp_path):
    source = tiny.save(tmp_path / "source", tie_word_embeddings=True)
    adapted = tiny.with_lora(tiny.plain_model(source))
    adapted.save_pretrained(tmp_path / "adapter")
    export = exported(tmp_path / "steering", tmp_path / "adapter")
    assert "merged into its base" in bs.bake(export, tmp_path / "baked", alpha=2)
    with bs.intervene(adapted, everywhere(export, 2, "heads")):
        expected = logits(adapted, [0, 9, 70, 31])
    np.testing.assert_allclose(
        logits(tiny.plain_model(tmp_path / "baked"), [0, 9, 70, 31]), expected, atol=1e-4
    )

    bs.bake(exported(tmp_path / "narrow", source, dtype="bfloat16"), tmp_path / "small", alpha=2)
    assert json.loads((tmp_path / "small/config.json").read_text())["dtype"] == "bfloat16"


def test_the_measured_chat_template_and_the_licence_go_with_it(tmp_path):
    source, baked = tiny.save(tmp_path / "source"), tmp_path / "baked"
    (source / "LICENSE").write_text("Be kind.")
    bs.bake(exported(tmp_path / "steering", source, template="{{ messages[0].content }}!"), baked, alpha=2)
    assert AutoTokenizer.from_pretrained(baked).chat_template == "{{ messages[0].content }}!"
    assert (baked / "LICENSE").read_text() == "Be kind."
    assert len({file.stat().st_mode for file in baked.iterdir()}) == 1


def test_the_card_says_what_was_not_measured(tmp_path):
    export = exported(tmp_path / "steering", tiny.save(tmp_path / "source"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        bs.bake(export, tmp_path / "baked", alpha=3)
    card = (tmp_path / "baked/README.md").read_text()
    for phrase in ("Baking applies it at every token", "did not test α = 3", "Nothing has measured whether"):
        assert phrase in card and any(phrase in str(own.message) for own in caught)
    assert "head 0.1, head 2.0 and head 2.3" in card and "`attention_bias` is now true" in card
    assert str(tmp_path) not in card and "What was measured" not in card
    assert "by 0.40" in bs.bake(export, tmp_path / "tested", alpha=2)


def test_nothing_is_overwritten_and_bad_requests_are_explained(tmp_path, capsys):
    source, other = tiny.save(tmp_path / "source"), tiny.save(tmp_path / "other", seed=1)
    export = exported(tmp_path / "steering", source)
    first = exported(tmp_path / "first", source, {"residual": [bs.Site(0)]})
    (tmp_path / "old.gguf").write_text("mine")
    (tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    (tmp_path / "reliance").mkdir()
    before, new = files_of(tmp_path), ["--out", tmp_path / "new"]
    for arguments, message in (
        *(
            ([export, "--out", tmp_path / own], "never overwritten")
            for own in ("source", "old.gguf", "empty", "link")
        ),
        ([export, "--out", source / "inside"], "within the model's own folder"),
        ([export, "--out", tmp_path / "old.gguf/x"], "Cannot write"),
        ([export, *new, "--model", other], "cannot be used with"),
        ([export, *new, "--alpha", "0"], "no edit to bake"),
        ([export, *new, "--alpha", "nan"], "finite"),
        ([export, "--out", tmp_path / "new.gguf", "--kind", "heads"], "passes through that layer's MLP"),
        ([first, "--out", tmp_path / "new.gguf"], "at layer 0"),
        ([tmp_path / "reliance", *new], "no bias can hold it"),
    ):
        assert main(["bake", "--alpha", "2", *map(str, arguments)]) == 2
        assert message in capsys.readouterr().err
    assert main(["bake", str(export), *map(str, new)]) == 2 and "Give alpha" in capsys.readouterr().err
    assert files_of(tmp_path) == before


@pytest.mark.skipif(not llama_cpp.PROGRAM, reason="needs llama.cpp's llama-debug on the PATH")
@pytest.mark.parametrize("layers", [[1], [2], [1, 3]])
def test_llama_cpp_applies_the_control_vector_where_we_mean(tmp_path, layers):
    source = tiny.save(tmp_path / "source", head_dim=8, num_hidden_layers=4)
    export = exported(tmp_path / "steering", source, {"residual": list(map(bs.Site, layers))})
    assert main(["bake", str(export), "--alpha", "1.5", "--out", str(tmp_path / "edit.gguf")]) == 0
    plain = tiny.plain_model(source)
    converted = llama_cpp.convert(plain, tiny.tokenizer(), tmp_path / "model.gguf")

    ids, unedited = llama_cpp.last_logits(converted, tiny.PROMPTS[0], tmp_path)
    _, theirs = llama_cpp.last_logits(
        converted, tiny.PROMPTS[0], tmp_path, "--control-vector", tmp_path / "edit.gguf"
    )
    np.testing.assert_allclose(unedited, logits(plain, ids)[-1], atol=1e-3)
    vectors = everywhere(export, 1.5, "residual").vectors
    for shift in (0, -1):
        moved = {bs.Site(site.layer + shift): own for site, own in vectors.items()}
        with bs.intervene(plain, bs.Intervention(moved, every_position=True)):
            error = np.abs(theirs - logits(plain, ids)[-1]).max()
        assert error > 0.05 if shift else error < 1e-3
