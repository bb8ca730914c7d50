"""Multiple choice: the options go into the question's text with letters, and the right answer becomes a letter."""

import re
from collections.abc import Callable, Sequence
from string import ascii_uppercase as LETTERS
from typing import Any, NamedTuple

from beliefscope.corpus.files.answer_cells import text_cell
from beliefscope.corpus.files.records import RowError, header_key, is_blank
from beliefscope.corpus.questions.choices import lists_options, options_of
from beliefscope.errors import InputError

_IGNORE = "ignore the choices (`columns: {choices: null}` in params.yaml or bs.audit, or --column choices=)"
_LETTERED = re.compile(r"\(?([A-Za-z])[.):]\s*(\S.*)", re.DOTALL)


class Choices(NamedTuple):
    texts: list[str]
    keys: list[str]  # what the file calls each, such as "A" or "1"; empty if it does not say


def parse_choices(value: list[Any] | dict[Any, Any]) -> Choices | None:
    """From a list as in MMLU, from `text` and `label` as in ARC, or from a mapping such as {"A": "Mars"}."""
    keys, items = _keys_and_items(value)
    while items and is_blank(items[-1]):  # a table pads a question that has fewer options than the others
        keys, items = keys[: len(items) - 1], items[:-1]
    if not items:
        return None
    if not 2 <= len(items) <= len(LETTERS) or any(map(is_blank, items)):
        raise RowError(
            f"the choices must be a list of 2 to {len(LETTERS)} options, none of them blank, or text with | "
            f"between them. Correct them, or {_IGNORE}"
        )
    texts = [text_cell(item, "choice") for item in items]
    lettered = [match for text in texts if (match := _LETTERED.fullmatch(text))]
    if "".join(match[1].upper() for match in lettered) == LETTERS[: len(texts)]:
        return Choices([match[2] for match in lettered], list(LETTERS[: len(texts)]))
    return Choices(texts, [_key(text_cell(key, "choice's label")) for key in keys])


def with_options(question: str, choices: Choices) -> str:
    """In the first style from which marking reads the same options back. A question that lists them is left as it is."""
    if lists_options(question, choices.texts):
        return question
    # Numbered statements, to which the options refer, are no rival list.
    listed = options_of(question)[1]
    is_reordered = any(
        text in choices.texts and choices.texts.index(text) != at for at, text in enumerate(listed.values())
    )
    if is_reordered or ("A" in listed and len(listed) == len(choices.texts)):
        raise RowError(
            f"the question lists options that differ from its choices. Make them agree, or {_IGNORE}"
        )
    for style in (" {}. {}", "\n({}) {}", "\n[{}] {}"):
        whole = question + "".join(map(style.format, LETTERS, choices.texts))
        if lists_options(whole, choices.texts):
            return whole
    raise RowError(f"the choices hold letters that look like their labels. Reword them, or {_IGNORE}")


def as_letters(rows: Sequence[tuple[int, Choices, list[str]]], source: str) -> tuple[str, list[list[str]]]:
    """The way in which the file names options, and each row's right answers as letters.

    A row is its number, its choices and its right answers as written.
    A 1 may be the first option, the second, or the one that says "1". So a way of naming options must fit every row,
    and no other way that does may give other letters.
    """
    found = {
        way: [[[LETTERS[at] for at in places(own, choices)] for own in right] for _, choices, right in rows]
        for way, places in _WAYS.items()
    }
    misfits = {way: [at for at, row in enumerate(letters) if not all(row)] for way, letters in found.items()}
    fitting = {
        way: [sorted({letter for own in row for letter in own}) for row in letters]
        for way, letters in found.items()
        if not misfits[way]
    }
    if not fitting:
        number, _, right = rows[min(misfits.values(), key=len)[0]]
        raise InputError(
            f"{source}, row {number}: the right answer {' | '.join(right)[:40]!r} names none of the choices, or not "
            f"as the other rows do. Give each as a letter, or {_IGNORE}."
        )
    (way, letters), *others = fitting.items()
    if way == _BY_KEY and all(choices.keys for _, choices, _ in rows):
        return way, letters  # the file itself says what each option is called
    for other_way, other_letters in others:
        for (number, _, right), one, other in zip(rows, letters, other_letters, strict=True):
            if one != other:
                raise InputError(
                    f"{source}, row {number}: the right answer {right[0][:40]!r} may be {way} ({one[0]}) or "
                    f"{other_way} ({other[0]}), and no row tells which. Give each right answer as a letter. If the "
                    'options are letters too, give them with their labels, as in {"A": "O", "B": "AB"}.'
                )
    return way, letters


