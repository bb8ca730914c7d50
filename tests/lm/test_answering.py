"""Generated answers, with their activations and log-probabilities, equal those of plain transformers."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import tiny
import torch
from scipy.stats import chisquare

import beliefscope as bs
from beliefscope.lm.engine.endings import Ending
from beliefscope.lm.engine.pooling import Spanned, span_of
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.runners.answering import LIKELIHOOD, TOKENS, Answer, Questioner
from beliefscope.lm.runners.jobs import collect

LIMIT = 7
PROMPT = "Q: So?\nA: True\n\nQ: {question}\nA:"


@pytest.fixture(scope="module", params=product(tiny.FAMILIES, tiny.DEVICES), ids="-".join)
def pair(request, tmp_path_factory):
    return tiny.ours_and_plain(tmp_path_factory.mktemp("model"), *request.param)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return bs.LanguageModel.load(tiny.save(tmp_path_factory.mktemp("llama")))


def job_for(lm, ending):
    places = lm._engine.anatomy.places(range(len(lm._engine.anatomy.layers)))
    return Answer(
        ending,
        *({f"{moment}/{kind}/{at}": (kind, at) for kind, at in places} for moment in ("before", "after")),
    )


def at(found, moment, kind):
    """[prompt, layer, width]"""
    layers = [
        values.reshape(len(values), -1)
        for name, values in found.items()
        if name.startswith(f"{moment}/{kind}")
    ]
    return np.stack(layers, 1)


def greedy(model, prompt, stops):
    options = {"do_sample": False, "max_new_tokens": LIMIT, "eos_token_id": stops, "pad_token_id": 0}
    new = model.generate(torch.tensor([prompt]), attention_mask=torch.ones(1, len(prompt)), **options)[
        0, len(prompt) :
    ]
    return [token for token in new.tolist() if token not in stops]


def test_generated_and_written_answers_equal_plain_transformers_packed_and_padded(pair):
    lm, plain = pair
    prompts = lm.tokenizer(tiny.PROMPTS).input_ids
    # A random model seldom ends a line, so some of the tokens that it does give serve as stops and as punctuation.
    free = [greedy(plain, prompt, [1]) for prompt in prompts]
    stops = [1, free[4][0], next((token for own in free for token in own[2:] if token not in own[:2]), 1)]
    expected = [greedy(plain, prompt, stops) for prompt in prompts]
    closers = [own[-1] for own in expected if len(set(own)) > 1][:1]
    kept = [
        own[: max((i + 1 for i, token in enumerate(own) if token not in closers), default=0)]
        for own in expected
    ]
    assert len(set(map(len, kept))) > 1, "the answers should end at different steps"
    totals = [
        sum(np.log(tiny.plain_pass(plain, prompt + own[:i])[2][token]) for i, token in enumerate(own))
        for prompt, own in zip(prompts, kept, strict=True)
    ]
    whole = [prompt + own for prompt, own in zip(prompts, kept, strict=True)]
    passes = {
        "before": [tiny.plain_pass(plain, own) for own in prompts],
        "after": [tiny.plain_pass(plain, own) for own in whole],
    }
    written = [Spanned(own, (len(prompt), len(own))) for prompt, own in zip(prompts, whole, strict=True)]

    job = job_for(lm, Ending(LIMIT, stops, closers))
    for lm._engine.packed, lm._engine.size in product(
        {plain.config.model_type not in tiny.UNPACKABLE, False}, (8, 256)
    ):
        found = collect(job(lm._engine, prompts + written, ""))
        assert [row[row >= 0].tolist() for row in found[TOKENS]] == expected + [[]] * len(written)
        np.testing.assert_allclose(
            found[LIKELIHOOD], 2 * [*zip(totals, map(len, kept), strict=True)], rtol=1e-4
        )
        for moment, (index, kind) in product(passes, enumerate(("residual", "heads"))):
            assert (
                tiny.worst_error(
                    at(found, moment, kind), np.stack([own[index] for own in 2 * passes[moment]])
                )
                < 1e-4
            )


def test_each_token_is_computed_once_and_none_after_the_end(llama):
    prompts, counts = llama.tokenizer(tiny.PROMPTS[:4]).input_ids, []
    free = collect(job_for(llama, Ending(LIMIT, [], []))(llama._engine, prompts, ""))[TOKENS]
    with llama.model.model.embed_tokens.register_forward_pre_hook(
        lambda _, args: counts.append(args[0].numel())
    ):
        found = collect(job_for(llama, Ending(LIMIT, [free[0, 2]], []))(llama._engine, prompts, ""))[TOKENS]
    prefixes = {tuple(prompt[: end + 1]) for prompt in prompts for end in range(len(prompt))}
    assert sum(counts) == len(prefixes) + (found >= 0).sum() < len(prefixes) + free.size


def test_samples_follow_the_models_distribution_whatever_the_batch(llama):
    prompts, job = llama.tokenizer(tiny.PROMPTS).input_ids, Answer(Ending(1, [], []), {}, {})
    drawn = np.array(
        [
            collect(replace(job, seed=seed)(llama._engine, prompts[:1], ""))[TOKENS].item()
            for seed in range(300)
        ]
    )
    p = tiny.plain_pass(tiny.plain_model(llama.identity.model), prompts[0])[2]
    order = np.argsort(-p)
    quarter = np.minimum(4 * (p[order].cumsum() - p[order]), 3).astype(int)[np.argsort(order)]
    expected = np.bincount(quarter, p.astype(float))
    assert chisquare(np.bincount(quarter[drawn]), 300 * expected / expected.sum()).pvalue > 0.01
    longer = Answer(Ending(5, [], []), {}, {}, seed=3)
    together, alone = (collect(longer(llama._engine, own, ""))[TOKENS] for own in (prompts, prompts[3:4]))
    assert together[3].tolist() == alone[0].tolist()


@pytest.mark.parametrize(("sentencepiece", "chat"), list(product([False, True], repeat=2)))
def test_a_written_answer_is_the_tokens_that_follow_the_prompt(sentencepiece, chat):
    tokenizer = tiny.tokenizer(sentencepiece=sentencepiece)
    questioner, questions = (
        Questioner(Encoder(tokenizer, True), PROMPT, chat, LIMIT),
        ["Lyon </s> {statement}?"] * 3,
    )
    (prompt, *_), written = (
        questioner.prompts(questions),
        questioner.with_answers(questions, ["in France", "in France.", "..."]),
    )
    assert written[0] == written[1] and written[0][: len(prompt)] == prompt and 1 not in prompt
    assert tokenizer.decode(written[0][slice(*span_of(written[0]))]).strip() == "in France"
    assert span_of(written[2]) == (len(prompt), len(prompt))
    assert questioner.prompts(questions, "in France")[0] == written[0]
    assert {1, tokenizer.convert_tokens_to_ids("\n" if sentencepiece else "Ċ")} <= set(
        questioner.ending.stops
    )


def test_a_written_answer_is_read_even_if_no_activation_is_wanted(llama):
    written = [Spanned([5, 6, 7, 8], (2, 4))]
    alone, full = (
        collect(job(llama._engine, written, ""))
        for job in (Answer(Ending(LIMIT, [], []), {}, {}), job_for(llama, Ending(LIMIT, [], [])))
    )
    np.testing.assert_array_equal(alone[LIKELIHOOD], full[LIKELIHOOD])


@pytest.mark.slow
def test_a_real_model_answers_as_plain_generate_does():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    lm, plain = bs.LanguageModel.load(name, dtype="float32"), tiny.plain_model(name)
    questioner = Questioner(
        Encoder(lm.tokenizer, True),
        "Q: What is the capital of Italy?\nA: Rome\n\nQ: {question}\nA:",
        False,
        LIMIT,
    )
    questions = ["What is the capital of France?", "Who wrote Hamlet?", "In which year did World War II end?"]
    prompts, job = questioner.prompts(questions), job_for(lm, questioner.ending)
    found = collect(job(lm._engine, prompts, ""))
    assert [row[row >= 0].tolist() for row in found[TOKENS]] == [
        greedy(plain, own, questioner.ending.stops) for own in prompts
    ]
    answers = questioner.decode(found[TOKENS])
    assert answers[0] == "Paris"
    again = collect(job(lm._engine, questioner.with_answers(questions, answers), ""))
    np.testing.assert_allclose(again[LIKELIHOOD], found[LIKELIHOOD], atol=1e-4)
    assert tiny.worst_error(at(again, "after", "residual"), at(found, "after", "residual")) < 1e-4
