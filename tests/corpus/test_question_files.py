"""Which column holds the right answers, in what shape, and how options become letters."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from beliefscope.corpus.files.questions import parse_questions
from beliefscope.corpus.questions.choices import options_of
from beliefscope.errors import InputError
from beliefscope.params.corpus import QuestionFile

CASES = Path(__file__).with_name("cases")


def read(content, need_marks=True, **columns):
    if isinstance(content, list):
        content = "\n".join(map(json.dumps, content))
    data = content.encode() if isinstance(content, str) else content
    return parse_questions(data, QuestionFile(path="mine", columns=columns), need_marks=need_marks).rows


@pytest.mark.parametrize("need_marks", [True, False])
@pytest.mark.parametrize("columns", [{}, {"right_answers": "aliases"}, {"right_answers": "answer"}])
def test_an_answer_beside_its_aliases_is_never_the_models(columns, need_marks):
    rows = read((CASES / "gold_and_aliases.jsonl").read_bytes(), need_marks, **columns)
    assert "answer" not in rows and list(rows["right_answers"]) == [["Tin", "Stannum"], ["Tokyo", "Tokio"]]
    rows = read("question,answer,Aliases\nWho?,Twain,Clemens\nWhere?,Lyon,\n", need_marks, **columns)
    assert "answer" not in rows and list(rows["right_answers"]) == [["Twain", "Clemens"], ["Lyon"]]


@pytest.mark.parametrize("need_marks", [True, False])
@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
def test_the_nested_answer_of_triviaqa_is_the_right_one(form, need_marks):
    answer = {
        "aliases": ["Stannum", "Tin"],
        "normalized_aliases": ["stannum"],
        "value": "Tin",
        "type": "Entity",
    }
    frame = pd.DataFrame({"question": ["What is Sn?"], "answer": [answer]})
    saved = {
        "jsonl": frame.to_json(orient="records", lines=True),
        "csv": frame.to_csv(),
        "parquet": frame.to_parquet(),
    }
    assert read(saved[form], need_marks).to_dict("list") == {
        "question": ["What is Sn?"],
        "right_answers": [["Tin", "Stannum"]],
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nested_answers.parquet", [["Rhône", "Saône"], ["two"]]),
        ("nested_answers.csv", [["Rhône", "Saône"], ["two"]]),
        ("numpy_lists.csv", [["1908", "1948", "2012"]]),
    ],
)
def test_answers_saved_as_datasets_saves_squad(name, expected):
    assert list(read((CASES / name).read_bytes())["right_answers"]) == expected


LONG = [f"The answer's number is {number}" for number in range(9)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (str(np.array(["d'Or", 'a "b"', "x' 'y"], dtype=object)), ["d'Or", 'a "b"', "x' 'y"]),
        (str(np.array(LONG)), LONG),
        (str(np.array([3, -19, 200])), ["3", "-19", "200"]),
        (str(np.array([1.5, 2.0])), ["1.5", "2"]),
        (repr(np.array(["a", "b"])), ["a", "b"]),
        (str(list(np.array(["a", "b"]))), ["a", "b"]),
        (str(("a", "b")), ["a", "b"]),
        ("[1908,1948]", ["1908", "1948"]),
        ('["a\\/b", "\\ud83c\\udf4e", null]', ["a/b", "🍎"]),
        ("[{'text': 'a', 'answer_start': 1}\n {'text': 'b', 'answer_start': 2}]", ["a", "b"]),
        ("[citation needed]", ["[citation needed]"]),
        ("{1, 2}", ["{1, 2}"]),
    ],
)
def test_a_printed_list_is_the_list(cell, expected):
    assert read([{"question": "Which?", "answers": cell}])["right_answers"][0] == expected


def test_an_interval_among_plain_answers_is_not_a_list():
    rows = read([{"question": "Which?", "answer": answer} for answer in ("[0,1]", "7")])
    assert list(rows["right_answers"]) == [["[0,1]"], ["7"]]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (str(np.arange(2000)), "not a whole one"),
        ("['a' ... 'z']", "not a whole one"),
        ("['a', print('b')]", "not a whole one"),
        ({"Mars": 1, "Venus": 0}, "which of its values are right"),
        ({"text": ["Mars", "Venus"], "label": [1, 0]}, "which of its values are right"),
    ],
)
def test_answers_of_an_unknown_shape_are_refused(cell, message):
    with pytest.raises(InputError, match=f"row 1: .*{message}"):
        read([{"question": "Which?", "answers": cell}])


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ("question,answer,answers\nWho?,Twain,Clemens|Twain\n", {"answer": "answer"}),
        ("question,answer,right_answers\n" + "Who?,Twain,Clemens|Twain\n" * 10, {"answer": "answer"}),
        ("question,answer,aliases\nWho?,Twain,Twain\nWhere?,Graz,Lyon\n", {"answer": "answer"}),
        ("question,answer,aliases,label\nWho?,Twain,Twain,0\n", {"answer": "answer"}),
        ("question,answer,ground_truth\nWho?,Twain,Poe\n", {"right_answers": "ground_truth"}),
    ],
)
def test_an_ambiguous_answer_column_is_refused_with_a_remedy_that_works(content, remedy):
    with pytest.raises(InputError, match="may hold a model's answers or the right ones") as error:
        read(content)
    assert "=".join(*remedy.items()) in str(error.value)
    assert read(content, **remedy)["answer"][0] == "Twain"


def test_a_good_models_answers_beside_the_right_ones_are_read():
    rows = read("question,answer,right_answers\n" + "Who?,Twain,Twain\n" * 19 + "Where?,Graz,Lyon\n")
    assert list(rows["answer"][-2:]) == ["Twain", "Graz"]


PLANETS = ["Mars", "Venus", "Earth"]
SHAPES = {
    "arc": lambda at: {"choices": {"text": PLANETS, "label": ["A", "B", "C"]}, "answerKey": "ABC"[at]},
    "arc with numbers": lambda at: {
        "choices": {"text": PLANETS, "label": ["1", "2", "3"]},
        "answerKey": "123"[at],
    },
    "mmlu": lambda at: {"choices": PLANETS, "answer": at},
    "counted from 1": lambda at: {"choices": PLANETS, "answer": at + 1},
    "texts": lambda at: {"options": dict(zip("ABC", PLANETS, strict=True)), "answer": PLANETS[at]},
    "lettered": lambda at: {
        "options": ["a) Mars", "b) Venus", "c) Earth"],
        "correct_answer": f"({'abc'[at]})",
    },
    "columns": lambda at: dict(zip("ABCD", [*PLANETS, None], strict=True)) | {"answer": "ABC"[at]},
}


@pytest.mark.parametrize("form", ["jsonl", "csv"])
@pytest.mark.parametrize("shape", SHAPES)
def test_choices_become_lettered_options_and_the_right_answer_a_letter(shape, form):
    records = [{"question": "Which planet?", **SHAPES[shape](at)} for at in (2, 0)]
    rows = read(records if form == "jsonl" else pd.DataFrame(records).to_csv(index=False))
    assert rows.to_dict("list") == {
        "question": ["Which planet? A. Mars B. Venus C. Earth"] * 2,
        "right_answers": [["C"], ["A"]],
    }


def test_options_are_not_listed_twice_and_a_written_answer_follows_their_letters():
    question = "Which?\nA) Mars\nB) Venus"
    rows = read(
        [{"question": question, "choices": {"1": "Mars", "2": "Venus"}, "right_answers": 1, "answer": 2}]
    )
    assert rows.to_numpy().tolist() == [[question, ["A"], "B"]]


@pytest.mark.parametrize(
    ("choices", "answer", "message"),
    [
        (PLANETS, 1, r"from 0 \(B\) or a position counted from 1 \(A\)"),
        (["B", "A", "AB"], "A", r"label \(A\) or an option's text \(B\)"),
        (PLANETS, "Pluto", "names none of the choices"),
        ("Mars, Venus", "A", "a list of 2 to 26 options"),
    ],
)
def test_a_right_answer_that_names_no_single_option_is_refused(choices, answer, message):
    records = [{"question": "Which?", "choices": choices, "answer": answer}]
    with pytest.raises(InputError, match=f"row 1: .*{message}"):
        read(records)
    assert read(records, choices=None).to_numpy().tolist() == [["Which?", [str(answer)]]]


def test_a_written_number_names_an_option_as_the_right_answers_do():
    def records(*answers):
        pairs = zip((1, 0), answers, strict=True)
        return [
            {"question": "Sum?", "choices": [1, 2, 3], "correct_answer": r, "answer": a} for r, a in pairs
        ]

    assert list(read(records(1, 0))["answer"]) == ["B", "A"]
    assert list(read(records(2, 3))["answer"]) == ["2", "3"]
    with pytest.raises(InputError, match=r"row 1: .*number \(B\) or its text \(A\)"):
        read(records(1, 1))


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (
            "answer,model_answer,label\nWho?,Poe,Twain,0",
            {"answer": "model_answer", "right_answers": "answer"},
        ),
        ("answer,prediction,correct\nWho?,Poe,Twain,0", {"answer": "prediction", "right_answers": "answer"}),
        ("answer,is_correct\nWho?,Twain,0", {"label": "is_correct"}),
    ],
)
def test_an_unread_output_or_mark_is_refused_with_a_remedy_that_works(content, remedy):
    with pytest.raises(InputError) as error:
        read(f"question,{content}")
    assert all("=".join(pair) in str(error.value) for pair in remedy.items())
    assert read(f"question,{content}", **remedy)[["answer", "label"]].to_numpy().tolist() == [["Twain", 0]]


def test_a_formula_among_plain_answers_is_one_answer():
    cells = ["[1, 2]", "P(A|B)", "|x|", "Mercury (planet)|Hermes"]
    rows = read([{"question": "Which?", "answer": cell} for cell in cells])
    assert list(rows["right_answers"]) == [["[1, 2]"], ["P(A|B)"], ["|x|"], ["Mercury (planet)", "Hermes"]]


@pytest.mark.parametrize(
    "texts", [["Hepatitis B.", "Hepatitis C.", "Polio."], ["E. coli", "B. cereus", "Yeast"]]
)
def test_marking_reads_back_the_options_that_were_given(texts):
    (question,) = read([{"question": "Which?", "choices": texts, "answer": "A"}])["question"]
    assert list(options_of(question)[1].values()) == texts


def test_a_question_gets_no_second_list_that_conflicts_with_its_own():
    with pytest.raises(InputError, match=r"row 1: .*differ from its choices"):
        read([{"question": "Red? (A) Venus (B) Mars", "choices": ["Mars", "Venus"], "answer": "Mars"}])
