"""A user's file of questions, checked row by row."""

import ast
import datetime
import hashlib
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, get_args

import pandas as pd

from beliefscope.corpus.files.labels import meanings, spelling
from beliefscope.corpus.files.records import (
    GARBLED,
    GARBLED_REMARK,
    Record,
    RowError,
    cell_text,
    find_columns,
    find_table,
    header_key,
    is_blank,
    not_text,
    read_rows,
    unify_domains,
)
from beliefscope.corpus.files.statements import Reading
from beliefscope.errors import InputError
from beliefscope.params.corpus import QuestionColumn, QuestionFile

OTHER_HEADERS = {"correct": "label"} | dict.fromkeys(
    ("answers", "right answer", "correct answer", "correct answers"), "right_answers"
)


def parse_questions(data: bytes, file: QuestionFile, *, need_marks: bool = True) -> Reading:
    """With `need_marks`, every row must have right answers, or an answer with its label."""
    table, headers = find_table(data, file, get_args(QuestionColumn))
    present = {headers.get(header_key(cell)) for cell in table.header}
    headers = {
        other: column for other, column in OTHER_HEADERS.items() if column not in {*present, *file.columns}
    } | headers
    places, notes = find_columns(table, file, headers, get_args(QuestionColumn), ["question"])
    if (
        need_marks
        and not {"right_answers", "label"} & {*places}
        and "answer" not in file.columns
        and "answer" in places
    ):
        places["right_answers"] = places.pop("answer")
        notes.append(
            f"{file.path}: took the column 'answer' to hold the right answers, since no other marks it."
        )
    records, row_notes = read_rows(table, file, places, _cell, partial(_check, need_marks))
    if not records:
        raise InputError(f"{file.path} has a header but no questions.")
    rows = pd.DataFrame([record for _, record in records], columns=list(places), dtype=object)
    if "label" in rows and "label" not in present and rows["label"].notna().any():
        if all(spelling(answer) in meanings({}) for answer in rows["answer"].dropna()):
            raise InputError(
                f"{file.path}: the column 'correct' may hold the right answers, or say whether each answer is right. "
                "Rename it `right_answers` or `label`."
            )
        notes.append(f"{file.path}: took the column 'correct' to say whether each answer is right.")
    if "domain" in rows:
        notes += unify_domains(rows, file.path)
    if "label" in rows:
        rows["label"] = rows["label"].astype("Int64")
    numbers = [number for number, _ in records]
    return Reading(
        rows,
        table.notes + notes + row_notes,
        hashlib.sha256(data).hexdigest(),
        numbers,
        table,
        sorted(chain(*places.values())),
    )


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


def _check(need_marks: bool, record: Record) -> Iterator[str]:
    if record["question"] is None:
        raise RowError("the question is missing. Give one, or delete the row")
    if record.get("label") is not None and record.get("answer") is None:
        raise RowError(
            "it has a label, but no `answer` for the label to mark. Give one, or ignore the labels "
            "(`columns: {label: null}` in params.yaml or bs.audit, or --column label=)"
        )
    if need_marks and record.get("label") is None and record.get("right_answers") is None:
        raise RowError(
            "it has no `right_answers`, and no `answer` with a `label`. Give either, or delete the row"
        )
    if GARBLED.search(record["question"]):
        yield GARBLED_REMARK
