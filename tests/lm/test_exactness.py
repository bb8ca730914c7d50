"""Everything the engine computes equals plain transformers, one prompt at a time."""

import copy
import os
import warnings
from itertools import product

import numpy as np
import pytest
import tiny
import torch

import beliefscope as bs
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.engine.engine import _stable_length
from beliefscope.lm.runners.jobs import Continue, collect
from beliefscope.lm.steering.geometry import answer_axis, output_matrix


def interventions(acts, rng):
    layers, heads = acts.heads.shape[1:3]

    def vector(site):
        values = acts.residual[:, site.layer] if site.head is None else acts.heads[:, site.layer, site.head]
        return rng.normal(size=values.shape[-1]) * np.median(np.abs(values)) * 2

    groups = [
        [bs.Site(layers - 1)],
        [bs.Site(0, 0)],
        [],
        [bs.Site(layers // 2), bs.Site(layers // 2, heads - 1), bs.Site(layers - 1, 1)],
        [bs.Site(layers - 1, 0), bs.Site(layers - 1, 2)],
    ]
    return [bs.Intervention({site: vector(site) for site in sites}) for sites in groups]


def errors(lm, plain, prompts=tiny.PROMPTS, every_position=False):
    ids = [lm.tokenizer(prompt).input_ids for prompt in prompts]
    acts = lm.capture(prompts)
    residual, heads, unsteered = map(np.stack, zip(*(tiny.plain_pass(plain, i) for i in ids), strict=True))
    edits = interventions(acts, np.random.default_rng(0))
    if every_position:
        edits[1::2] = [bs.Intervention(edit.vectors, every_position=True) for edit in edits[1::2]]
    steered = np.array([[tiny.plain_pass(plain, i, edit)[2] for i in ids] for edit in edits])
    assert tiny.worst_error(steered[3], unsteered) > 0.02, "the edit should have an effect to get right"
    ours = lm.next_token_probabilities(prompts, range(steered.shape[-1]), edits)
    return {
        "residual": tiny.worst_error(acts.residual, residual),
        "heads": tiny.worst_error(acts.heads.reshape(heads.shape), heads),
        "steered": tiny.worst_error(ours, steered),
    }


@pytest.fixture(scope="module", params=product(tiny.FAMILIES, tiny.DEVICES), ids="-".join)
def pair(request, tmp_path_factory):
    family, device = request.param
    folder = tiny.save(tmp_path_factory.mktemp(family), family)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lm = bs.LanguageModel.load(folder, device=device)
    fell_back = any("padded batches" in str(warning.message) for warning in caught)
    assert fell_back == (family in tiny.UNPACKABLE), [str(w.message) for w in caught]
    return lm, tiny.plain_model(folder)


@pytest.mark.parametrize("size", [1, 9, 256])
def test_activations_and_steering(pair, size):
    pair[0]._engine.size = size
    assert _stable_length(pair[0]._engine.anatomy) == np.inf, "windows must be tested in the packed mask"
    assert max(errors(*pair).values()) < 1e-4


def test_a_pack_wide_enough_for_tiled_attention(pair):
    lm, plain = pair
    lm._engine.size = 512
    prompts = [f"The {n} city of {n * 7919} is in France" for n in range(24)]
    assert max(errors(lm, plain, prompts).values()) < 1e-4


def test_steering_at_every_position(pair):
    assert errors(*pair, every_position=True)["steered"] < 1e-4


def scales(acts, every_position):
    """Removal and amplification at layers and heads, alone, in a chain, and beside a plain vector."""
    rng, last = np.random.default_rng(0), acts.residual.shape[1] - 1

    def scale(site, factor):
        values = acts.residual[:, site.layer] if site.head is None else acts.heads[:, site.layer, site.head]
        return bs.Scale(3 * (values[0] - values[4]), factor, values.mean(0))

    groups = [
        {bs.Site(1): 4},
        {bs.Site(0, 1): 6},
        {bs.Site(layer): 0 for layer in range(last + 1)},
        {bs.Site(0, 0): 0, bs.Site(1, 1): 5, bs.Site(1, 3): 0, bs.Site(last, 2): -2},
    ]
    edits = [{site: scale(site, factor) for site, factor in group.items()} for group in groups]
    edits.append(edits[3] | {bs.Site(1, 2): rng.normal(size=acts.heads.shape[-1])})
    return [bs.Intervention(edit, every_position=every_position) for edit in edits]


@pytest.mark.parametrize(("size", "every_position"), [(9, False), (256, False), (256, True)])
@torch.no_grad()
def test_scale_equals_plain_hooks_in_packs_and_under_intervene(pair, size, every_position):
    lm, plain = pair
    lm._engine.size = size
    ids, edits = lm.tokenizer(tiny.PROMPTS).input_ids, scales(lm.capture(tiny.PROMPTS), every_position)
    unsteered, *expected = np.array([[tiny.plain_pass(plain, i, e)[2] for i in ids] for e in (None, *edits)])
    assert min(tiny.worst_error(steered, unsteered) for steered in expected) > 0.005
    ours = lm.next_token_probabilities(tiny.PROMPTS, range(unsteered.shape[-1]), edits)
    assert tiny.worst_error(ours, np.array(expected)) < 1e-4
    for edit, steered in zip(edits, expected, strict=True):
        with bs.intervene(plain, edit):
            found = plain(torch.tensor(ids[:1])).logits[0, -1].softmax(-1).numpy()
        assert tiny.worst_error(found, steered[0]) < 1e-4


@torch.no_grad()
def test_the_answer_axis_is_the_one_that_the_logits_read(pair):
    """Whatever gain the final norm has, a step at right angles to the axis leaves the two logits equal."""
    model = copy.deepcopy(pair[1])
    norm = [module for module in model.base_model.children() if "Norm" in type(module).__name__][-1]
    norm.weight.copy_(torch.linspace(0.2, 3, len(norm.weight)))
    axis = torch.tensor(answer_axis(Anatomy.of(model), [5], [6]))
    basis = torch.linalg.qr(torch.stack([axis, torch.ones_like(axis), torch.arange(len(axis)).sin()], 1))[0]
    logits = model.get_output_embeddings()(norm(torch.stack([0 * axis, basis[:, 0], basis[:, 2]])))
    at_origin, along, across = logits[:, 5] - logits[:, 6]
    assert abs(across - at_origin) < 1e-4 and abs(along - at_origin) > 0.5


def test_order_and_company_change_nothing(pair):
    lm, _ = pair
    together = lm.capture(tiny.PROMPTS)
    assert tiny.worst_error(lm.capture(tiny.PROMPTS[::-1]).residual[::-1], together.residual) < 1e-5
    assert tiny.worst_error(lm.capture(tiny.PROMPTS[3:4]).heads, together.heads[3:4]) < 1e-4


@torch.no_grad()
def test_likelihoods_continuations_and_kl(pair):
    lm, plain = pair
    lm._engine.size = 16
    sequences = lm.tokenizer(tiny.PROMPTS).input_ids
    expected = [-plain(torch.tensor([s]), labels=torch.tensor([s])).loss * (len(s) - 1) for s in sequences]
    np.testing.assert_allclose(lm._engine.log_probabilities(sequences), expected, rtol=1e-4)

    grown = [list(sequence) for sequence in sequences]
    for sequence in grown * 4:
        sequence.append(int(tiny.plain_pass(plain, sequence)[2].argmax()))
    continued = collect(Continue("tokens", 4)(lm._engine, sequences, ""))["tokens"]
    assert continued.tolist() == [sequence[-4:] for sequence in grown]

    edit = interventions(lm.capture(tiny.PROMPTS), np.random.default_rng(0))[3]
    p, q = (tiny.plain_pass(plain, sequences[0], e)[2] for e in (None, edit))
    kl = lm._engine.steer(sequences, [0], [edit]).kl[0, 0]
    assert kl == pytest.approx((p * np.log(p / q)).sum(), rel=1e-3, abs=1e-6)


def test_heads_through_the_projection_give_the_attention_output(pair):
    lm, plain = pair
    _, path, name = tiny.FAMILIES[plain.config.model_type]
    projection, seen = plain.get_submodule(f"{path}.1.{name}"), []
    with projection.register_forward_hook(lambda _, __, out: seen.append(out[0, -1].numpy().copy())):
        tiny.plain_pass(plain, lm.tokenizer(tiny.PROMPTS[0]).input_ids)
    heads = lm.capture(tiny.PROMPTS).heads[0, 1]
    total = sum(heads[h] @ output_matrix(lm._engine.anatomy, bs.Site(1, h)) for h in range(len(heads)))
    bias = 0 if projection.bias is None else projection.bias.detach().numpy()
    assert tiny.worst_error(total + bias, seen[0]) < 1e-4


def test_the_model_is_left_as_it_was(pair):
    lm, _ = pair
    errors(*pair)
    for module in lm.model.modules():
        ours = [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
        assert not [hook for hook in ours if hook.__module__.startswith("beliefscope")]
        assert "forward" not in module.__dict__


def test_a_window_that_the_family_ignores_is_ignored(tmp_path):
    folder = tiny.save(tmp_path, "llama", sliding_window=8)
    assert max(errors(bs.LanguageModel.load(folder, device="cpu"), tiny.plain_model(folder)).values()) < 1e-4


def test_a_long_prompt_does_not_change_its_company_under_longrope(tmp_path):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [5.0] * 4, "rope_theta": 1e4}
    folder = tiny.save(
        tmp_path, "phi3", head_dim=8, rope_parameters=rope, original_max_position_embeddings=12
    )
    lm = bs.LanguageModel.load(folder, device="cpu")
    lengths = [len(ids) for ids in lm.tokenizer(tiny.PROMPTS).input_ids]
    assert min(lengths) < 12 < max(lengths)
    assert max(errors(lm, tiny.plain_model(folder)).values()) < 1e-4


LARGE = pytest.mark.skipif(
    not os.environ.get("BELIEFSCOPE_LARGE_MODELS"), reason="BELIEFSCOPE_LARGE_MODELS is not set"
)


@pytest.mark.parametrize(
    "name",
    [
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "gpt2",
        pytest.param("openai-community/gpt2-large", marks=LARGE),
        pytest.param("allenai/OLMo-2-0425-1B-Instruct", marks=LARGE),
    ],
)
def test_real_models(name):
    lm = bs.LanguageModel.load(name, device="cpu")
    assert lm._engine.packed
    found = errors(lm, tiny.plain_model(name), tiny.PROMPTS[:5])
    print(name, found)
    assert max(found.values()) < 1e-4


@pytest.mark.slow
def test_real_pythia_is_as_near_float64_as_plain_transformers_is():
    """Its attention logits are so large that no two float32 passes agree within 1e-4."""
    name, prompts = "EleutherAI/pythia-160m", tiny.PROMPTS[:5]
    lm, plain = bs.LanguageModel.load(name, device="cpu"), tiny.plain_model(name)
    assert lm._engine.packed
    ids = lm.tokenizer(prompts).input_ids
    single = [tiny.plain_pass(plain, i) for i in ids]
    plain.double().set_attn_implementation("sdpa")  # the eager softmax stays in float32
    double = [tiny.plain_pass(plain, i) for i in ids]
    rounding = [
        tiny.worst_error(*(np.stack([p[k] for p in ps]) for ps in (single, double))) for k in range(3)
    ]
    found = errors(lm, plain, prompts)
    print(name, found, "plain float32:", rounding)
    assert max(found.values()) < 2e-3
    assert all(ours < 5 * theirs for ours, theirs in zip(found.values(), rounding, strict=True))
