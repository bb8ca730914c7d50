"""A user's file of questions, checked row by row."""

import ast
import datetime
import re
from functools import partial
from typing import Any, get_args

from beliefscope.corpus.files.labels import meanings, spelling
from beliefscope.corpus.files.records import (
    Reading,
    Record,
    RecordReader,
    RowError,
    cell_text,
    header_key,
    is_blank,
    not_text,
)
from beliefscope.errors import InputError
from beliefscope.params.corpus import QuestionColumn, QuestionFile

OTHER_HEADERS = {"correct": "label"} | dict.fromkeys(
    ("answers", "right answer", "correct answer", "correct answers"), "right_answers"
)


def parse_questions(data: bytes, file: QuestionFile, *, need_marks: bool = True) -> Reading:
    """With `need_marks`, every row must have right answers, or an answer with its label."""
    reader = RecordReader(data, file, get_args(QuestionColumn))
    present = {reader.headers.get(header_key(cell)) for cell in reader.table.header}
    for header, column in OTHER_HEADERS.items():
        if column not in present and column not in file.columns:
            reader.headers.setdefault(header, column)
    places = reader.find_columns(["question"])
    has_marks = "right_answers" in places or "label" in places
    if need_marks and not has_marks and "answer" in places and "answer" not in file.columns:
        places["right_answers"] = places.pop("answer")
        reader.notes.append(
            f"{file.path}: took the column 'answer' to hold the right answers, since no other marks it."
        )
    reading = reader.read(places, _cell, partial(_check, need_marks))
    rows = reading.rows
    if "label" in rows and "label" not in present and rows["label"].notna().any():
        if all(spelling(answer) in meanings({}) for answer in rows["answer"].dropna()):
            raise InputError(
                f"{file.path}: the column 'correct' may hold the right answers, or say whether each answer is right. "
                "Rename it `right_answers` or `label`."
            )
        reading.notes.append(f"{file.path}: took the column 'correct' to say whether each answer is right.")
    return reading


def _cell(value: Any, column: str) -> Any:
    if column == "right_answers":
        return [_cell(item, "right answer") for item in _items(value) if not is_blank(item)] or None
    if isinstance(value, datetime.date | datetime.time) or (
        column == "question" and not isinstance(value, str)
    ):
        raise not_text(value, column)
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z?", value):  # a DataFrame's date
        raise RowError(
            f"the {column} is the timestamp {value}. Store it as text, as the model would write it"
        )
    return cell_text(value, column)


def _items(value: Any) -> list[Any]:
    """A list, a list written out as JSON or by pandas, or text with "|" between its items."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    if not re.fullmatch(r"""\s*\[(\s*["'].*|\d+(, \d+)*)?\]\s*""", value, re.DOTALL):
        return value.split("|")
    try:
        if not re.search(r"""["']\s+["']""", value):  # as NumPy prints one; Python would join the items
            return list(ast.literal_eval(value.strip()))
    except (ValueError, SyntaxError):
        pass
    raise RowError(f"the right answers {value[:40]!r} look like a list, but are not one. Put | between them")


def _check(need_marks: bool, record: Record) -> None:
    if record.get("label") is not None and record.get("answer") is None:
        raise RowError(
            "it has a label, but no `answer` for the label to mark. Give one, or ignore the labels "
            "(`columns: {label: null}` in params.yaml or bs.audit, or --column label=)"
        )
    if need_marks and record.get("label") is None and record.get("right_answers") is None:
        raise RowError(
            "it has no `right_answers`, and no `answer` with a `label`. Give either, or delete the row"
        )
