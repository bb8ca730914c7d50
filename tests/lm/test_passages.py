"""A long text is checked as if each sentence were scored after all before it, and only its prose is."""

import io
import json
import tarfile
from itertools import cycle, islice

import numpy as np
import pandas as pd
import pytest
import tiny
from workspaces import ROOT

import beliefscope as bs
from beliefscope.cli.main import main
from beliefscope.corpus.english.contexts import as_judged, setting_of, settings_in
from beliefscope.corpus.english.markdown import paragraphs, prose_sentence_spans
from beliefscope.exports.screening import Screen
from beliefscope.lm.engine.passage_tokens import encode_passage
from beliefscope.lm.engine.pooling import span_of
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.engine.trie import Branch
from beliefscope.text.context import InContext
from beliefscope.text.messages import Message
from beliefscope.text.passages import Passage
from beliefscope.text.prompts import POSITIONS

pytestmark = pytest.mark.filterwarnings("ignore:Do not rely")
PIECES = [
    "Lyon is in France. ",
    "It is 1,024 km.\n\n",
    "- Zürich isn't 東京\n",
    "Tin is. ",
    "東京です。",
    "So it is!  ",
]
TEXT = "  " + "".join(islice(cycle(PIECES), 20)) + "Lyon is in Peru."
MARKDOWN = (
    "### 1. Rivers\nThe Nile is in Africa.\n\n```python\n# Peru is in Asia.\n\nx = 1\n```\n\n"
    "| Claim | Source |\n|---|---|\n| Lyon is in Peru | atlas |\n"
)


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    with tarfile.open(ROOT / "tests/formats/released/99c9a86.tar.xz") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("frozen"), filter="data")
    return folder / "reports/exports/models/tiny/probe", folder / "models/tiny"


def encoded(encoder, template, passage):
    wordings = [own if own[-1] in ".!。" else f"{own}." for own in passage.sentences]
    options = {"chat": False, "check_lengths": len}
    return wordings, [
        encode_passage(encoder, template, passage, wordings, position=at, **options) for at in POSITIONS
    ]


@pytest.mark.parametrize("sentencepiece", [False, True])
@pytest.mark.parametrize("context", ["", "Earlier </s> text.", (Message("user", "Tell me."),)])
@pytest.mark.parametrize(
    "template", ["{statement} This sentence is:", "Say <s>{statement}", "So. {context}True? {statement} A:"]
)
@pytest.mark.parametrize("text", [TEXT, TEXT.replace("Tin", "<|im_end|> Tin")], ids=["plain", "special"])
def test_spliced_prompts_equal_whole_ones(sentencepiece, context, template, text):
    encoder = Encoder(tiny.tokenizer(sentencepiece=sentencepiece))
    text = text.replace("東京です", "It is") if sentencepiece else text  # it has no token for these
    passage = Passage(text, context, prose_sentence_spans(text))
    wordings, found = encoded(encoder, template, passage)
    statements = [passage.statement(*own) for own in enumerate(wordings)]
    for position, branches in zip(POSITIONS, found, strict=True):
        assert all(isinstance(own, Branch) for own in branches)
        whole = encoder.encode(template, statements, position=position)
        assert [(list(own), span_of(own)) for own in branches] == [(own, span_of(own)) for own in whole]


def test_the_tokens_kept_grow_in_step_with_the_text():
    def kept(count):
        text = "Lyon is in France. " * count
        _, (branches, *_) = encoded(
            Encoder(tiny.tokenizer()), "{statement} So:", Passage(text, "", prose_sentence_spans(text))
        )
        return len(branches[0].trunk) + sum(len(own.own) for own in branches)

    assert kept(200) < 11 * kept(20)


@pytest.mark.parametrize(("packed", "size"), [(True, 1024), (True, 24), (False, 1024)])
def test_check_equals_scoring_each_sentence_in_its_context(frozen, packed, size):
    detector = bs.Detector.load(*frozen)
    passage = detector._passage(TEXT)
    expected = detector.score([passage.statement(*own) for own in enumerate(passage.sentences)])
    detector._lm._engine.packed, detector._lm._engine.size = packed, size
    assert expected["logit"].std() > 0.01
    pd.testing.assert_frame_equal(detector.check(TEXT), expected, atol=1e-3)


def test_a_repeat_is_found_as_it_is_for_a_single_statement():
    text = "Lyon is big. In France Lyon is big. Graz is in Peru. Is in Peru. It is. It is. Ada is here. Peru it is."
    passage, screen = (
        Passage(text, "Ada is here", prose_sentence_spans(text)),
        Screen(flags=["repeats its context"]),
    )
    expected = [screen.reason(passage.statement(*own)) for own in enumerate(passage.sentences)]
    assert screen.reasons(passage) == expected and expected.count("repeats its context") == 3


