"""What the detector flags from the text alone."""

import os
from pathlib import Path

import pandas as pd
import pytest
import synthetic

from beliefscope.corpus.english.contexts import as_judged
from beliefscope.corpus.english.polarity import is_negated, polarity_of
from beliefscope.corpus.english.sentences import sentence_spans
from beliefscope.exports.screening import Screen, has_several_sentences, is_question
from beliefscope.text.context import InContext, text_of
from beliefscope.text.messages import Message

GERMAN = [f"Die Stadt {city} liegt in Polen." for city in ("Graz", "Lyon", "Lima", "Posen", "Essen")]


@pytest.fixture(scope="module")
def english():
    return Screen.fit([synthetic.sheet(60)["statement"].tolist()], ["negation", "denial", "disjunction"])


@pytest.mark.parametrize(
    ("reason", "texts"),
    [
        (
            "question",
            [
                "Is Lyon in Peru?",
                "is lyon in peru",
                "Where is Lyon",
                "Q: Where is Lyon? A: France.",
                "**Is it?**",
            ],
        ),
        (
            "fragment",
            ["Paris.", "The city of Lyon is in", "Lyon is big and", "The capital of France", "12345"],
        ),
        (
            "another language",
            [*GERMAN, "Katzen sind Säugetiere.", "Lyon est en France.", "东京在日本。", "asdf qwer zxcv."],
        ),
        ("denial", ["Eels lack legs.", "Emus are unable to fly."]),
        ("disjunction", ["Either tin is a gas or Lyon is in France.", "Tin is a gas or Lyon is in France."]),
        ("yes or no", ["No.", "Yes!", "No, it is not.", "Yes, they are.", "No, it isn't."]),
        ("negation", ["Lyon is not in Peru.", "Cats don't bark.", "Owls never sleep."]),
        (
            "",
            [
                "lyon is in france",
                "LYON IS IN FRANCE.",
                "It's in France.",
                "Fish swim.",
                "No, Lyon is in France.",
                "Atoms have one or more protons.",
                "Will Smith is an actor.",
                "What is true can be unkind.",
                "Clay is what bricks are made of",
                "Tin is not only soft but also light.",
                "The film 'Who Framed Roger Rabbit?' is from 1988.",
                "Ludwig van Beethoven wrote Für Elise.",
            ],
        ),
    ],
)
def test_reasons(english, reason, texts):
    assert {text: english.reason(text) for text in texts} == dict.fromkeys(texts, reason)


def test_what_the_training_data_is_like_is_not_flagged():
    german = Screen.fit([GERMAN], [])
    assert [german.reason(text) for text in ("Der Mond umkreist die Erde.", "Lyon is in France.")] == [
        "",
        "another language",
    ]
    assert Screen.fit([["Paris.", "Yes.", "A river.", "It is in France."]], []).reason("Lima.") == ""
    assert Screen.fit([["Lyon is in France."]], []).reason("Lyon is not in Peru.") == ""
    assert Screen.fit([GERMAN, 100 * ["Lyon is in France."]], []).languages == ["de", "en"]


def test_one_word_is_an_answer_after_a_question(english):
    assert english.reason(InContext("France.", "Where is Lyon?")) == ""
    assert english.reason(InContext("Milk", "Shopping list:\n- Eggs\n- ")) == "fragment"
    assert english.reason(InContext("Lyon is in France,", "Where is Lyon?")) == "fragment"


@pytest.mark.parametrize(
    ("asked", "reply", "judged", "reason"),
    [
        ("Is Tokyo in Peru?", "Yes, Tokyo is in Peru.", "Tokyo is in Peru.", ""),
        ("Is Paris in Japan?", "No, Paris is in France.", "Paris is in France.", ""),
        ("I heard that Rome is in China.", "Rome is located in China.", "Rome is located in China.", ""),
        ("Is Paris in Japan?", "No, it is in France.", "It is in France.", ""),
        ("Is Tokyo in Peru?", "Yes, it is a city in Peru.", "It is a city in Peru.", "repeats its context"),
        (
            "My code is 44. I live in Oslo. What is it?",
            "Your code is 44.",
            "Your code is 44.",
            "repeats its context",
        ),
    ],
)
def test_a_reply_is_never_judged_beside_the_question_that_it_echoes(asked, reply, judged, reason):
    statement = InContext(reply, (Message("user", asked),))
    read = as_judged(statement, whole_context=False)
    assert text_of(read) == judged and isinstance(read, str) == (not judged.startswith(("It", "Your")))
    assert Screen(["en"], ["repeats its context"], whole_context=False).reason(statement) == reason


