"""16-bit models: which dtype is chosen, the output head, and the measured drift."""

import warnings

import numpy as np
import pytest
import synthetic
import tiny
import torch
from torch._subclasses import FakeTensorMode

import beliefscope as bs
from beliefscope.lm.engine import drift, precision
from beliefscope.lm.engine.drift import measure_drift, sample_prompts
from beliefscope.lm.engine.engine import Engine
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.loading import safe_dtype, weights
from beliefscope.pipeline.identification import identity_of
from beliefscope.workspace.layout import Workspace

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"

pytestmark = pytest.mark.filterwarnings("ignore:.*padded batches", "ignore:In bfloat16, rounding")


@pytest.mark.parametrize(
    ("saved", "native", "chosen"),
    [
        ("float16", True, "float16"),
        ("bfloat16", True, "bfloat16"),
        ("bfloat16", False, "float32"),
        ("float32", True, "float32"),
    ],
)
def test_on_cuda_auto_takes_the_checkpoints_dtype(tmp_path, monkeypatch, saved, native, chosen):
    tiny.plain_model(tiny.save(tmp_path)).to(getattr(torch, saved)).save_pretrained(tmp_path)
    assert weights.identify(str(tmp_path), device="cpu").dtype == "float32"
    monkeypatch.setattr(weights, "find_device", lambda _: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: native)
    assert weights.identify(str(tmp_path)).dtype == chosen


