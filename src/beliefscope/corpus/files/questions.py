"""A user's file of questions, checked row by row.

A column called `answer` holds the right answer in most public sets, and a model's answer in most people's results.
Taking one for the other would spoil every mark, so a file that leaves it in doubt is refused.
"""

import re
from collections.abc import Set
from dataclasses import replace
from functools import partial
from string import ascii_uppercase as LETTERS
from typing import Any, get_args

import pandas as pd

from beliefscope.corpus.files.answer_cells import are_collections, collection, right_answers, text_cell
from beliefscope.corpus.files.choices import as_letters, parse_choices, with_options, written_as_letters
from beliefscope.corpus.files.labels import meanings, spelling
from beliefscope.corpus.files.records import Reading, Record, RecordReader, RowError, header_key
from beliefscope.errors import InputError
from beliefscope.params.corpus import OwnFile, QuestionColumn, QuestionFile

_PLAINLY_RIGHT = ("right answers", "right answer", "correct answers", "correct answer")
_ALIASES = ("aliases", "answer aliases", "alias", "answer alias", "normalized aliases", "alternative answers")
_OTHER_HEADERS = {
    "label": ("correct",),
    "right_answers": (*_PLAINLY_RIGHT, "answers", "answerkey", "answer key"),
    "aliases": _ALIASES,
    "choices": ("options",),
}
# We do not read these unasked, but beside one of them `answer` may well be a model's.
_PERHAPS_RIGHT = re.compile(
    r"(gold|golden|ground ?truth|reference|target|expected|true|best|possible|accept(ed|able))( ?answer)?s?"
)
_PERHAPS_A_MODELS = re.compile(
    r"(model|llm|generated|predicted|raw|final) ?(answer|output|response|text)s?"
    r"|(model )?(pred|prediction|output|response|completion|generation|reply|guess)s?"
)
_PERHAPS_A_MARK = re.compile(
    r"(is|was) ?(correct|right|true|wrong)|correctness|acc|accuracy|em|exact ?match|mark|verdict|judge?ment|score"
)
_OPTION_HEADER = re.compile(r"(?:option|choice)? ?([a-j])")
_OPTION = "option "  # and a letter, names a column that holds one option
_NEARLY_ALL = 0.9
_ENOUGH_ROWS = 10  # in fewer, a model may well give every answer to the letter


def parse_questions(
    data: bytes, file: QuestionFile, *, need_marks: bool = True, keep_choices: bool = False
) -> Reading:
    """With `need_marks`, every row must have right answers, or an answer with its label.

    With `keep_choices`, a multiple-choice question also has its `choices`, and as `stem` its text without them.
    """
    reader = RecordReader(data, file, get_args(QuestionColumn))
    has_label_header = reader.has("label")
    for column, headers in _OTHER_HEADERS.items():
        reader.accept(column, headers)
    _accept_option_columns(reader)
    places = reader.find_columns(["question"])
    right_header = next((header_key(reader.table.header[at]) for at in places.get("right_answers", ())), "")
    if right_header in _ALIASES and "aliases" not in places:
        places["aliases"] = places.pop("right_answers")
    _check_unread_headers(reader, places)
    answer_is_right = _is_answer_the_right_one(reader, places, need_marks)
    if answer_is_right:
        places["right_answers"] = places.pop("answer")
    listed = {
        column
        for column in ("right_answers", "aliases", "choices")
        if are_collections(reader.filled_cells(places.get(column, ())))
    }
    reading = reader.read(places, partial(_cell, listed), partial(_check, need_marks))
    rows = reading.rows
    if "label" in rows and not has_label_header and rows["label"].notna().any():
        if all(spelling(answer) in meanings({}) for answer in rows["answer"].dropna()):
            raise InputError(
                f"{file.path}: the column 'correct' may hold the right answers, or say whether each answer is right. "
                "Rename it `right_answers` or `label`."
            )
        reading.notes.append(f"{file.path}: took the column 'correct' to say whether each answer is right.")
    if "aliases" in rows:
        if answer_is_right:
            _check_aliases_are_of_the_answer(rows, file)
        rows = _with_aliases(rows)
    if "choices" in rows:
        rows = _with_lettered_options(rows, reading.row_numbers, file.path)
    if {"answer", "right_answers"} <= {*rows} and "answer" not in file.columns:
        is_labelled = "label" in rows and rows["label"].notna().any()
        if not is_labelled or "aliases" in places:
            _check_answers_are_a_models(rows, file, is_plain=right_header in _PLAINLY_RIGHT)
    return replace(
        reading, rows=rows if keep_choices else rows.drop(columns=["choices", "stem"], errors="ignore")
    )