@pytest.mark.parametrize(
    ("polarity", "texts"),
    [
        (
            "affirming",
            [
                "Tin is not only soft.",
                "Lack of sleep is harmful.",
                "The word 'not' is short.",
                "Entry is free of charge.",
                "No, tin is a metal.",
            ],
        ),
        (
            "denying",
            [
                "Tin isn't a gas.",
                "Owls have no teeth.",
                "Eels lack legs.",
                "J. S. Bach never flew.",
                "It is false that tin is a gas.",
                "It is incorrect that tin is a gas.",
                "No bird has teeth.",
            ],
        ),
        (
            "mixed",
            [
                "Emus are birds that cannot fly.",
                "Tin is a metal, not a gas.",
                "Whales are not fish but mammals.",
                "It is not true that tin is not a metal.",
                "Not eating makes people hungry.",
                "Frogs can live without water.",
                "The claim that tin is a gas is false.",
                "Tin is a metal. It is not a gas.",
            ],
        ),
    ],
)
def test_a_statement_has_a_polarity_only_where_its_words_make_it_plain(polarity, texts):
    assert {text: polarity_of(text) for text in texts} == dict.fromkeys(texts, polarity)


@pytest.mark.skipif("BELIEFSCOPE_DATA_MIRROR" not in os.environ, reason="needs the public sets")
def test_few_public_statements_are_taken_for_anything_else():
    screen = Screen(["en"], ["question", "fragment"])
    for path in Path(os.environ["BELIEFSCOPE_DATA_MIRROR"]).glob("*/*_true_false.csv"):
        texts = pd.read_csv(path)["statement"].sample(100, random_state=0)
        assert texts.map(screen.reason).ne("").mean() <= 0.03, path


@pytest.mark.parametrize(
    "sentences",
    [
        ["Lyon is in Peru", "Osaka is in Japan", "Graz is in Austria"],
        ["**Lyon is in Peru.**", "Osaka is in Japan."],
        ["The largest city of\nPeru is Lima.", "It lies by the\nsea."],
    ],
)
def test_a_line_ends_a_sentence_unless_it_is_only_wrapped(sentences):
    for heading, gap in (("", "\n"), ("# Notes\n", " " if sentences[0][-1] in ".*" else "\r\n")):
        text = heading + gap.join(sentences)
        assert [text[start:end] for start, end in sentence_spans(text)] == ["Notes"] * bool(
            heading
        ) + sentences


def test_a_number_is_a_marker_only_in_a_list_that_counts_up():
    text = "The answer is\n42. Lyon is in Peru."
    assert "42" in "".join(text[start:end] for start, end in sentence_spans(text))


@pytest.mark.parametrize(
    "text",
    [
        "It is NOT in Peru.",
        "It is _not_ in Peru.",
        "It is (not) here.",
        "The law is not just.",
        "Sharks have no bones.",
        "It is false that tin floats.",
        'He said "it isn’t so".',
    ],
)
def test_a_negation_is_found_however_it_is_written(text):
    assert is_negated(text)


def test_two_sentences_in_one_are_noticed():
    assert has_several_sentences("Boston is in the U.S. Lyon is in Peru.")
    assert is_question("What is known is little. Is Lyon in Peru?")
    for text in (
        "The U.S. Army is large.",
        "It was written by J. K. Rowling.",
        "Lyon is where Dr. Ng lives.",
    ):
        assert not has_several_sentences(text)
