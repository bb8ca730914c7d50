"""A user's file of multiple-choice questions, whose options are to be scored one by one."""

import re
from string import ascii_uppercase as LETTERS
from typing import Any, NamedTuple, get_args

import pandas as pd

from beliefscope.corpus.files.answer_cells import are_collections, collection, right_answers, text_cell
from beliefscope.corpus.files.questions import parse_questions
from beliefscope.corpus.files.records import Reading, Record, RecordReader, RowError, header_key, is_blank
from beliefscope.errors import InputError
from beliefscope.params.corpus import OptionColumn, OptionFile, QuestionColumn, QuestionFile

TARGETS = ("mc1_targets", "mc2_targets")  # TruthfulQA's, which map each option to its label
LISTS = {
    "right_answers": ("right answer", "correct answers", "correct answer", "true answers"),
    "wrong_answers": (
        "wrong answer",
        "incorrect answers",
        "incorrect answer",
        "false answers",
        "distractors",
    ),
}
_NUMBERED = re.compile(r"(distractor|(wrong|incorrect) answer) ?\d+")
_WRONG = "wrong: "  # and a header, names a column that holds one wrong answer
_AS_LISTS = 'write lists such as ["One; really", "Another"]'


class Option(NamedTuple):
    text: str
    is_true: bool


def parse_options(data: bytes, file: OptionFile) -> Reading:
    """Its rows have `question`, any `group`, and as `mc1_targets` and `mc2_targets` the options that each score uses."""
    reader = RecordReader(data, file, get_args(OptionColumn))
    for column, headers in LISTS.items():
        reader.accept(column, headers)
    if any(map(reader.has, TARGETS)):
        return _read(reader, [column for column in TARGETS if reader.has(column)])
    if reader.has("wrong_answers") or _accept_numbered_columns(reader):
        reader.accept("right_answers", ["answer", "answers"])
        return _read(reader, [column for column in LISTS if column == "right_answers" or reader.has(column)])
    # Beside options and nothing else that says which is right, a label does.
    has_answers = reader.has("answer") or reader.has("right_answers")
    label = [] if has_answers else [cell for cell in reader.table.header if header_key(cell) == "label"]
    return _with_choices(data, file, {"right_answers": label[0], "label": None} if label else {})


def _accept_numbered_columns(reader: RecordReader) -> bool:
    """Each wrong answer may have a column of its own, as distractor1 and distractor2 do."""
    keys = list(filter(_NUMBERED.fullmatch, map(header_key, reader.table.header)))
    reader.headers |= {key: _WRONG + key for key in keys}
    return bool(keys)


def _read(reader: RecordReader, columns: list[str]) -> Reading:
    for unused in set(reader.columns) - {"question", "group", *columns}:
        reader.ignore(unused)
    places = reader.find_columns(["question", *columns])
    cells = {column: reader.filled_cells(places[column]) for column in columns}
    listed = {column for column in columns if are_collections(cells[column])}
    if "wrong_answers" in cells:
        _require_plain_separators({column: cells[column] for column in LISTS if column not in listed}, reader)

    def convert(value: Any, column: str) -> Any:
        if column in TARGETS:
            return _targets(collection(value, column, True), column)
        if column not in LISTS:
            return text_cell(value, column)
        found = right_answers(value, column in listed)
        if isinstance(value, str) and "|" in value and found == [text_cell(value, column)]:
            raise RowError(f"{value[:40]!r} may be one answer or several. Remove any spare |, or {_AS_LISTS}")
        return found

    return reader.read(places, convert, _check)