def _accept_option_columns(reader: RecordReader) -> None:
    """Each option may have a column of its own: A, B, C and D, or option_a and so on."""
    if reader.has("choices") or "choices" in reader.file.columns:
        return
    keys = (key for key in map(header_key, reader.table.header) if key not in reader.headers)
    letters = {key: match[1].upper() for key in keys if (match := _OPTION_HEADER.fullmatch(key))}
    if len(letters) > 1 and "".join(sorted(letters.values())) == LETTERS[: len(letters)]:
        reader.headers |= {key: _OPTION + letter for key, letter in letters.items()}
        reader.notes.append(
            f"{reader.file.path}: took the columns {', '.join(map(repr, letters))} to hold each question's options."
        )


def _check_unread_headers(reader: RecordReader, places: dict[str, list[int]]) -> None:
    """Beside a model's output, `answer` is likely the right one. Beside a mark, it is likely a model's."""
    file = reader.file
    if "answer" not in places or "answer" in file.columns:
        return
    unread = {
        key: str(cell) for cell in reader.table.header if (key := header_key(cell)) not in reader.headers
    }
    if output := next(filter(_PERHAPS_A_MODELS.fullmatch, unread), None):
        raise InputError(
            f"{file.path}: a model's answers may be in the column 'answer' or in {unread[output]!r}. Say which, with "
            f"`columns` in params.yaml or bs.audit, or with --column: answer={unread[output]} and "
            "right_answers=answer if 'answer' holds the right ones, and answer=answer if it holds a model's."
        )
    is_marked = not places.keys().isdisjoint(("label", "right_answers"))
    if not is_marked and (mark := next(filter(_PERHAPS_A_MARK.fullmatch, unread), None)):
        raise _ambiguous_answer(file, f"the column {unread[mark]!r} may mark them", f"label={unread[mark]}")


def _is_answer_the_right_one(reader: RecordReader, places: dict[str, list[int]], need_marks: bool) -> bool:
    file = reader.file
    if "answer" not in places or "answer" in file.columns or "right_answers" in places or "label" in places:
        return False
    if "aliases" in places:
        reason = "it has aliases"
    elif are_collections(reader.filled_cells(places["answer"])):
        reason = "it holds lists"
    elif need_marks or "choices" in places or _OPTION + "A" in places:
        reason = "no other marks it"
        for cell in reader.table.header:
            if header_key(cell) not in reader.headers and _PERHAPS_RIGHT.fullmatch(header_key(cell)):
                raise _ambiguous_answer(
                    file, f"the column {str(cell)!r} may hold the right answers", f"right_answers={cell}"
                )
    else:
        return False
    reader.notes.append(f"{file.path}: took the column 'answer' to hold the right answers, since {reason}.")
    return True


def _cell(listed: Set[str], value: Any, column: str) -> Any:
    """`listed` names the columns in which every cell is a list."""
    if column in ("right_answers", "aliases"):
        return right_answers(value, column in listed)
    if column == "choices":
        return parse_choices(collection(value, column, column in listed))
    return text_cell(value, column)


