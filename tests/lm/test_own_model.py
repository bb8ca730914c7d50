"""`intervene` on a model object of the user's, however they call it."""

import warnings

import numpy as np
import pytest
import tiny
import torch
from transformers import GenerationConfig

import beliefscope as bs

EDIT = bs.Intervention({bs.Site(0): np.linspace(-3, 3, 32), bs.Site(1, 1): np.ones(12)})
PROMPT = torch.tensor([[0, 5, 6, 7, 8, 5, 6, 7, 8, 5, 6]])
OPTIONS = {"max_new_tokens": 8, "do_sample": False, "pad_token_id": 1, "eos_token_id": None}


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def model(tmp_path):
    return tiny.plain_model(tiny.save(tmp_path))


def by_hand(model, layer, vector):
    """Greedy tokens, with a plain hook that edits the prompt's last token and all after it."""

    def edit(_module, _args, output):
        output[:, PROMPT.shape[1] - 1 :] += torch.tensor(vector).float()

    tokens = PROMPT
    with layer.register_forward_hook(edit):
        for _ in range(OPTIONS["max_new_tokens"]):
            tokens = torch.cat([tokens, model(tokens, use_cache=False).logits[:, -1:].argmax(-1)], 1)
    return tokens.tolist()


@pytest.mark.parametrize(
    "way",
    [
        {},
        {"use_cache": False},
        {"prefill_chunk_size": 3},
        {"prompt_lookup_num_tokens": 3},
        {"cache_implementation": "static"},
    ],
    ids=str,
)
def test_generate_steers_the_same_tokens_however_it_feeds_them(model, way):
    vector = np.linspace(-3, 3, 32)
    expected = by_hand(model, model.model.layers[0], vector)
    assert expected != model.generate(PROMPT, **OPTIONS).tolist()
    with bs.intervene(model, bs.Intervention({bs.Site(0): vector})):
        assert model.generate(PROMPT, **OPTIONS, **way).tolist() == expected
    assert "generate" not in vars(model)


@pytest.mark.parametrize(
    ("family", "layers", "settings"),
    [
        ("mamba", "backbone.layers", {"state_size": 4}),
        ("rwkv", "rwkv.blocks", {}),
        (
            "recurrent_gemma",
            "model.layers",
            {"num_attention_heads": 2, "lru_width": 16, "intermediate_size": 16},
        ),
    ],
)
def test_generate_with_a_recurrent_state(tmp_path, family, layers, settings):
    model = tiny.plain_model(tiny.save(tmp_path, family, hidden_size=16, num_hidden_layers=3, **settings))
    vector, steps = np.linspace(-3, 3, 16), []
    model.get_submodule(layers)[1].register_forward_pre_hook(lambda _, args: steps.append(args[0][0, -1]))
    with bs.intervene(model, bs.Intervention({bs.Site(0): vector})):
        tokens = model.generate(PROMPT, **OPTIONS)
    steered, steps = torch.stack(steps), []
    for end in range(PROMPT.shape[1], tokens.shape[1]):
        model(tokens[:, :end], use_cache=False)
    # The first layer's own output depends on the tokens alone, so each step differs by exactly the vector.
    np.testing.assert_allclose(steered - torch.stack(steps), np.tile(vector, (8, 1)), atol=1e-3)


@pytest.mark.parametrize("where", ["argument", "configuration", "model"])
def test_guidance_is_refused_wherever_it_is_set(model, where):
    guided = GenerationConfig(guidance_scale=2.0, **OPTIONS)
    given = {"argument": {"guidance_scale": 2.0}, "configuration": {"generation_config": guided}, "model": {}}
    if where == "model":
        model.generation_config = guided
    with bs.intervene(model, EDIT), pytest.raises(bs.InputError, match="guidance_scale"):
        model.generate(PROMPT, **given[where])


@pytest.mark.parametrize("beams", [1, 3])
def test_a_left_padded_batch_generates_as_its_rows_do(model, beams):
    batch = torch.cat([PROMPT, PROMPT.roll(4)])
    mask = torch.ones_like(batch)
    mask[1, :4] = 0
    with bs.intervene(model, EDIT):
        together = model.generate(batch, attention_mask=mask, num_beams=beams, **OPTIONS)
        alone = model.generate(batch[1:, 4:], num_beams=beams, use_cache=False, **OPTIONS)
    assert together[1, 4:].tolist() == alone[0].tolist()


