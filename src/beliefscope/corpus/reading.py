"""A user's file of statements, checked row by row."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from beliefscope.context import parse_context, stored
from beliefscope.corpus.formats import BrokenCell, Table, locate, parse_table, read_bytes
from beliefscope.corpus.identity import statement_key
from beliefscope.corpus.labels import meanings, spelling
from beliefscope.errors import InputError
from beliefscope.params.corpus import REWRITE_COLUMN, Column, DatasetFile

MAX_CHARACTERS = 10_000

_INVISIBLE = str.maketrans({"\xa0": " ", "\u202f": " ", "\ufeff": None, "\u200b": None, "\xad": None})
_CONTROL = re.compile("[\0-\x08\x0e-\x1f\ud800-\udfff]")
_GARBLED = re.compile("\ufffd|Ã[\x80-\xbf]|â€")
_NOT_SENTENCES = {*meanings({}), "na", "n/a", "nan", "none", "null", "-"}
_MAP_LABELS = "(`labels` in params.yaml or bs.audit, or --label TEXT=0)"
_IGNORE = "ignore the column (`columns: {{{0}: null}}` in params.yaml or bs.audit, or --column {0}=)"
_IGNORE_NEGATION = _IGNORE.format("negation")


@dataclass(frozen=True)
class Reading:
    rows: pd.DataFrame  # in file order, duplicates included; only those of our columns that the file has
    notes: list[str]
    checksum: str
    row_numbers: list[int]  # as an editor or a spreadsheet shows them


class _RowError(Exception):
    """A fault in one row; the caller adds the file and the row number."""


def read_statements(
    file: str | Path | DatasetFile, *, root: Path = Path(), need_labels: bool = True
) -> Reading:
    """Read CSV, TSV, JSON, JSON Lines, Parquet or xlsx. Blank cells come back as None.

    Without `need_labels`, `label` is a nullable integer column, and may be absent.
    """
    if not isinstance(file, DatasetFile):
        file = DatasetFile(path=str(file))
    return parse_statements(read_bytes(locate(file.path, root), file.path), file, need_labels=need_labels)


def parse_statements(data: bytes, file: DatasetFile, *, need_labels: bool = True) -> Reading:
    mapped = {column: header for column, header in file.columns.items() if header}
    headers: dict[str, str] = {_header_key(header): column for column, header in mapped.items()}
    if len(headers) < len(mapped):
        raise InputError(f"{file.path}: two columns are mapped to the same header.")
    headers = {column: column for column in get_args(Column) if column not in file.columns} | headers

    def score(cells: Sequence[Any]) -> int:
        found = {headers.get(_header_key(cell)) for cell in cells} - {None}
        return len(found) if "statement" in found else 0

    table = parse_table(data, file, score)
    # Ignoring `translation` ignores `translation_de` too.
    ignored = set(file.columns) - set(mapped)
    for key in map(_header_key, table.header):
        column = key.replace(" ", "_")
        if (match := REWRITE_COLUMN.fullmatch(column)) and match[2] and match[1] not in ignored:
            headers.setdefault(key, column)
    places, notes = _find_columns(table, file, headers, need_labels)
    records, row_notes = _read_rows(table, file, places, need_labels)
    rows = pd.DataFrame([record for _, record in records], columns=list(places), dtype=object)
    if "domain" in rows:
        notes += _unify_domains(rows, file.path)
    if "label" in rows:
        rows["label"] = rows["label"].astype("int64" if need_labels else "Int64")
    return Reading(
        rows,
        table.notes + notes + row_notes,
        hashlib.sha256(data).hexdigest(),
        [number for number, _ in records],
    )


def _unify_domains(rows: pd.DataFrame, source: str) -> list[str]:
    """Give "Places" and "places." the commonest of their spellings, so that they are one domain."""
    counts = rows["domain"].value_counts().to_dict()
    usual: dict[str, str] = {}
    renamed = {}
    for domain in sorted(counts, key=lambda domain: (counts[domain], domain.islower(), domain), reverse=True):
        key = _header_key(unicodedata.normalize("NFKC", domain)).rstrip(".")
        if usual.setdefault(key, domain) != domain:
            renamed[domain] = usual[key]
    rows["domain"] = pd.Series([renamed.get(domain, domain) for domain in rows["domain"]], dtype=object)
    return [f"{source}: read the domain {odd!r} as {domain!r}." for odd, domain in renamed.items()]


def _header_key(cell: Any) -> str:
    text = "" if cell is None else str(cell)
    return " ".join(text.translate(_INVISIBLE).replace("_", " ").casefold().split())


def _find_columns(
    table: Table, file: DatasetFile, headers: dict[str, Any], need_labels: bool
) -> tuple[dict[str, list[int]], list[str]]:
    """Where each of our columns is. JSON records may spell one key in several ways, hence a list."""
    places = {
        column: found
        for column in dict.fromkeys([*get_args(Column), *headers.values()])
        if (found := [i for i, cell in enumerate(table.header) if headers.get(_header_key(cell)) == column])
    }
    required: list[Column] = ["statement", "label"] if need_labels else ["statement"]
    for column in (*required, *filter(file.columns.get, file.columns)):
        if column not in places:
            names = ", ".join(repr(str(cell)[:40]) for cell in table.header[:20] if cell) or "nothing"
            raise InputError(
                f"{file.path} has no column {file.columns.get(column) or column!r}; its header is {names}. "
                f"Add the header, or map it (`columns` in params.yaml or bs.audit, or --column {column}=HEADER)."
            )
    unused = [str(cell) for cell in table.header if _header_key(cell) and _header_key(cell) not in headers]
    notes = [f"{file.path}: ignored the column(s) {', '.join(map(repr, unused))}."] if unused else []
    return places, notes + [
        f"{file.path}: took the column {column!r} to hold rewrites of whole statements that keep their truth. "
        f"If it does not, {_IGNORE.format(match[1])}."
        for column in places
        if need_labels and (match := REWRITE_COLUMN.fullmatch(column)) and match[1] not in file.columns
    ]


def _read_rows(
    table: Table, file: DatasetFile, places: dict[str, list[int]], need_labels: bool
) -> tuple[list[tuple[int, dict[str, Any]]], list[str]]:
    """The records with their row numbers, and notes for the user."""
    labels = meanings(file.labels)
    header = [_header_key(cell) for cell in table.header]
    first_seen: dict[str, int] = {}  # the row of each label's spelling
    remarks: dict[str, list[int]] = {}
    records = []
    for number, cells in table.rows:
        if all(map(_is_blank, cells)):
            continue
        if _header_key(cells[0]) == header[0] and [_header_key(cell) for cell in cells] == header:
            remarks.setdefault("repeat the header and were skipped", []).append(number)
            continue
        try:
            _check_shape(cells, header, table.delimiter, labels)
            record: dict[str, Any] = {column: _text(cells, at, column) for column, at in places.items()}
            _check_statement(record)
            if record.get("label") is not None:
                written = spelling(record["label"])
                if written not in labels:
                    raise _RowError(
                        f"the label {record['label'][:40]!r} is not known to mean true or false. "
                        f"Write 1 or 0, or give every label's meaning {_MAP_LABELS}"
                    )
                first_seen.setdefault(written, number)
                record["label"] = labels[written]
            elif need_labels:
                raise _RowError("the label is missing. Give one, or delete the row")
        except _RowError as error:
            raise InputError(f"{file.path}, row {number}: {error}.") from None
        for column in ("domain", "group"):
            if record.get(column, "") is None:
                remarks.setdefault(f"have no {column} and take the default", []).append(number)
        if _repeats_its_statement(record):
            remarks.setdefault(
                "have a context that ends with their statement, which is then read twice", []
            ).append(number)
        if _GARBLED.search(record["statement"]):
            remarks.setdefault("look garbled by an earlier wrong encoding", []).append(number)
        records.append((number, record))
    if not records:
        raise InputError(f"{file.path} has a header but no statements.")
    falses = [written for written in first_seen if not labels[written] and not file.labels]
    for doubtful, other in product(sorted({"-1", "n"}.intersection(falses)), falses):
        if other not in (doubtful, "no" if doubtful == "n" else None):
            raise InputError(
                f"{file.path}, row {first_seen[doubtful]}: the label is {doubtful}, but row {first_seen[other]} has "
                f"{other}, so one may mean 'unknown'. Use one spelling of false, or give every label's meaning "
                f"{_MAP_LABELS}."
            )
    notes = [
        f"{file.path}: {len(rows)} row(s) {what}, first row {rows[0]}." for what, rows in remarks.items()
    ]
    return records, notes


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.translate(_INVISIBLE).strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _check_shape(
    cells: Sequence[Any], header: list[str], delimiter: str | None, labels: dict[str, int]
) -> None:
    if delimiter is None:
        return
    width = max(place for place, name in enumerate(header) if name) + 1
    if not all(map(_is_blank, cells[width:])):
        raise _RowError(
            f"more cells than the header has names. Put text that holds {delimiter!r} in quotation marks"
        )
    for cell in cells:
        first, *later = (line.split(delimiter) for line in cell.split("\n"))
        beside_a_delimiter = first[1:] + [part for line in later if len(line) > 1 for part in line]
        if later and any(spelling(part) in labels for part in beside_a_delimiter):
            raise _RowError("a quotation mark is left open, and swallows the next row. Close it or remove it")


def _text(cells: Sequence[Any], places: list[int], column: str) -> str | None:
    values = [cells[place] for place in places if place < len(cells) and not _is_blank(cells[place])]
    if not values:
        return None
    if len(values) > 1:
        raise _RowError(f"more than one column is called {column!r}. Rename all but one")
    value = values[0]
    if isinstance(value, BrokenCell):
        raise _RowError(f"the {column} is {value.cause}. Type its value in")
    if column == "context" and not isinstance(value, int | float):
        return _context(value)
    if not isinstance(value, str):
        if column in ("statement", "negation") or isinstance(value, list | dict | bytes):
            is_optional = column == "negation" or REWRITE_COLUMN.fullmatch(column)
            remedy = f", or {_IGNORE.format(column.partition('_')[0])}" if is_optional else ""
            raise _RowError(
                f"the {column} is {str(value)[:40]}, of type {type(value).__name__}. Store it as text{remedy}"
            )
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if len(value) > MAX_CHARACTERS:
        raise _RowError(
            f"the {column} has {len(value):,} characters, over the limit of {MAX_CHARACTERS:,}. "
            "Shorten it or delete the row"
        )
    if control := _CONTROL.search(value):
        raise _RowError(f"the {column} holds the unprintable character {control[0]!a}. Remove it")
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", value.translate(_INVISIBLE)).strip())


def _context(value: Any) -> str | None:
    """It is kept as it was written, since it is what the model saw."""
    try:
        context = parse_context(value)
    except InputError as error:
        raise _RowError(f"{error}. Correct it, or {_IGNORE.format('context')}") from None
    for text in [context] if isinstance(context, str) else [message.content for message in context]:
        if control := _CONTROL.search(text):
            raise _RowError(f"the context holds the unprintable character {control[0]!a}. Remove it")
    return stored(context) or None


def _repeats_its_statement(record: dict[str, Any]) -> bool:
    context = parse_context(record.get("context") or "")
    if not isinstance(context, str):
        context = context[-1].content if context[-1].role == "assistant" else ""
    return context.rstrip().endswith(record["statement"])


def _check_statement(record: dict[str, Any]) -> None:
    if record["statement"] is None:
        raise _RowError("the statement is missing. Give one, or delete the row")
    if record.get("negation") and statement_key(record["negation"]) == statement_key(record["statement"]):
        raise _RowError("the negation is the same as the statement. Correct it, or leave it blank")
    if spelling(record.get("negation") or "") in _NOT_SENTENCES:
        raise _RowError(
            f"the negation is {record['negation']!r}, but this column is for the negated sentence. "
            f"Leave it blank, or {_IGNORE_NEGATION}"
        )
