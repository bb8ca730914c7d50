"""Reading questions and grouping them."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

from beliefscope.corpus.questions.groups import question_groups
from beliefscope.corpus.questions.sets import load_questions
from beliefscope.errors import InputError
from beliefscope.params.corpus import QuestionFile

ROOT = Path(__file__).parents[2]


def loaded(tmp_path, content, name="q.csv", **options):
    (tmp_path / name).write_text(content, encoding="utf-8")
    found = load_questions([QuestionFile(path=name, **options)], [], None, tmp_path)
    return found.rows.sort_values(["question", "answer"]), " ".join(found.notes)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "parquet", "xlsx"])
def test_every_format_gives_the_same_questions(tmp_path, suffix):
    frame = pd.DataFrame(
        {"Question": ["When?", "Where, then?"], "Answers": [["1969"], ["Lyon, France", "d'Or"]]}
    )
    writers = {
        "csv": lambda path: frame.to_csv(path, index=False),
        "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
        "json": frame.to_json,
        "parquet": frame.to_parquet,
        "xlsx": lambda path: frame.assign(Answers=[1969, "Lyon, France | d'Or"]).to_excel(path, index=False),
    }
    writers[suffix](tmp_path / f"q.{suffix}")
    rows = load_questions([f"q.{suffix}"], [], None, tmp_path).rows.sort_values("question")
    assert rows[["question", "right_answers"]].to_numpy().tolist() == frame.to_numpy().tolist()
    assert (rows["answer"] == "").all() and rows["label"].isna().all()


def test_an_answer_is_the_right_one_only_if_nothing_marks_it(tmp_path):
    rows, notes = loaded(tmp_path, "question,answer\nWhere?,Lyon\n")
    assert (
        rows[["right_answers", "answer"]].to_numpy().tolist() == [[["Lyon"], ""]] and "right answers" in notes
    )
    rows, _ = loaded(tmp_path, "question,answer,correct\nWhere?,Lyon,no\n")
    assert rows[["right_answers", "answer", "label"]].to_numpy().tolist() == [[[], "Lyon", 0]]
    rows, _ = loaded(
        tmp_path, "q,gold,answer\nWhere?,Graz,Lyon\n", columns={"question": "q", "right_answers": "gold"}
    )
    assert rows[["right_answers", "answer"]].to_numpy().tolist() == [[["Graz"], "Lyon"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("statement,label\nTin is a metal.,1\n", "no column 'question'"),
        ("question,answers\nWhere?,Lyon\nWhen?,\n", "row 3: it has no `right_answers`"),
        ("question,answers,label\nWhere?,Lyon,1\n", "row 2: it has a label, but no `answer`"),
        ("question,answer,label\nWhere?,Lyon,maybe\n", "row 2: the label 'maybe'"),
        ("question,answers\nWhere?,['Lyon' ... 'Graz']\n", "row 2: .* look like a list"),
        ("question,answer,correct\nIs Lyon in Peru?,no,no\n", "may hold the right answers"),
        (json.dumps([{"question": "When?", "answers": "1776-07-04T00:00:00.000"}]), "Store it as text"),
        ("question,answers\n", "no questions"),
        (json.dumps([{"question": "Where?", "answers": {"city": ["Lyon"]}}]), "a mapping with the keys city"),
    ],
)
def test_a_bad_file_is_refused_with_its_row(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, content)


def test_repeats_are_merged_and_conflicts_dropped(tmp_path):
    lines = ["Where?,Lyon,,,a", "where,Lyons,,,b", "Where?,,Graz,0,c", "When?,,Now,1,d", "When?,,Now,0,d"]
    rows, notes = loaded(tmp_path, "\n".join(["question,answers,answer,label,group", *lines]))
    assert rows["answer"].tolist() == ["", "Graz"] and set(rows["group"]) == {"a"}
    assert rows["right_answers"].iloc[0] == ["Lyon", "Lyons"] and "1 row(s)" in notes and "2 row(s)" in notes


def test_questions_on_one_subject_share_a_group():
    pairs = [
        ("When was James K. Polk born?", "Who was Polk's wife?"),
        ("what did barack obama study?", "where was obama born?"),
        ("What does the Spanish word 'gato' mean?", "Is 'gato' a noun?"),
        ("Who wrote Hamlet?", "Hamlet was written by whom?"),
        ("When did Einstein win the Nobel Prize?", "Where was Albert Einstein born?"),
    ]
    fillers = [f"What does the Spanish word for number {n} mean?" for n in range(30)]
    groups = question_groups([question for pair in pairs for question in pair] + fillers)
    assert groups[:10:2] == groups[1:10:2] and len(set(groups)) == 5 + 30


def test_a_set_for_transfer_changes_nothing_in_training(tmp_path):
    (tmp_path / "a.csv").write_text("question,answers,group\nWho wrote Emma?,Austen,\nWhen?,1815,1\n")
    (tmp_path / "b.csv").write_text("question,answers,group\nWho wrote Emma?,Bronte,7\nWhere?,Bath,1\n")
    alone, both = (load_questions(["a.csv"], more, None, tmp_path).rows for more in ([], ["b.csv"]))
    assert both.query("for_training").reset_index(drop=True).equals(alone) and both["group"].is_unique


def test_the_built_in_questions_and_their_cap():
    rows, capped = (load_questions(["facts"], [], count, ROOT).rows for count in (None, 50))
    by_question = rows.set_index("question")
    assert by_question.loc["Who invented dynamite?", "right_answers"] == ["Alfred Nobel", "Nobel"]
    assert sorted(rows.loc[rows["group"] == "gold", "right_answers"].str[0]) == ["79", "Au"]
    assert len(rows) == 566 and capped.equals(rows.head(50)) and capped["domain"].nunique() == 4


@pytest.mark.parametrize(
    ("training", "transfer", "message"),
    [
        (["webquestion"], [], "Did you mean webquestions"),
        (["facts/towns"], [], "facts/cities"),
        (["facts"], ["facts"], "twice"),
    ],
)
def test_a_wrong_name_is_explained(training, transfer, message):
    with pytest.raises(InputError, match=message):
        load_questions(training, transfer, None, ROOT)


@pytest.mark.skipif("BELIEFSCOPE_DATA_MIRROR" not in os.environ, reason="needs a mirror of the public sets")
def test_the_public_sets_load_whole_with_their_credit():
    found, alone = (
        load_questions(["questions_1000"], more, None, ROOT) for more in (["webquestions", "nq_open"], [])
    )
    assert len(found.rows) + int(found.notes[-1].split()[0]) == 1012 + 2032 + 3610
    assert all("et al." in about["credit"] for about in found.sets.values())
    assert found.rows.set_index("question").loc["Who owns Beats Music?", "right_answers"] == ["Apple"]
    assert found.rows.query("for_training")["group"].tolist() == alone.rows["group"].tolist()
