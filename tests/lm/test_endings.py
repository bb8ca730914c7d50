"""An answer ends where a reader, and transformers, would end it, and reasoning is no part of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import reciting
import tiny
import torch
from gauntlet.trial import default_params

import beliefscope as bs
from beliefscope.activations.computing import compute
from beliefscope.activations.session import Session
from beliefscope.activations.shards import row_key
from beliefscope.activations.task_work import work_of
from beliefscope.activations.tasks import Task
from beliefscope.lm.engine.endings import Ending
from beliefscope.lm.engine.greedy import end_tokens, greedy_tokens
from beliefscope.lm.engine.pooling import span_of
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.loading.weights import identify
from beliefscope.lm.runners.answering import LIKELIHOOD, TOKENS, Answer, Questioner
from beliefscope.lm.runners.jobs import collect
from beliefscope.text.reasoning import after_reasoning, without_reasoning
from beliefscope.workspace.layout import Workspace

PROMPT, THINK = "Q: {question}\nA:", ["<think>", "</think>"]
TASK = Task("asked", "Q: {statement}\nA:", output="text", chat=False, max_tokens=12, short=True)
ROWS = pd.DataFrame({"id": ["a"], "statement": "Well?", "context": "", "opening": "", "text": ""})


def asked(folder, limit=12):
    lm = bs.LanguageModel.load(folder, device="cpu")
    encoder = Encoder(lm.tokenizer, True, end_tokens(lm.model.generation_config))
    questioner = Questioner(encoder, PROMPT, False, limit)
    job = Answer(questioner.ending, {"before": ("residual", 1)}, {"after": ("residual", 1)})
    return questioner, collect(job(lm._engine, questioner.prompts(["Well?"]), ""))


@pytest.mark.parametrize(
    ("spec", "answer", "skipped", "counted"),
    [
        ({"reply": " C++\n\nQ"}, "C++", "", " C++\n\n"),
        ({"reply": " Mercury (planet)\nQ"}, "Mercury (planet)", "", " Mercury (planet)\n"),
        (
            {"reply": "\n<think>Hmm</think> Lima\n\nQ", "added": THINK},
            "Lima",
            "\n<think>Hmm</think>",
            " Lima",
        ),
        ({"reply": "\nLima.\nQ"}, "Lima.", "\n", "Lima"),
        ({"reply": " Paris.\nQ"}, "Paris.", "", " Paris"),
        (
            {"reply": " France<|done|> or Spain", "added": ["<|done|>"], "eos": ["<|done|>"]},
            "France",
            "",
            " France",
        ),
        ({"reply": " Lima STOP Quito", "eos": ["ĠSTOP"]}, "Lima", "", " Lima"),
        (
            {"reply": "<think>\nHmm</think> France", "added": THINK},
            "France",
            "<think>\nHmm</think>",
            " France",
        ),
        (
            {"reply": "[THINK]Peru?\n[/THINK]\n\nIn Chad\nQ", "special": ["[THINK]", "[/THINK]"]},
            "In Chad",
            "[THINK]Peru?\n[/THINK]\n\n",
            "In Chad",
        ),
    ],
)
def test_an_answer_and_its_numbers_are_those_of_plain_transformers(tmp_path, spec, answer, skipped, counted):
    questioner, found = asked(reciting.save(tmp_path, **spec))
    assert questioner.decode(found[TOKENS]) == [answer] and not questioner.were_cut(found[TOKENS]).any()
    plain, tokenizer = tiny.plain_model(tmp_path), questioner.encoder.tokenizer
    before, own = (
        questioner.prompts(["Well?"])[0] + tokenizer(skipped).input_ids,
        tokenizer(counted).input_ids,
    )
    total = sum(np.log(tiny.plain_pass(plain, before + own[:at])[2][token]) for at, token in enumerate(own))
    np.testing.assert_allclose(found[LIKELIHOOD][0], [total, len(own)], atol=1e-5)
    assert tiny.worst_error(found["after"][0], tiny.plain_pass(plain, before + own)[0][1]) < 1e-4


@pytest.mark.parametrize(
    ("spec", "limit"),
    [({"reply": "<think>\nHmm</think> France", "added": THINK}, 3), ({"reply": "<think>\nFrance"}, 12)],
)
def test_unfinished_reasoning_is_no_answer(tmp_path, spec, limit):
    questioner, found = asked(reciting.save(tmp_path, **spec), limit)
    (text,) = questioner.decode(found[TOKENS])
    assert text.startswith("<think>\n") and after_reasoning(text) is None
    assert found[LIKELIHOOD].tolist() == [[0, 0]] and (found["after"] == found["before"]).all()


def test_a_line_that_ends_with_the_last_allowed_token_is_not_cut(tmp_path):
    reciting.save(tmp_path, " C++\n\nQ")
    for limit, is_cut in ((1, True), (2, False)):
        questioner, found = asked(tmp_path, limit)
        assert questioner.were_cut(found[TOKENS]).tolist() == [is_cut]


@pytest.mark.parametrize("opening", ["<think>\n", "<think>"])
def test_reasoning_that_the_template_opens_is_closed_and_a_written_answer_loses_its_own(opening):
    template = tiny.CHAT + "{% if add_generation_prompt %}" + opening + "{% endif %}"
    questioner = Questioner(Encoder(tokenizer := tiny.tokenizer(), template), PROMPT, True, 8)
    assert tokenizer.decode(questioner.prompts(["Well?"])[0]).endswith("assistant\n<think>\n\n</think>\n\n")
    written = questioner.with_answers(["Well?"] * 2, ["<think>Peru.</think> France", "<think>France"])
    assert [tokenizer.decode(own[slice(*span_of(own))]) for own in written] == ["France", ""]


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("Paris ", "Paris "),
        ("It is `Peru.\n</think>\n\nParis", "Paris"),
        (
            "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>Paris<|return|>",
            "Paris",
        ),
        ("<think>Hm</think>\n<answer>Paris</answer>", "Paris"),
        ("<think>Hm</think> Lyon <think>Or", None),
        ("<|channel|>analysis<|message|>Paris", None),
        ("Close it with `</think>`.", "Close it with `</think>`."),
    ],
)
def test_what_follows_the_reasoning(text, reply):
    assert after_reasoning(text) == reply


def test_what_was_said_around_reasoning_is_kept_for_scoring():
    assert (
        without_reasoning("A is. <think>x</think> B is. <think>y</think> C is.") == "A is.\n\nB is.\n\nC is."
    )


@pytest.mark.parametrize(
    ("spec", "answer", "is_reused"),
    [
        ({"reply": " France\nQ"}, "France", True),
        ({"reply": " C++\n\nQ"}, "C++", False),
        ({"reply": " France<|done|> or Spain", "added": ["<|done|>"], "eos": ["<|done|>"]}, "France", False),
        ({"reply": "<think>\nHmm</think> France", "added": THINK}, "France", False),
    ],
)
def test_a_row_from_the_first_rules_is_reused_only_if_it_is_still_right(
    tmp_path, capsys, spec, answer, is_reused
):
    folder = str(reciting.save(tmp_path / "model", **spec))
    session = Session(Workspace(tmp_path), default_params(), folder, identify(folder, device="cpu"))
    work, encoder = work_of(session, TASK, ROWS), session.encoder
    stops = [
        *encoder.special_tokens,
        *(token for token, text in enumerate(encoder.token_texts) if "\n" in text),
    ]
    old = collect(
        session.runner.map(Answer(Ending(12, stops, []), {}, {}, TASK.prefix()), work.sequences, "")
    )
    work.pool.add([([row_key(work.sequences[0])], ["a"], old)], work.precision, work.attributes)
    for to_compute in (int(not is_reused), 0):
        assert compute(session, [(TASK, ROWS)], tmp_path / "ask")["text"].tolist() == [answer]
        assert f"1 prompts, {to_compute} to compute" in capsys.readouterr().err


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("reply", "to_compute"), [("\nLima", 1), ("Lima\nQ", 0)])
def test_a_row_that_stopped_at_a_leading_line_break_is_not_reused(
    tmp_path, capsys, version, reply, to_compute
):
    folder = str(reciting.save(tmp_path / "model", reply))
    session = Session(Workspace(tmp_path), default_params(), folder, identify(folder, device="cpu"))
    work, ending = work_of(session, TASK, ROWS), Questioner(session.encoder, PROMPT, False, 12).ending
    old = collect(
        session.runner.map(Answer(replace(ending, texts=()), {}, {}, TASK.prefix()), work.sequences, "")
    )
    key = row_key(work.sequences[0])
    work.pool.add(
        [([key if version == 1 else work._key(key, 2)], ["a"], old)], work.precision, work.attributes
    )
    assert compute(session, [(TASK, ROWS)], tmp_path / "ask")["text"].tolist() == ["Lima"]
    assert f"1 prompts, {to_compute} to compute" in capsys.readouterr().err


def test_a_run_says_how_to_let_the_model_finish(tmp_path):
    folder = str(reciting.save(tmp_path / "model", "<think>\nHmm</think> France", THINK))
    session = Session(Workspace(tmp_path), default_params(), folder, identify(folder, device="cpu"))
    with pytest.warns(UserWarning, match="did not finish its reasoning in 1 of 1 .*`max_tokens`"):
        compute(session, [(replace(TASK, max_tokens=3), ROWS)], tmp_path / "ask")


@pytest.mark.parametrize(
    "settings", [{"repetition_penalty": 5.0}, {"no_repeat_ngram_size": 1, "num_beams": 2}]
)
@pytest.mark.parametrize("adapted", [False, True])
def test_greedy_decoding_ignores_the_checkpoints_settings(tmp_path, settings, adapted):
    model, prompt = tiny.plain_model(tiny.save(tmp_path)), list(range(4, 300))
    model.generation_config.update(**settings)
    model, expected = tiny.with_lora(model) if adapted else model, []
    for _ in range(6):
        expected.append(int(model(torch.tensor([prompt + expected])).logits[0, -1].argmax()))
    assert greedy_tokens(model, prompt, 6) == expected
    afterwards = model.generate(torch.tensor([prompt]), max_new_tokens=6, do_sample=False, pad_token_id=0)
    assert afterwards[0, len(prompt) :].tolist() != expected


@pytest.mark.parametrize("end", ["<|done|>", "<|im_end|>"])
def test_a_reply_stops_at_an_end_token_that_the_tokenizer_does_not_list(end):
    tokenizer = tiny.tokenizer()
    tokenizer.add_tokens(["<|done|>"])
    encoder = Encoder(tokenizer, True, [tokenizer.convert_tokens_to_ids("<|done|>")])
    assert encoder.decode_reply(tokenizer(f"0.9{end}1", add_special_tokens=False).input_ids) == "0.9"
