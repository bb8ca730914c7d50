"""`Detector.watch` and `beliefscope chat`, against plain `generate` and `check`."""

import io
import shutil
import threading

import numpy as np
import pytest
import tiny
import torch
from edited_exports import PROBE, random_probe
from workspaces import MODEL

import beliefscope as bs
from beliefscope.cli.chat import marked
from beliefscope.cli.main import main
from beliefscope.exports.watching import Sentence

ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Tell me about Lyon."}]
REPLY = "Lyon is in France. Dr. Ng lives there, e.g. in May. It is 3.5 km wide! It is not in Peru."
pytestmark = pytest.mark.filterwarnings("ignore:Do not rely")


@pytest.fixture
def lm(audited, monkeypatch):
    monkeypatch.chdir(audited.root)
    return bs.LanguageModel.load(MODEL)


def reciting(lm, reply):
    """Options with which `generate` writes this reply, and then ends."""
    start = len(lm.tokenizer.apply_chat_template(ASKED, add_generation_prompt=True)["input_ids"])
    script = [
        *lm.tokenizer(reply, add_special_tokens=False).input_ids,
        lm.model.generation_config.eos_token_id,
    ]
    return {
        "prefix_allowed_tokens_fn": lambda _, ids: [script[len(ids) - start]],
        "max_new_tokens": 300,
    }, script


@pytest.mark.parametrize("options", [{}, {"do_sample": True, "temperature": 2.0, "repetition_penalty": 1.3}])
def test_it_gives_the_tokens_of_generate_and_their_own_probabilities(lm, options):
    detector = bs.Detector.load(PROBE, lm)
    prompt = lm.tokenizer.apply_chat_template(ASKED, add_generation_prompt=True, return_tensors="pt")
    torch.manual_seed(0)
    plain = lm.model.generate(
        **prompt, max_new_tokens=60, output_logits=True, return_dict_in_generate=True, **options
    )
    torch.manual_seed(0)
    sentences, tokens = (
        list(detector.watch(ASKED, 60, **options)),
        plain.sequences[0, prompt["input_ids"].shape[1] :],
    )
    assert [token for own in sentences for token in own.tokens] == tokens.tolist()
    expected = torch.cat(plain.logits).log_softmax(-1)[range(len(tokens)), tokens]
    np.testing.assert_allclose([p for own in sentences for p in own.log_probabilities], expected, atol=1e-5)