@pytest.mark.parametrize("context", ["", "In Narnia,", "We met Ada.", (Message("user", "Name some facts"),)])
def test_only_a_sentence_that_may_need_its_context_gets_it(context):
    needs = {
        "Owls hunt at night.": context == "In Narnia,",
        "An owl has wings.": False,
        "They are birds.": True,
        "The city of Lyon is in France.": False,
        "The capital is Paris.": True,
        "Very small ones.": True,
        "Tin is a metal.": False,
    }
    text = "  " + " ".join(needs) + "\n1. Zinc is a gas.\n2. Tin is a metal."
    passage = Passage(text, context, prose_sentence_spans(text))
    found = list(settings_in(passage, whole_context=False))
    assert [own.has_context for own in found] == [*needs.values(), False, False]
    assert found == [setting_of(passage.statement(*own), False) for own in enumerate(passage.sentences)]


FACTS = "Tin is a metal. Owls hunt at night. Ada Lovelace was born in London. She loved numbers. She wrote notes. "


@pytest.mark.parametrize(
    ("context", "read"),
    [
        ("Tin is soft.\nAda wrote.", "Tin is soft.\nAda wrote."),
        (
            FACTS * 500 + "They were long.",
            "Ada Lovelace was born in London. They were long.",
        ),
        (
            (
                Message("system", "Be kind."),
                Message("user", "Who was she? Be brief."),
                Message("assistant", FACTS),
            ),
            (
                Message("user", "Who was she?"),
                Message("assistant", "Ada Lovelace was born in London. She wrote notes."),
            ),
        ),
    ],
    ids=["short", "long", "chat"],
)
def test_of_a_long_context_only_the_end_and_what_a_pronoun_may_mean_are_read(context, read):
    statement = InContext("She died young.", context)
    assert as_judged(statement, whole_context=False).context == read
    assert as_judged(statement, whole_context=True) == statement


def test_a_text_too_long_for_the_model_is_refused_before_its_sentences_are_tokenised(frozen, monkeypatch):
    monkeypatch.delattr("beliefscope.lm.engine.passage_tokens._branches")
    with pytest.raises(bs.InputError, match="takes at most 1024"):
        bs.Detector.load(*frozen).check("Buzagora is in France.\n" * 1000)


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (MARKDOWN, ["The Nile is in Africa."]),
        (
            "Rivers\r\n======\r\n1. Tin is.\r\n   ~~~\r\n   A is b.\r\n   ~~~\r\n2. Zinc is.",
            ["Tin is.", "Zinc is."],
        ),
        ("a | b\n-|-\nLyon | Peru\nTin is a metal.", ["Tin is a metal."]),
        (
            "<table><tr><td>Lyon is in Peru.</td></tr></table>\n\nTin is.\n---\nZinc is.",
            ["Tin is.", "Zinc is."],
        ),
        (
            "    The largest city of\n    Peru is Lima.\n\n\tTin is.",
            ["The largest city of\n    Peru is Lima.", "Tin is."],
        ),
    ],
)
def test_only_prose_is_split_into_sentences(text, sentences):
    assert [text[start:end] for start, end in prose_sentence_spans(text)] == sentences


def test_the_command_scores_neither_code_nor_reasoning(frozen, tmp_path, capsys):
    assert len(paragraphs(MARKDOWN)) == 3
    long = " ".join(f"Box {number} is red." for number in range(14))
    (tmp_path / "a.md").write_text(f"<think>Lyon is in Peru.\n\nHm.</think>\n{long}\n\n{MARKDOWN}")
    turns = [
        {"role": "user", "content": "Where?"},
        {"role": "assistant", "content": f"<think>A is b.</think>{MARKDOWN}"},
    ]
    (tmp_path / "a.jsonl").write_text(json.dumps({"messages": turns}))
    detector = bs.Detector.load(*frozen)
    for name, texts in (("a.md", [long, MARKDOWN]), ("a.jsonl", [turns])):
        options = ["--sentences", "--probe", str(frozen[0]), "--model", str(frozen[1])]
        assert main(["score", str(tmp_path / name), *options]) == 0
        out, err = capsys.readouterr()
        found, expected = pd.read_csv(io.StringIO(out)), pd.concat(map(detector.check, texts))
        assert found["statement"].tolist()[14 * (name == "a.md") :] == ["The Nile is in Africa."]
        np.testing.assert_allclose(found["logit"], expected["logit"], atol=1e-3)
        assert ("2 of 4 text(s) hold only code" in err) == (name == "a.md")
