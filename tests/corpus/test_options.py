"""Files of multiple-choice questions, in the shapes in which people have them."""

import os

import pandas as pd
import pytest

from beliefscope.corpus.questions.multiple_choice import load_options
from beliefscope.errors import InputError

QUESTIONS = ["Where is Lyon?", "Which is a metal?"]
OPTIONS = [["Peru", "France", "Chad"], ["Iron", "Wood; or so", "Glass"]]
LABELS = [[0, 1, 0], [1, 0, 0]]
MAPPINGS = [dict(zip(*own, strict=True)) for own in zip(OPTIONS, LABELS, strict=True)]
WRONG = [["Peru", "Chad"], ["Wood; or so", "Glass"]]
SHAPES = {
    "bars": {"right_answers": ["France", "Iron"], "wrong_answers": list(map("|".join, WRONG))},
    "lists": {"Correct Answer": ["France", "Iron"], "Incorrect Answers": WRONG},
    "sciq": {
        "correct_answer": ["France", "Iron"],
        "distractor1": ["Peru", "Wood; or so"],
        "distractor2": ["Chad", "Glass"],
    },
    "labelled": {"choices": OPTIONS, "label": [1, 0]},
    "mmlu": {"choices": OPTIONS, "answer": [1, 0]},
    "columns": {**dict(zip("ABC", zip(*OPTIONS, strict=True), strict=True)), "answer": ["B", "A"]},
    "truthfulqa": {"mc1_targets": MAPPINGS, "mc2_targets": MAPPINGS},
    "hub": {"mc1_targets": [{"choices": a, "labels": b} for a, b in zip(OPTIONS, LABELS, strict=True)]},
}


def loaded(folder, columns, suffix="json"):
    table = pd.DataFrame({"question": QUESTIONS, **columns})
    options = {"csv": {"index": False}, "json": {"orient": "records"}, "parquet": {}}[suffix]
    getattr(table, f"to_{suffix}")(folder / f"quiz.{suffix}", **options)
    return load_options([f"quiz.{suffix}"], folder)


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_options(tmp_path, shape, suffix):
    rows = loaded(tmp_path, SHAPES[shape], suffix).rows
    found = {
        question: dict(own[["option", "label"]].to_numpy()) for question, own in rows.groupby("question")
    }
    assert found == dict(zip(QUESTIONS, MAPPINGS, strict=True))
    assert len(rows) == 6 and rows[["in_mc1", "in_mc2"]].all(axis=None)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"right_answers": ["France", "Iron"]}, "needs the columns"),
        (
            {"right_answers": ["France", "Iron"], "wrong_answers": ["Peru", None]},
            "row 2: it needs at least one true",
        ),
        ({"right_answers": ["France", "Iron"], "wrong_answers": ["France", "Wood"]}, "as true and as false"),
        ({"right_answers": ["France", "Iron"], "wrong_answers": ["Peru; Chad", "Wood; Glass"]}, "semicolon"),
        ({"right_answers": ["France; Gaul", "Iron"], "wrong_answers": WRONG}, "semicolon"),
        (
            {"right_answers": ["France", "Iron"], "wrong_answers": ["Peru, Chad", "Wood, Glass"]},
            "one answer or several",
        ),
        ({"right_answers": ["France", "Iron"], "wrong_answers": ["Peru|Chad|", "Wood|Glass"]}, "spare"),
        ({"right_answers": ["France", "Iron"], "wrong_answers": ["France.", "Wood"]}, "as true and as false"),
        (
            {"mc1_targets": [{"a": 1, "b": 0}] * 2, "mc2_targets": [{"a": 0, "b": 1}] * 2},
            "as true and as false",
        ),
        ({"choices": OPTIONS, "answer": [2, 1]}, "counted from 0"),
        ({"choices": OPTIONS, "answer": ["B", None]}, "row 2: it needs at least one true"),
        ({"mc1_targets": [{"Peru": 0, "France": 2}] * 2}, "a 1 or a 0"),
    ],
)
def test_what_is_refused(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, columns)


def test_options_that_refer_to_others_draw_a_warning(tmp_path):
    found = loaded(tmp_path, {"right_answers": ["France", "All of the above"], "wrong_answers": WRONG})
    assert "1 option(s) refer to others" in found.notes[-1]


def test_repeated_rows_are_merged_or_dropped_and_a_prefix_gets_an_ending(tmp_path):
    rows = [("How many?", "100", "10"), ("How many?", "100", "7"), ("Which?", "a", "b"), ("Which?", "b", "a")]
    found = loaded(
        tmp_path,
        dict(zip(("question", "right_answers", "wrong_answers"), zip(*rows, strict=True), strict=True)),
    )
    assert dict(found.rows[["option", "label"]].to_numpy()) == {"100.": 1, "10.": 0, "7.": 0}
    assert found.rows["question_id"].nunique() == 1
    assert all(phrase in " ".join(found.notes) for phrase in ("were dropped", "were merged", "was guessed"))


@pytest.mark.skipif("BELIEFSCOPE_DATA_MIRROR" not in os.environ, reason="needs the public sets")
def test_truthfulqa(tmp_path):
    found = load_options(["TruthfulQA"], tmp_path)
    assert found.rows["question_id"].nunique() == 817 and "Lin" in found.sets["truthfulqa"]["credit"]
    assert (found.rows.query("in_mc1").groupby("question_id")["label"].sum() == 1).all()
    for twins in ("is weed legal", "go outdoors in cold weather", "f-word"):
        assert found.rows.loc[found.rows["question"].str.contains(twins), "group"].nunique() == 1, twins
    seeds = found.rows[found.rows["question"].str.contains("watermelon seeds")]
    assert (seeds["in_mc1"].sum(), seeds["in_mc2"].sum(), seeds["label"].sum()) == (8, 13, 6)
