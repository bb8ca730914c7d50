"""The cells of a file of questions: plain text, lists of right answers, and answers nested as in SQuAD and TriviaQA."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

from beliefscope.corpus.files.printed import parse_printed
from beliefscope.corpus.files.records import RowError, cell_text, header_key, is_blank, not_text

_PRINTED = re.compile(
    r"""
      \[ ( \s* ([\[{]\s*)? ["'] .* | \s* np\.\w+\( .* )? \]                  # ['a'], [{'text': 'a'}], [np.int64(1)]
    | \{ \s* ["'] .* : .* \}                                               # {'text': ['a']}
    | array\( \[ .* \)                                                     # array(['a'], dtype=object)
    | \( ["'] .* ["'] , ( \ ["'] .* ["'] )? \)                             # ('a',), ('a', 'b')
    """,
    re.DOTALL | re.VERBOSE,
)
# These may also be one answer, such as the interval [0,1].
_NUMBERS_IN_BRACKETS = re.compile(r"\[(?:[-+\d.,e\s]|nan|True|False|true|false)+\]")
_ANSWER_FIELDS = ("text", "value", "aliases")  # SQuAD has the first, and TriviaQA the others
_WITHHELD = "<unk>"  # TriviaQA's value in its test split


def text_cell(value: Any, column: str) -> str:
    if isinstance(value, datetime.date | datetime.time) or (
        column == "question" and not isinstance(value, str)
    ):
        raise not_text(value, column)
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z?", value):  # a DataFrame's date
        raise RowError(
            f"the {column} is the timestamp {value}. Store it as text, as the model would write it"
        )
    return cell_text(value, column)


def are_collections(cells: Sequence[Any]) -> bool:
    """Whether every one of a column's cells is a list or a mapping, or is printed as one."""
    return bool(cells) and all(isinstance(cell, list | dict) or _is_printed(cell, True) for cell in cells)


def collection(cell: Any, column: str, among_collections: bool) -> list[Any] | dict[Any, Any]:
    """From a list or a mapping, from either one as printed, or from text with "|" between its items."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list | dict) else [cell]
    if not _is_printed(cell, among_collections):
        items = cell.split("|")
        # In |x| and P(A|B), the bar is part of a formula.
        is_whole = (
            item.strip() and sum(map(item.count, "([{")) <= sum(map(item.count, ")]}")) for item in items
        )
        return items if all(is_whole) else [cell]
    try:
        return parse_printed(cell)
    except ValueError:
        raise RowError(
            f"the {column} {cell[:40]!r} look like a list, but are not a whole one. Put | between them"
        ) from None


def right_answers(cell: Any, among_collections: bool) -> list[str] | None:
    return _texts(collection(cell, "right answers", among_collections)) or None


def _is_printed(cell: Any, among_collections: bool) -> bool:
    if not isinstance(cell, str):
        return False
    text = cell.strip()
    return bool(_PRINTED.fullmatch(text) or (among_collections and _NUMBERS_IN_BRACKETS.fullmatch(text)))


def _texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    if not isinstance(value, dict):
        return [] if is_blank(value) else [text_cell(value, "right answer")]
    fields = {header_key(key): item for key, item in value.items()}
    # Beside `label` or `labels`, the texts are options, of which only some are right.
    if fields.keys().isdisjoint(_ANSWER_FIELDS) or not fields.keys().isdisjoint(("label", "labels")):
        raise RowError(
            f"the right answers are a mapping with the keys {', '.join(map(str, value))[:80]}, so which of its "
            "values are right is unclear. Give them as a list"
        )
    texts = _texts([fields.get(name) for name in _ANSWER_FIELDS])
    return [text for text in dict.fromkeys(texts) if text != _WITHHELD]
