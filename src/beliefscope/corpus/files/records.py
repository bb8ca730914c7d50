"""From a table's cells to checked records. Files of statements and files of questions share this."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from beliefscope.corpus.files.labels import meanings, spelling
from beliefscope.corpus.files.tables import BrokenCell, Table, parse_table
from beliefscope.errors import InputError
from beliefscope.params.corpus import OwnFile

MAX_CHARACTERS = 10_000
CONTROL = re.compile("[\0-\x08\x0e-\x1f\ud800-\udfff]")
GARBLED, GARBLED_REMARK = re.compile("\ufffd|Ã[\x80-\xbf]|â€"), "look garbled by an earlier wrong encoding"

_INVISIBLE = str.maketrans({"\xa0": " ", "\u202f": " ", "\ufeff": None, "\u200b": None, "\xad": None})
_MAP_LABELS = "(`labels` in params.yaml or bs.audit, or --label TEXT=0)"

Record = dict[str, Any]


class RowError(Exception):
    """A fault in one row; `read_rows` adds the file and the row number."""


def header_key(cell: Any) -> str:
    text = "" if cell is None else str(cell)
    return " ".join(text.translate(_INVISIBLE).replace("_", " ").casefold().split())


def find_table(data: bytes, file: OwnFile, columns: Sequence[str]) -> tuple[Table, dict[str, str]]:
    """The table, and which of `columns` each header stands for. The row of headers must hold the first of them."""
    mapped = {column: header for column, header in file.columns.items() if header}
    headers = {header_key(header): column for column, header in mapped.items()}
    if len(headers) < len(mapped):
        raise InputError(f"{file.path}: two columns are mapped to the same header.")
    headers = {header_key(column): column for column in columns if column not in file.columns} | headers

    def score(cells: Sequence[Any]) -> int:
        found = {headers.get(header_key(cell)) for cell in cells} - {None}
        return len(found) if columns[0] in found else 0

    return parse_table(data, file, score), headers


def find_columns(
    table: Table, file: OwnFile, headers: Mapping[str, str], order: Sequence[str], required: Sequence[str]
) -> tuple[dict[str, list[int]], list[str]]:
    """Where each of our columns is, and notes. JSON records may spell one key in several ways, hence a list."""
    places = {
        column: found
        for column in dict.fromkeys([*order, *headers.values()])
        if (found := [i for i, cell in enumerate(table.header) if headers.get(header_key(cell)) == column])
    }
    for column in (*required, *filter(file.columns.get, file.columns)):
        if column not in places:
            names = ", ".join(repr(str(cell)[:40]) for cell in table.header[:20] if cell) or "nothing"
            raise InputError(
                f"{file.path} has no column {file.columns.get(column) or column!r}; its header is {names}. "
                f"Add the header, or map it (`columns` in params.yaml or bs.audit, or --column {column}=HEADER)."
            )
    unused = [str(cell) for cell in table.header if header_key(cell) and header_key(cell) not in headers]
    return places, [f"{file.path}: ignored the column(s) {', '.join(map(repr, unused))}."] if unused else []


def read_rows(
    table: Table,
    file: OwnFile,
    places: Mapping[str, list[int]],
    convert: Callable[[Any, str], Any],
    check: Callable[[Record], Iterable[str]],
    *,
    need_labels: bool = False,
) -> tuple[list[tuple[int, Record]], list[str]]:
    """The records with their row numbers, and notes for the user. A blank cell is None.

    `convert` reads any other cell, given its column. `check` refuses a record, or gives remarks on it.
    """
    labels = meanings(file.labels)
    header = [header_key(cell) for cell in table.header]
    first_seen: dict[str, int] = {}  # the row of each label's spelling
    remarks: dict[str, list[int]] = {}
    records = []
    for number, cells in table.rows:
        if all(map(is_blank, cells)):
            continue
        if header_key(cells[0]) == header[0] and [header_key(cell) for cell in cells] == header:
            remarks.setdefault("repeat the header and were skipped", []).append(number)
            continue
        try:
            _check_shape(cells, header, table.delimiter, labels)
            record = {column: _value(cells, at, column, convert) for column, at in places.items()}
            own_remarks = list(check(record))
            if record.get("label") is not None:
                written = spelling(record["label"])
                if written not in labels:
                    raise RowError(
                        f"the label {record['label'][:40]!r} is not known to mean true or false. "
                        f"Write 1 or 0, or give every label's meaning {_MAP_LABELS}"
                    )
                first_seen.setdefault(written, number)
                record["label"] = labels[written]
            elif need_labels:
                raise RowError("the label is missing. Give one, or delete the row")
        except RowError as error:
            raise InputError(f"{file.path}, row {number}: {error}.") from None
        blank = [column for column in ("domain", "group") if record.get(column, "") is None]
        for remark in (*(f"have no {column} and take the default" for column in blank), *own_remarks):
            remarks.setdefault(remark, []).append(number)
        records.append((number, record))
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


def cell_text(value: Any, column: str) -> str:
    if isinstance(value, list | dict | bytes):
        raise not_text(value, column)
    if not isinstance(value, str):
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if len(value) > MAX_CHARACTERS:
        raise RowError(
            f"the {column} has {len(value):,} characters, over the limit of {MAX_CHARACTERS:,}. "
            "Shorten it or delete the row"
        )
    if control := CONTROL.search(value):
        raise RowError(f"the {column} holds the unprintable character {control[0]!a}. Remove it")
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", value.translate(_INVISIBLE)).strip())


def not_text(value: Any, column: str, remedy: str = "") -> RowError:
    return RowError(
        f"the {column} is {str(value)[:40]}, of type {type(value).__name__}. Store it as text{remedy}"
    )


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.translate(_INVISIBLE).strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def unify_domains(rows: pd.DataFrame, source: str) -> list[str]:
    """Give "Places" and "places." the commonest of their spellings, so that they are one domain."""
    counts = rows["domain"].value_counts().to_dict()
    usual: dict[str, str] = {}
    renamed = {}
    for domain in sorted(counts, key=lambda domain: (counts[domain], domain.islower(), domain), reverse=True):
        key = header_key(unicodedata.normalize("NFKC", domain)).rstrip(".")
        if usual.setdefault(key, domain) != domain:
            renamed[domain] = usual[key]
    rows["domain"] = pd.Series([renamed.get(domain, domain) for domain in rows["domain"]], dtype=object)
    return [f"{source}: read the domain {odd!r} as {domain!r}." for odd, domain in renamed.items()]


def _value(cells: Sequence[Any], places: list[int], column: str, convert: Callable[[Any, str], Any]) -> Any:
    values = [cells[place] for place in places if place < len(cells) and not is_blank(cells[place])]
    if not values:
        return None
    if len(values) > 1:
        raise RowError(f"more than one column is called {column!r}. Rename all but one")
    if isinstance(values[0], BrokenCell):
        raise RowError(f"the {column} is {values[0].cause}. Type its value in")
    return convert(values[0], column)


def _check_shape(
    cells: Sequence[Any], header: list[str], delimiter: str | None, labels: dict[str, int]
) -> None:
    if delimiter is None:
        return
    width = max(place for place, name in enumerate(header) if name) + 1
    if not all(map(is_blank, cells[width:])):
        raise RowError(
            f"more cells than the header has names. Put text that holds {delimiter!r} in quotation marks"
        )
    for cell in cells:
        first, *later = (line.split(delimiter) for line in cell.split("\n"))
        beside_a_delimiter = first[1:] + [part for line in later if len(line) > 1 for part in line]
        if later and any(spelling(part) in labels for part in beside_a_delimiter):
            raise RowError("a quotation mark is left open, and swallows the next row. Close it or remove it")