def written_as_letters(rows: Sequence[tuple[int, Choices, str]], way: str, source: str) -> list[str]:
    """A written answer that names an option as the right answers do, or by the file's own label, becomes its letter."""
    places = _by_key if way == _BY_TEXT else _WAYS[way]
    named = [
        places(answer, choices) or _by_key(answer, choices) if choices.keys or answer[0].isdigit() else []
        for _, choices, answer in rows
    ]
    by_text = [_by_text(answer, choices) for _, choices, answer in rows]
    if all(by_text) and not all(named):
        return [answer for _, _, answer in rows]
    is_settled = all(named) and not all(by_text)
    for (number, _, answer), one, other in zip(rows, named, by_text, strict=True):
        if answer[0].isdigit() and one and other and one != other and not is_settled:
            raise InputError(
                f"{source}, row {number}: the answer {answer!r} may be an option's number ({LETTERS[one[0]]}) or "
                f"its text ({LETTERS[other[0]]}), and no row tells which. Give each answer as a letter."
            )
    return [LETTERS[own[0]] if own else answer for (_, _, answer), own in zip(rows, named, strict=True)]


def _keys_and_items(value: list[Any] | dict[Any, Any]) -> tuple[list[Any], list[Any]]:
    if isinstance(value, list):
        if value and all(isinstance(item, dict) and {"label", "text"} <= item.keys() for item in value):
            return [item["label"] for item in value], [item["text"] for item in value]
        return [], value
    fields = {header_key(key): item for key, item in value.items()}
    if isinstance(texts := fields.get("text"), list):
        keys = fields.get("label") or []
        if isinstance(keys, list) and len(set(map(str, keys))) == len(keys) and len(keys) in (0, len(texts)):
            return keys, texts
    elif all(re.fullmatch(r"[a-z]|\d+", key) for key in fields):
        keys = sorted(fields, key=lambda key: (len(key), key))
        return keys, [fields[key] for key in keys]
    raise RowError(f"the choices are a mapping of an unknown shape. Give them as a list, or {_IGNORE}")


def _key(text: str) -> str:
    return text.strip("(). ").upper()


def _by_key(answer: str, choices: Choices) -> list[int]:
    keys = choices.keys or LETTERS[: len(choices.texts)]
    return [at for at, key in enumerate(keys) if key == _key(answer)]


def _by_text(answer: str, choices: Choices) -> list[int]:
    """Case is ignored only if no option has the very text, since "Co" and "CO" may both be options."""
    forms = [
        (text, f"{letter}. {text}", f"{letter}) {text}", f"({letter}) {text}")
        for letter, text in zip(LETTERS, choices.texts, strict=False)
    ]
    exact = [at for at, own in enumerate(forms) if answer in own]
    return exact or [at for at, own in enumerate(forms) if answer.casefold() in map(str.casefold, own)]


def _by_position(first: int) -> Callable[[str, Choices], list[int]]:
    return lambda answer, choices: [
        at for at in range(len(choices.texts)) if re.fullmatch(rf"{at + first}(\.0)?", answer)
    ]


_BY_KEY, _BY_TEXT = "an option's label", "an option's text"
_WAYS = {
    _BY_KEY: _by_key,
    _BY_TEXT: _by_text,
    "a position counted from 0": _by_position(0),
    "a position counted from 1": _by_position(1),
}
