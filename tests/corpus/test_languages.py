"""Statements in other languages are neither parted from their twins nor given English words."""

import pandas as pd
import pytest

from beliefscope.corpus.english.negation import negate
from beliefscope.corpus.files.statements import read_statements
from beliefscope.corpus.statements.build import build_corpus
from beliefscope.errors import InputError
from beliefscope.params.corpus import AugmentParams, DatasetFile, SplitParams

SYLLABLES = ["ba", "do", "ki", "lu", "mer", "no", "ra", "sil"]
NAMES = [(a + b).title() for a in SYLLABLES for b in SYLLABLES]
LANDS = [f"{name}land" for name in NAMES[:25]]
HAN = [a + b for a in "北南東西中上下大" for b in "山川田海島村林原"]


def build(folder, rows, **augment):
    pd.DataFrame(rows, columns=["statement", "label"]).to_csv(folder / "mine.csv", index=False)
    return build_corpus(["mine.csv"], AugmentParams(per_domain=None, **augment), SplitParams(), root=folder)


@pytest.mark.parametrize(
    ("template", "subjects", "objects"),
    [
        ("Die Stadt {s} liegt in {o}.", NAMES, ["Polen", "Österreich", "Peru"]),
        ("Der Dichter {s} war in {o} zu Hause.", NAMES, ["Polen", "der Schweiz", "Peru"]),
        ("Город {s} находится в {o}.", NAMES, ["Польше", "Австрии", "Перу"]),
        ("{s}市は{o}にある。", HAN, ["日本", "ペルー", "フランス"]),
        ("{o} ist die Heimat von {s}.", NAMES, ["Polen", "Österreich", "Peru"]),
        ("{o} ist die Heimat von {s}.", NAMES, LANDS),
        ("In {o} liegt die Stadt {s}.", NAMES, LANDS),
        ("Die Stadt {s} liegt in {o}.", NAMES, LANDS),
    ],
)
def test_twins_share_a_group_and_other_statements_do_not(tmp_path, template, subjects, objects):
    rows = [
        (template.format(s=subject, o=objects[(n + miss) % len(objects)]), 1 - miss)
        for n, subject in enumerate(subjects)
        for miss in (0, 1)
    ]
    corpus = build(tmp_path, rows)
    groups = corpus.statements.set_index("statement").loc[[text for text, _ in rows], "group"].tolist()
    assert groups[::2] == groups[1::2] and len(set(groups)) == len(subjects)
    assert any("`group` column" in note for note in corpus.notes)


@pytest.mark.parametrize("template", ["{s} inhibits {o}.", "{s} is een {o}."])
def test_a_subject_is_kept_where_the_rest_is_not_recognised(tmp_path, template):
    objects = ["hepatic gluconeogenesis", "osteoclastic resorption", "mitochondrial biogenesis"]
    rows = [(template.format(s=s, o=o), n % 2) for n, s in enumerate(NAMES) for o in objects]
    found = build(tmp_path, rows).statements.set_index("statement").loc[[text for text, _ in rows]]
    assert found.groupby(found.index.str.split().str[0])["group"].nunique().eq(1).all()


def test_a_statement_whose_verb_is_unknown_joins_the_subject_that_it_opens_with(tmp_path):
    rows = [
        (f"{name} {rest}", n)
        for name in NAMES
        for n, rest in enumerate(["is a metal.", "upregulates gluconeogenesis."])
    ]
    groups = (
        build(tmp_path, rows)
        .statements.set_index("statement")
        .loc[[text for text, _ in rows], "group"]
        .tolist()
    )
    assert groups[::2] == groups[1::2] and len(set(groups)) == len(NAMES)


@pytest.mark.parametrize(
    "statement",
    [
        "Paris war die Hauptstadt.",
        "Beethovens Vater war Sänger.",
        "Athens Flotte war die größte.",
        "Los gatos son animales.",
    ],
)
def test_a_word_that_english_shares_does_not_make_a_sentence_english(statement):
    assert negate(statement) is None


@pytest.mark.parametrize(
    "statement", ["Most males die after mating.", "The war ended in 1945.", "Her son met Bach."]
)
def test_english_with_those_words_is_still_negated(statement):
    assert negate(statement)


def test_other_languages_get_only_the_users_own_templates(tmp_path):
    rows = [(f"{name} war die Hauptstadt.", n % 2) for n, name in enumerate(NAMES)]
    assert set(build(tmp_path, rows).statements["form"]) == {"affirmative"}
    own = {
        "conjunction": "{a} und {b}.",
        "disjunction": "{a} oder {b}.",
        "affirming_prefixes": ["Es stimmt:"],
    }
    found = build(tmp_path, rows, **own).statements
    assert set(found["form"]) == {"affirmative", "conjunction", "disjunction", "prefixed"}
    assert set(found["prefix"].dropna()) == {"Es stimmt:"}


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_a_negation_column_of_flags_can_be_ignored(tmp_path, suffix):
    rows, path = (
        pd.DataFrame({"statement": ["Tin is a metal."], "label": 1, "negation": False}),
        tmp_path / f"a{suffix}",
    )
    rows.to_csv(path, index=False) if suffix == ".csv" else rows.to_json(path, orient="records")
    with pytest.raises(InputError, match="--column negation="):
        read_statements(path)
    reading = read_statements(DatasetFile(path=str(path), columns={"negation": None}))
    assert (
        list(reading.rows) == ["statement", "label"]
        and "ignored the column(s) 'negation'" in reading.notes[-1]
    )