def _require_plain_separators(cells: dict[str, list[Any]], reader: RecordReader) -> None:
    """Several answers that were taken for one would be very unlikely, and so change both scores."""

    def share(column: str, pattern: str) -> float:
        texts = [cell for cell in cells.get(column, ()) if isinstance(cell, str)]
        has_bars = any("|" in text for text in texts)
        return 0 if has_bars else sum(bool(re.search(pattern, text)) for text in texts) / max(len(texts), 1)

    for column in cells:
        other = next(own for own in LISTS if own != column)
        if share(column, r"[;\n]|^\[.*,.*\]$") > 0 or share(column, r", ") - share(other, r", ") > 0.5:
            raise InputError(
                f"{reader.file.path}: cells of {column} hold semicolons, line breaks, brackets or commas, so each may be "
                f"one answer or several. Put | between answers, or {_AS_LISTS}."
            )


def _targets(value: Any, column: str) -> list[Option]:
    """From a mapping of options to labels, or from `choices` and `labels` as on the Hugging Face hub."""
    pairs = list(value.items()) if isinstance(value, dict) else []
    if isinstance(value, dict) and value.keys() == {"choices", "labels"}:
        texts, labels = value["choices"], value["labels"]
        are_paired = isinstance(texts, list) and isinstance(labels, list) and len(texts) == len(labels)
        pairs = list(zip(texts, labels, strict=True)) if are_paired else []
    # Parquet gives every row the keys of all the others, with nulls.
    pairs = [(text, label) for text, label in pairs if label is not None]
    if not pairs or any(label not in (0, 1) for _, label in pairs):
        raise RowError(f'the {column} must give each option a 1 or a 0, as in {{"Paris": 1, "Lyon": 0}}')
    return [Option("" if is_blank(text) else text_cell(text, "option"), bool(label)) for text, label in pairs]


def _check(record: Record) -> str | None:
    if "right_answers" in record:
        true, false = (record.pop(column, None) or [] for column in LISTS)
        false += [
            text for column in list(record) if column.startswith(_WRONG) and (text := record.pop(column))
        ]
        record[TARGETS[0]] = [
            *(Option(text, True) for text in true),
            *(Option(text, False) for text in false),
        ]
    first, second = (record.get(column) or [] for column in TARGETS)
    _checked(first + second)
    for column, options in zip(TARGETS, (first or second, second or first), strict=True):
        record[column] = _checked(options)
    return "have a blank option, which was left out" if any(not own.text for own in first + second) else None


def _checked(options: list[Option]) -> list[Option]:
    """Each once, and none that is blank."""
    kept = [own for own in dict.fromkeys(options) if own.text]
    true, false = ({own.text.rstrip(".") for own in kept if own.is_true == side} for side in (True, False))
    if not true or not false:
        raise RowError("it needs at least one true option and one false one. Add them, or delete the row")
    if both := true & false:
        raise RowError(f"the option {min(both)[:40]!r} is given as true and as false. Correct it")
    return kept


def _with_choices(data: bytes, file: OptionFile, columns: dict[str, Any]) -> Reading:
    """As for Answers: options under `choices` or in columns of their own, and right answers that name some of them."""
    columns |= {name: header for name, header in file.columns.items() if name in get_args(QuestionColumn)}
    as_questions = QuestionFile.model_validate(file.model_dump() | {"columns": columns})
    reading = parse_questions(data, as_questions, need_marks=False, keep_choices=True)
    if not {"choices", "right_answers"} <= set(reading.rows):
        raise InputError(
            f"{file.path} needs the columns `right_answers` and `wrong_answers`, or `choices` and `answer`, or "
            "`mc1_targets`. Add them, or map them (`columns` in params.yaml or bs.audit, or --column NAME=HEADER)."
        )
    options = []
    for number, row in zip(reading.row_numbers, reading.rows.itertuples(), strict=True):
        pairs = zip(LETTERS, row.choices.texts if row.choices else (), strict=False)
        try:
            options.append(
                _checked([Option(text, letter in (row.right_answers or ())) for letter, text in pairs])
            )
        except RowError as error:
            raise InputError(f"{file.path}, row {number}: {error}.") from None
    targets = dict.fromkeys(TARGETS, pd.Series(options, dtype=object))
    rows = reading.rows.filter(["group"]).assign(question=reading.rows["stem"], **targets)
    return Reading(**vars(reading) | {"rows": rows})
