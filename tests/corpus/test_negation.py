import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textblob.en import lexicon

from beliefscope.corpus.english.clauses import as_clause
from beliefscope.corpus.english.grammar import subject_of
from beliefscope.corpus.english.negation import negate
from beliefscope.corpus.english.words import tag_of

REWRITES = [
    ("Graz is in Austria.", "Graz is not in Austria."),
    ("The Danube reaches the Black Sea.", "The Danube does not reach the Black Sea."),
    ("Mary Shelley wrote Frankenstein.", "Mary Shelley did not write Frankenstein."),
    ("Otters eat shellfish.", "Otters do not eat shellfish."),
    ("Tin has the symbol Sn", "Tin does not have the symbol Sn"),
    ("Newts can swim.", "Newts cannot swim."),
    ("The word 'nunca' means 'never'.", "The word 'nunca' does not mean 'never'."),
    ("The man who wrote Hamlet was English.", "The man who wrote Hamlet was not English."),
    ("Frankfurt am Main is in Hesse.", "Frankfurt am Main is not in Hesse."),
    ("Dr. Watson lived in the U.K.", "Dr. Watson did not live in the U.K."),
]


@pytest.mark.parametrize(("statement", "negation"), REWRITES)
def test_plain_sentences_are_rewritten_in_both_directions(statement, negation):
    assert negate(statement) == (negation, "rewrite")
    assert negate(negation) == (statement, "rewrite")


@pytest.mark.parametrize(
    "statement",
    [
        "Many rivers are long.",
        "Every square is a rectangle.",
        "Two planets lack moons.",
        "One-third of the class is absent.",
        "A dog bit Napoleon.",
        "Dogs were sent into space.",
        "Tea might be healthy.",
        "Penguins rarely fly.",
        "Only whales sing.",
        "There is water on Mars.",
        "Research shows tea is healthy.",
        "The leaf is green because it holds chlorophyll.",
        "The duck has webbed feet.",
        "The moon that is not round orbits Mars.",
        "The boy does not eat any fish.",
        "The sun seems to move.",
        "Lions and tigers are striped.",
        "Fruit flies like bananas.",
        "Tests show cats and dogs are alike.",
    ],
)
def test_a_sentence_in_doubt_is_wrapped_whole(statement):
    assert negate(statement) == (f"It is not the case that {statement[0].lower()}{statement[1:]}", "wrapper")


@pytest.mark.parametrize(
    ("statement", "clause"),
    [
        ("Rome is old and Oslo is cold.", "both that Rome is old and that Oslo is cold"),
        ("Rome is old, but Oslo is cold.", "both that Rome is old and that Oslo is cold"),
        ("Rome is old or Oslo is cold.", "either that Rome is old or that Oslo is cold"),
        ("Tin is a metal, and neon is a gas.", "both that tin is a metal and that neon is a gas"),
    ],
)
def test_the_wrapper_covers_both_of_two_clauses(statement, clause):
    assert negate(statement).text == f"It is not the case {clause}."


@pytest.mark.parametrize(
    "text",
    [
        "Berlin ist die Hauptstadt von Deutschland.",
        "Madrid es la capital de España.",
        "Amsterdam is de hoofdstad van Nederland.",
        "东京是日本的首都。",
        "None",
        "Is Rome old?",
        "Rome is old. Oslo is cold.",
        "Rome is old; Oslo is cold.",
    ],
)
def test_no_negation_is_invented_for_other_text(text):
    assert negate(text) is None


@pytest.mark.parametrize(
    ("statement", "clause"),
    [
        ("Iron is a metal.", "iron is a metal"),
        ("Apples are fruit.", "apples are fruit"),
        ("Apple was founded in California.", "Apple was founded in California"),
        ("China borders Laos.", "China borders Laos"),
        ("General Motors makes cars.", "General Motors makes cars"),
        ("French is spoken in Quebec.", "French is spoken in Quebec"),
        ("In France, wine is cheap.", "in France, wine is cheap"),
        ("DNA is a molecule.", "DNA is a molecule"),
        ("I am tall.", "I am tall"),
        ("A cat is a mammal.", "a cat is a mammal"),
        ("Hume lived in the U.K.", "Hume lived in the U.K."),
        ("One equals 0.999...", "one equals 0.999..."),
        ("The number 120 equals 5!", "the number 120 equals 5!"),
    ],
)
def test_clauses(statement, clause):
    assert as_clause(statement) == clause


@pytest.mark.parametrize(
    ("statement", "subject"),
    [
        ("The city of Graz is in Peru.", "Graz"),
        ("Graz's river is the Mur.", "Graz"),
        ("The German word 'Hund' means dog.", "Hund"),
        ("Some otters eat shellfish.", "otter"),
        ("It is raining.", "It is raining."),
    ],
)
def test_subjects(statement, subject):
    assert subject_of(statement) == subject


PIECES = [
    *",.!'\"()-5é",
    "The",
    "A",
    "I",
    "is",
    "not",
    "has",
    "do",
    "can't",
    "Rome",
    "cats",
    "that",
    "and",
    "flies",
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map(" ".join) | st.text(min_size=1))
def test_any_text_is_survived_and_never_its_own_negation(text):
    negation = negate(text)
    assert negation is None or negation.text != text
    assert subject_of(text)


def test_reference_cases(mirror):
    path = mirror.parent / "reference" / "augmentation_cases.csv"
    if not path.exists():
        pytest.skip("the mirror has no reference cases beside it")
    cases = pd.read_csv(path)
    # We repeat "that" before each clause, so that neither can be read as outside the negation.
    expected = cases["negation"].str.replace(r"that both (.*) and ", r"both that \1 and that ", regex=True)
    assert [negate(text).text for text in cases["statement"]] == list(expected)
    assert [as_clause(text) for text in cases["statement"]] == list(cases["embedded"])


def test_words_have_the_tags_that_textblob_gives_them():
    words = {word: tag for word, tag in lexicon.items() if not word[0].isdigit()}
    assert len(words) > 50_000 and {word: tag_of(word) for word in words} == words