def test_auto_takes_float32_when_the_drift_is_over_the_limit_or_refuses_if_that_does_not_fit(
    tmp_path, monkeypatch
):
    model = tiny.save(tmp_path / "m")
    monkeypatch.setattr(safe_dtype, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(weights, "auto_dtype", lambda *_: "bfloat16")  # as on CUDA
    assert bs.LanguageModel.load(model).model.dtype == torch.bfloat16
    monkeypatch.setattr("beliefscope.lm.engine.drift_limit.DRIFT_LIMIT", 1e-4)
    monkeypatch.delattr(safe_dtype, "_measured")  # it is known by now
    assert bs.LanguageModel.load(model).model.dtype == torch.float32
    assert identity_of(Workspace(), synthetic.params(models=[str(model)]), str(model)).dtype == "float32"
    monkeypatch.setattr(safe_dtype, "device_memory", lambda _: 1000)
    with pytest.raises(bs.InputError, match=r"do not fit this device.*device_map"):
        bs.LanguageModel.load(model)
    with pytest.warns(UserWarning, match="Set its dtype to float32"):
        assert bs.LanguageModel.load(model, dtype="bfloat16").model.dtype == torch.bfloat16


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize("device", tiny.DEVICES)
def test_the_drift_equals_that_against_a_whole_float32_copy(tmp_path, family, device):
    lm = bs.LanguageModel.load(tiny.save(tmp_path, family), dtype="bfloat16", device=device)
    copy, sequences = tiny.plain_model(tmp_path), sample_prompts(Encoder(lm.tokenizer))
    copy.load_state_dict(lm.model.state_dict())
    exact = np.stack([tiny.plain_pass(copy, ids)[0] for ids in sequences])
    narrow = lm.capture([lm.tokenizer.decode(ids[1:]) for ids in sequences]).residual
    expected = np.linalg.norm(narrow - exact, axis=(0, 2)) / np.linalg.norm(
        exact - exact.mean(0), axis=(0, 2)
    )
    # A short window sees only the tokens that the prompts share.
    varies = np.linalg.norm(exact - exact.mean(0), axis=(0, 2)) > 0.02 * np.linalg.norm(exact, axis=(0, 2))
    assert varies.any() or family in ("mistral", "phi3")
    np.testing.assert_allclose(measure_drift(lm._engine, sequences)[varies], expected[varies], rtol=0.15)
    assert {p.dtype for p in lm.model.parameters()} == {torch.bfloat16}


def test_only_the_first_layers_are_excused_for_having_no_spread(tmp_path, monkeypatch):
    engine = bs.LanguageModel.load(tiny.save(tmp_path), device="cpu")._engine
    exact = 1 + np.array([0.001, 0.1, 0.001])[:, None, None] * np.array([[-1.0], [1.0]])
    passes = iter([exact + 0.004, exact, exact, exact * np.nan, exact * np.inf])
    monkeypatch.setattr(drift, "residuals", lambda *_: next(passes))
    np.testing.assert_allclose(measure_drift(engine, []), [0, 0.04, 4])
    assert np.isnan(measure_drift(engine, [])).all()
    with pytest.raises(bs.InputError, match="overflow"):
        measure_drift(engine, [])


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
@pytest.mark.slow
def test_the_self_check_notices_packed_passes_that_steer_by_half(monkeypatch, dtype):
    steer = Engine.steer

    def by_half(engine, sequences, tokens, edits, *more):
        halved = [bs.Intervention({site: v / 2 for site, v in edit.vectors.items()}) for edit in edits]
        return steer(engine, sequences, tokens, halved if engine.packed else edits, *more)

    monkeypatch.setattr(Engine, "steer", by_half)
    assert not bs.LanguageModel.load(SMOLLM, dtype=dtype, device="cpu")._engine.packed


@pytest.mark.parametrize(
    "adapter", [None, {"target_modules": ["lm_head"]}, {"modules_to_save": ["lm_head"]}], ids=str
)
def test_large_logits_keep_their_differences(tmp_path, adapter):
    model = tiny.plain_model(tiny.save(tmp_path, "gptj"))
    model.lm_head.bias.data += 768  # where bfloat16 counts in fours
    model.save_pretrained(tmp_path)
    if adapter:
        tmp_path /= "adapter"
        tiny.with_lora(model, **adapter).save_pretrained(tmp_path)
    narrow, wide = (
        bs.LanguageModel.load(tmp_path, dtype=dtype, device="cpu").next_token_probabilities(
            tiny.PROMPTS, [5, 6]
        )[0]
        for dtype in ("bfloat16", "float32")
    )
    assert np.abs(np.diff(np.log(wide))).mean() > 0.5
    np.testing.assert_allclose(np.diff(np.log(narrow)), np.diff(np.log(wide)), atol=0.1)


def test_on_cuda_the_head_gives_float32_logits():
    """Without a GPU, torch can still check the call's arguments and its result's type."""
    with FakeTensorMode(), torch.inference_mode():
        head = torch.nn.Linear(8, 5, device="meta", dtype=torch.bfloat16)
        head._parameters = {"weight": torch.empty(5, 8, device="cuda", dtype=torch.bfloat16), "bias": None}
        logits = precision._logits(head, torch.empty(1, 3, 8, device="cuda", dtype=torch.bfloat16))
    assert (logits.dtype, logits.shape, logits.is_cuda) == (torch.float32, (1, 3, 5), True)


def test_an_overflow_at_load_names_the_dtype(tmp_path):
    model = tiny.plain_model(tiny.save(tmp_path))
    model.model.layers[0].mlp.down_proj.weight.data *= 5e4
    model.save_pretrained(tmp_path)
    with pytest.raises(bs.InputError, match=r"overflow.* float16.*float32"):
        bs.LanguageModel.load(tmp_path, dtype="float16", device="cpu")


@pytest.mark.slow
def test_real_pythia_draws_a_warning_in_bfloat16_and_smollm_does_not():
    with pytest.warns(UserWarning, match=r"In bfloat16.*times the spread.*float32"):
        bs.LanguageModel.load("EleutherAI/pythia-160m", dtype="bfloat16", device="cpu")
    with warnings.catch_warnings(action="error", category=UserWarning):
        lm = bs.LanguageModel.load(SMOLLM, dtype="bfloat16", device="cpu")
    plain = tiny.plain_pass(tiny.plain_model(SMOLLM), lm.tokenizer(tiny.PROMPTS[0]).input_ids)
    assert lm._engine.packed and tiny.worst_error(lm.capture(tiny.PROMPTS).residual[0], plain[0]) < 0.05