@pytest.mark.parametrize("in_place", [False, True])
def test_a_model_that_was_compiled_and_has_run(model, in_place):
    expected = tiny.plain_pass(model, PROMPT[0].tolist(), EDIT)
    compiled = model.compile(backend="eager") or model if in_place else torch.compile(model, backend="eager")
    unsteered = compiled(PROMPT).logits
    with bs.intervene(compiled, EDIT):
        assert tiny.worst_error(compiled(PROMPT).logits[0, -1].softmax(-1).numpy(), expected[2]) < 1e-4
    torch.testing.assert_close(compiled(PROMPT).logits, unsteered)
    lm = bs.LanguageModel(compiled, tiny.tokenizer())
    plain = tiny.plain_pass(tiny.plain_model(model.name_or_path), lm.tokenizer(tiny.PROMPTS[0]).input_ids)
    assert lm._engine.packed and tiny.worst_error(lm.capture(tiny.PROMPTS).residual[0], plain[0]) < 1e-4


@pytest.mark.parametrize("by_name", [True, False])
def test_opt_steers_the_short_row_of_a_right_padded_batch(tmp_path, by_name):
    size = {"hidden_size": 32, "word_embed_proj_dim": 32, "num_hidden_layers": 3, "num_attention_heads": 4}
    model = tiny.plain_model(tiny.save(tmp_path, "opt", **size, ffn_dim=16))
    batch, edit = PROMPT.repeat(2, 1), bs.Intervention({bs.Site(1): np.linspace(-3, 3, 32)})
    mask = (torch.arange(11) < torch.tensor([[11], [6]])).long()
    with bs.intervene(model, edit):
        together = (model(batch, attention_mask=mask) if by_name else model(batch, mask)).logits[1, 5]
        alone = model(PROMPT[:, :6]).logits[0, -1]
    torch.testing.assert_close(together, alone)
    assert not torch.allclose(alone, model(PROMPT[:, :6]).logits[0, -1], atol=1e-2)


def test_a_language_model_inside_intervene_steers_every_prompt(model):
    lm, plain = bs.LanguageModel(model, tiny.tokenizer()), tiny.plain_model(model.name_or_path)
    expected = [tiny.plain_pass(plain, ids, EDIT) for ids in lm.tokenizer(tiny.PROMPTS).input_ids]
    residual, _, probabilities = map(np.stack, zip(*expected, strict=True))
    with bs.intervene(model, EDIT):
        assert tiny.worst_error(lm.capture(tiny.PROMPTS).residual, residual) < 1e-4
        found = lm.next_token_probabilities(tiny.PROMPTS, range(probabilities.shape[1]))[0]
    assert (
        tiny.worst_error(found, probabilities)
        < 1e-4
        < tiny.worst_error(lm.capture(tiny.PROMPTS).residual, residual)
    )


def test_a_square_mask_shows_the_last_tokens_and_another_is_refused(model):
    real = torch.arange(11) < torch.tensor([[11], [6]])
    square = torch.where(real[:, None, None] & torch.ones(11, 11).bool().tril(), 0, -1e9)
    with bs.intervene(model, EDIT):
        together = model(PROMPT.repeat(2, 1), attention_mask=square).logits
        torch.testing.assert_close(together[1, 5], model(PROMPT[:, :6]).logits[0, -1])
        with pytest.raises(bs.InputError, match="attention mask"):
            model(PROMPT[:, 6:], attention_mask=square[:1, :, 6:])


def test_a_generate_that_was_taken_before_the_context_draws_a_warning(model):
    generate = model.generate
    with bs.intervene(model, EDIT):
        with warnings.catch_warnings(action="error", category=UserWarning):
            expected = model.generate(PROMPT, **OPTIONS).tolist()
        with pytest.warns(UserWarning, match="before `intervene` began"):
            assert generate(PROMPT, **OPTIONS).tolist() == expected


def test_the_decoder_can_be_called_by_itself(model):
    with bs.intervene(model, EDIT):
        torch.testing.assert_close(model.lm_head(model.model(PROMPT).last_hidden_state), model(PROMPT).logits)


def test_a_hook_that_the_model_bypasses_is_refused(model):
    attention = model.model.layers[1].self_attn
    attention.forward = lambda hidden_states, **_: (torch.zeros_like(hidden_states), None)
    with pytest.raises(bs.InputError, match=r"heads of layer 1.*ran 0 times"), bs.intervene(model, EDIT):
        model(PROMPT)
    with pytest.raises(bs.InputError, match=r"heads of layer 1.*ran 0 times"):
        bs.LanguageModel(model, tiny.tokenizer())


def test_training_mode_after_loading_is_refused(model):
    lm = bs.LanguageModel(model, tiny.tokenizer())
    lm.model.train()
    for call in (lambda: lm.capture(tiny.PROMPTS), lambda: lm.next_token_probabilities(tiny.PROMPTS, [1])):
        with pytest.raises(bs.InputError, match=r"model\.eval\(\)"):
            call()
