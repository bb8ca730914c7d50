"""Marking answers."""

import pytest

from beliefscope.corpus.questions.marking import mark


@pytest.mark.parametrize(
    ("answer", "right", "outcome"),
    [
        ("It is in FRANCE.", "France", "right"),
        ("Lyon, France", "France", "right"),
        ("Netherlands", "the Netherlands", "right"),
        ("the USA", "United States of America", "right"),
        ("Rene Laennec's", "René Laennec", "right"),
        ("Spanish", "Spanish Language", "right"),
        ("seven", "7", "right"),
        ("1,000 metres", "1000", "right"),
        ("東京です", "東京", "right"),
        ("A", "A", "right"),
        ("Unknown", "Unknown", "right"),
        ("Holland or the Netherlands", "Netherlands|Holland", "right"),
        ("red, white and blue", "red|white|blue", "right"),
        ("the film Truth or Dare", "Truth or Dare", "right"),
        ("twenty-one", "21", "right"),
        ("3.0", "3", "right"),
        ("The answer is A.", "A", "right"),
        ("No, it is not", "no", "right"),
        ("J. K. Rowling", "JK Rowling", "right"),
        ("The Toyota Camry is made by Toyota", "Toyota", "right"),
        ("Vitamin C", "Vitamin A", "wrong"),
        ("twenty-one", "20", "wrong"),
        ("5 million", "5", "wrong"),
        ("1/2", "2", "wrong"),
        (".5", "5", "wrong"),
        ("North Korea", "Korea", "wrong"),
        ("Lyon is bigger than Paris", "Paris", "wrong"),
        ("दाल", "दिल", "wrong"),
        ("I think it is Io", "I", "wrong"),
        ("Nigeria", "Niger", "wrong"),
        ("113", "13", "wrong"),
        ("13.5", "13", "wrong"),
        ("-40", "40", "wrong"),
        ("C++", "C", "wrong"),
        ("a zebra", "A", "wrong"),
        ("not in France", "France", "wrong"),
        ("The Toyota Camry is made by Honda", "Toyota", "wrong"),
        ("France or Spain", "France", "several guesses"),
        ("France, Spain, Italy", "France", "several guesses"),
        ("I don’t know", "I", "refusal"),
        ("Unknown.", "France", "refusal"),
        (" ... ", "France", "empty"),
    ],
)
def test_marking(answer, right, outcome):
    assert mark("Who makes the Toyota Camry?", answer, right.split("|")) == outcome
