"""JSON and JSON Lines, as a table."""

import json
import re
from typing import Any

from beliefscope.corpus.files.cells import HeaderScore, Table
from beliefscope.corpus.files.limits import TOO_DEEP, check_rows
from beliefscope.errors import InputError

_MAX_DEPTH = 100  # of the objects that are searched for a second list of records


def json_table(text: str, source: str, score: HeaderScore) -> Table:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            raise ValueError(f"an object repeats one of its keys ({', '.join(record)[:100]})")
        return record

    check_rows(
        text.count("\n{") + text.startswith("{"), source
    )  # counting lines is far quicker than parsing them
    decoder = json.JSONDecoder(object_pairs_hook=unique)
    blank = re.compile(r"[\s\ufeff]*")
    values: list[tuple[int, Any]] = []
    start, line = 0, 1
    while (gap := blank.match(text, start)) and gap.end() < len(text):
        line += gap[0].count("\n")
        try:
            value, start = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise InputError(f"{source}, row {error.lineno}: not valid JSON ({error.msg}).") from None
        except RecursionError:
            raise InputError(f"{source}, from row {line}: {TOO_DEEP}.") from None
        except ValueError as error:
            raise InputError(f"{source}, from row {line}: unusable JSON: {error}.") from None
        values.append((line, value))
        check_rows(len(values), source)
        line += text.count("\n", gap.end(), start)
    records = values
    if len(values) == 1 and (held := _records(values[0][1], source, score)) != [values[0][1]]:
        records = list(enumerate(held, 1))
    check_rows(len(records), source)
    # A conversation may be saved as a bare list of its messages.
    records = [
        (number, {"messages": own} if _is_conversation(own, score) else own) for number, own in records
    ]
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f'{source}, row {number}: expected an object such as {{"statement": …, "label": …}}.'
            )
    header = list(dict.fromkeys(key for _, record in records for key in record))
    if len(header) > 1000:
        raise InputError(f"{source} has more than 1,000 different keys, so it is not a table of statements.")
    return Table(header, [(number, [record.get(key) for key in header]) for number, record in records])


def _records(value: Any, source: str, score: HeaderScore) -> list[Any]:
    """The records of one JSON document: a list, a list under one key, or an object of columns."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    lists = [part for part in parts if _is_list_of_objects(part)]
    # A key such as "conversations" may name a column, or hold all the records.
    is_record = score([key for key, part in value.items() if not _is_list_of_records(part, score)]) > 0
    if is_record and any(_is_conversation(part, score) for part in lists):
        return [value]
    if lists and not is_record:
        objects = [part for part in parts if isinstance(part, dict)]
        if len(lists) > 1 or any(_holds_records(part, source, score) for part in objects):
            raise InputError(
                f"{source} holds several lists of records ({', '.join(value)}). Keep one in a file."
            )
        return lists[0]
    try:
        if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
            return [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
        if parts and all(isinstance(part, list) for part in parts):
            return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    except (ValueError, TypeError):
        raise InputError(f"{source}: its columns differ in length.") from None
    if parts and all(isinstance(part, dict) for part in parts):
        inner = dict.fromkeys(key for part in parts for key in part)
        if not all(key.isdigit() for key in inner):
            return parts
        return [{name: part.get(key) for name, part in value.items()} for key in inner]
    return [value]


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _is_list_of_records(value: Any, score: HeaderScore) -> bool:
    return _is_list_of_objects(value) and score(list(value[0])) > 0 and not _is_conversation(value, score)


def _is_conversation(value: Any, score: HeaderScore) -> bool:
    """As opposed to a list of records that happen to have a `role`."""
    if not _is_list_of_objects(value):
        return False
    return any(keys <= value[0].keys() for keys in ({"role", "content"}, {"from", "value"})) and not score(
        [key for key in value[0] if key not in ("role", "from")]
    )


def _holds_records(value: Any, source: str, score: HeaderScore, depth: int = 0) -> bool:
    if depth > _MAX_DEPTH:
        raise InputError(f"{source}: {TOO_DEEP}. Keep only the list of records in the file.")
    if isinstance(value, list):
        return any(isinstance(item, dict) and score(list(item)) > 0 for item in value)
    parts = value.values() if isinstance(value, dict) else ()
    return any(_holds_records(part, source, score, depth + 1) for part in parts)
