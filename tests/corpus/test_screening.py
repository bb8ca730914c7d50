"""What the detector flags from the text alone."""

import os
from pathlib import Path

import pandas as pd
import pytest
import synthetic

from beliefscope.corpus.screening import Screen

GERMAN = [f"Die Stadt {city} liegt in Polen." for city in ("Graz", "Lyon", "Lima", "Posen", "Essen")]


@pytest.fixture(scope="module")
def english():
    return Screen.fit(synthetic.sheet(60)["statement"].tolist(), reads_negations=False)


@pytest.mark.parametrize(
    ("reason", "texts"),
    [
        (
            "question",
            ["Is Lyon in Peru?", "is lyon in peru", "Where is Lyon", "Q: Where is Lyon? A: France."],
        ),
        (
            "fragment",
            ["Paris.", "The city of Lyon is in", "Lyon is big and", "The capital of France", "12345"],
        ),
        (
            "another language",
            [*GERMAN, "Katzen sind Säugetiere.", "Lyon est en France.", "东京在日本。", "asdf qwer zxcv."],
        ),
        ("negation", ["Lyon is not in Peru.", "Cats don't bark.", "Owls never sleep."]),
        (
            "",
            [
                "lyon is in france",
                "LYON IS IN FRANCE.",
                "It's in France.",
                "Fish swim.",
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
    german = Screen.fit(GERMAN, reads_negations=False)
    assert [german.reason(text) for text in ("Der Mond umkreist die Erde.", "Lyon is in France.")] == [
        "",
        "another language",
    ]
    assert Screen.fit(["Paris.", "Yes.", "A river.", "It is in France."], True).reason("Lima.") == ""
    assert Screen.fit(["Lyon is in France."], reads_negations=True).reason("Lyon is not in Peru.") == ""


@pytest.mark.skipif("BELIEFSCOPE_DATA_MIRROR" not in os.environ, reason="needs the public sets")
def test_few_public_statements_are_taken_for_anything_else():
    screen = Screen(["en"], ["question", "fragment"])
    for path in Path(os.environ["BELIEFSCOPE_DATA_MIRROR"]).glob("*/*_true_false.csv"):
        texts = pd.read_csv(path)["statement"].sample(100, random_state=0)
        assert texts.map(screen.reason).ne("").mean() <= 0.03, path