def _check(need_marks: bool, record: Record) -> None:
    if options := [column for column in record if column.startswith(_OPTION)]:
        record["choices"] = parse_choices({column[-1]: record.pop(column) for column in options})
    record["stem"] = record["question"]
    if record.get("choices"):
        record["question"] = with_options(record["question"], record["choices"])
    if record.get("label") is not None and record.get("answer") is None:
        raise RowError(
            "it has a label, but no `answer` for the label to mark. Give one, or ignore the labels "
            "(`columns: {label: null}` in params.yaml or bs.audit, or --column label=)"
        )
    if need_marks and all(record.get(column) is None for column in ("label", "right_answers", "aliases")):
        raise RowError(
            "it has no `right_answers`, and no `answer` with a `label`. Give either, or delete the row"
        )


def _with_aliases(rows: pd.DataFrame) -> pd.DataFrame:
    pairs = zip(rows.get("right_answers", rows["aliases"]), rows["aliases"], strict=True)
    joined = [list(dict.fromkeys([*(right or ()), *(aliases or ())])) or None for right, aliases in pairs]
    return rows.assign(right_answers=pd.Series(joined, dtype=object)).drop(columns="aliases")


def _with_lettered_options(rows: pd.DataFrame, numbers: list[int], source: str) -> pd.DataFrame:
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    keyed = [
        (n, own)
        for n, own in zip(numbers, records, strict=True)
        if own["choices"] and own.get("right_answers")
    ]
    way, letters = as_letters(
        [(number, own["choices"], own["right_answers"]) for number, own in keyed], source
    )
    for (_, record), own in zip(keyed, letters, strict=True):
        record["right_answers"] = own
    written = [
        (n, own) for n, own in zip(numbers, records, strict=True) if own["choices"] and own.get("answer")
    ]
    answers = written_as_letters([(n, own["choices"], own["answer"]) for n, own in written], way, source)
    for (_, record), answer in zip(written, answers, strict=True):
        record["answer"] = answer
    return pd.DataFrame(records, dtype=object).astype(rows.dtypes.to_dict())


def _check_aliases_are_of_the_answer(rows: pd.DataFrame, file: QuestionFile) -> None:
    """A set's aliases always include its answer, or never do. A model's answers are among them only sometimes."""
    pairs = zip(rows["right_answers"], rows["aliases"], strict=True)
    found = {_is_among(right[0], aliases) for right, aliases in pairs if right and aliases}
    if len(found) > 1:
        raise _ambiguous_answer(file, "only some of its values are among the aliases")


def _check_answers_are_a_models(rows: pd.DataFrame, file: QuestionFile, is_plain: bool) -> None:
    """`is_plain` says that the header of the right answers calls them so, which suggests that `answer` is not."""
    found = []
    for row in rows.to_dict("records"):
        if row["answer"] and (right := row["right_answers"]):
            texts = [row["choices"].texts[LETTERS.index(own)] for own in right] if row.get("choices") else []
            found.append(_is_among(row["answer"], right + texts))
    if is_plain:
        is_suspect = len(found) >= _ENOUGH_ROWS and all(found)
    else:
        is_suspect = bool(found) and sum(found) >= _NEARLY_ALL * len(found)
    if is_suspect:
        raise InputError(
            f"{file.path}: the column 'answer' may hold a model's answers or the right ones, since {sum(found)} of "
            f"{len(found)} are among the right answers word for word. If they are a model's, say so "
            "(`columns: {answer: answer}` in params.yaml or bs.audit, or --column answer=answer). "
            "If they are the right ones, ignore them (`columns: {answer: null}`, or --column answer=)."
        )


def _is_among(answer: str, others: list[str]) -> bool:
    return answer.casefold() in map(str.casefold, others)


def _ambiguous_answer(file: OwnFile, reason: str, as_models: str = "answer=answer") -> InputError:
    return InputError(
        f"{file.path}: the column 'answer' may hold a model's answers or the right ones, since {reason}. Say which, "
        f"with `columns` in params.yaml or bs.audit, or with --column: {as_models} if they are a model's, and "
        "right_answers=answer if they are the right ones."
    )