@pytest.mark.parametrize(("packed", "whole_context"), [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize(
    ("reply", "others"),
    [
        (REPLY, []),
        ('He said, "Tin is soft. Lyon is old. So is Rome." Then he left. It is late.', []),
        ('Tin is soft (it bends. It melts. It is grey). One is 5" long. One is 6" wide. That is all.', []),
        ("Facts:\n\n1. Tin is a metal.\n2. Zürich isn't 東京\n- Lima is dry", []),
        (
            "# Lyon\nIt is old.\n\n```\nA is b. C is d.\n```\n\n1. It is big. So is Nice.",
            ["# Lyon", "```\nA is b. C is d.\n```"],
        ),
        (
            "See this. Yes.\n\n| A is b. C is d. | E |\n|---|---|\n| F | G |\n",
            ["| A is b. C is d. | E |\n|---|---|\n| F | G |"],
        ),
        (
            "<think>Lyon is old. Hm. So.</think>\nLyon is old. It is big.",
            ["<think>Lyon is old. Hm. So.</think>"],
        ),
    ],
)
def test_it_gives_the_scores_of_check_and_the_whole_reply(lm, reply, others, packed, whole_context, tmp_path):
    detector, (options, script) = (
        bs.Detector.load(random_probe(tmp_path, whole_context=whole_context), lm),
        reciting(lm, reply),
    )
    lm._engine.packed = packed
    found, expected = (
        list(detector.watch(ASKED, **options)),
        detector.check([*ASKED, {"role": "assistant", "content": reply}]),
    )
    scored = [own for own in found if own.reason != "not prose"]
    assert [(own.text, own.reason) for own in scored] == list(
        zip(expected["statement"], expected["reason"], strict=True)
    )
    np.testing.assert_allclose([own.logit for own in scored], expected["logit"], atol=1e-3)
    assert [own.text for own in found if own.reason == "not prose"] == others
    assert "".join(own.before + own.text for own in found) == reply.rstrip()
    assert [token for own in found for token in own.tokens] == script


def test_a_sentence_comes_as_it_ends_and_leaving_the_loop_stops_the_model(lm):
    detector, (options, script), sizes = bs.Detector.load(PROBE, lm), reciting(lm, REPLY), []
    lm.model.model.embed_tokens.register_forward_pre_hook(lambda _, args: sizes.append(args[0].numel()))
    threads = threading.active_count()
    for sentence in detector.watch(ASKED, **options):
        first, steps = sentence, sizes.count(1)
        break
    assert first.text == "Lyon is in France." and steps == sizes.count(1) < len(first.tokens) + 8 < len(
        script
    )
    assert threading.active_count() == threads and not lm.model._forward_hooks


def test_the_context_of_a_sentence_is_not_computed_again(lm):
    detector, (options, _), sizes = bs.Detector.load(PROBE, lm), reciting(lm, "It is a metal. " * 12), []
    lm.model.model.embed_tokens.register_forward_pre_hook(lambda _, args: sizes.append(args[0].numel()))
    assert len(list(detector.watch(ASKED, **options))) == 12
    _, first, *later = (size for size in sizes if size > 1)
    assert len(set(later)) == 1 and later[0] < first


@pytest.mark.parametrize(
    ("messages", "options", "message"),
    [
        ([*ASKED, {"role": "assistant", "content": "Hi."}], {}, "ends before"),
        (" ", {}, "ends before"),
        (ASKED, {"max_new_tokens": 5000}, "takes at most"),
        (ASKED, {"num_beams": 2}, "one token of one reply"),
        (ASKED, {"prompt_lookup_num_tokens": 3}, "one token of one reply"),
    ],
)
def test_what_cannot_be_watched_is_refused(lm, messages, options, message):
    with pytest.raises(bs.InputError, match=message):
        list(bs.Detector.load(PROBE, lm).watch(messages, **options))


def test_chat_keeps_the_conversation(lm, monkeypatch, capsys, tmp_path):
    seen, watch = [], bs.Detector.watch
    monkeypatch.setattr(
        bs.Detector,
        "watch",
        lambda self, turns, **more: seen.append(list(turns)) or watch(self, turns, **more),
    )
    monkeypatch.setattr("sys.stdin", io.StringIO("Hello\n\nGo on\n"))
    assert main(["chat", "--tokens", "12", "--system", "Be brief."]) == 0
    assert [turn["role"] for turn in seen[1]] == ["system", "user", "assistant", "user"]
    out = capsys.readouterr().out
    assert "[not judged: " in out and "\x1b" not in out
    assert main(["chat", "Hi", "--model", str(tiny.save(tmp_path / "other", seed=1))]) == 2
    assert (
        main(["chat", "Hi", "--tokens", "3", "--model", str(shutil.copytree(MODEL, tmp_path / "moved"))]) == 0
    )


@pytest.mark.parametrize(
    ("p_true", "reason", "plain", "coloured"),
    [
        (0.9, "", " A[2J b.", " A[2J b."),
        (0.1, "", " A[2J b. [likely false: 0.10]", " \x1b[31mA[2J b. [likely false: 0.10]\x1b[0m"),
        (0.6, "unsure", " A[2J b. [unsure: 0.60]", " \x1b[33mA[2J b. [unsure: 0.60]\x1b[0m"),
        (
            np.nan,
            "question",
            " A[2J b. [not judged: question]",
            " \x1b[2mA[2J b. [not judged: question]\x1b[0m",
        ),
    ],
)
def test_a_doubtful_sentence_is_marked_and_cannot_control_the_terminal(p_true, reason, plain, coloured):
    sentence = Sentence("A\x1b[2J b.", p_true, 0.0, reason, [], [], " ")
    assert (marked(sentence, False), marked(sentence, True)) == (plain, coloured)
