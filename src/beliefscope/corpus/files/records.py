"""From a table's cells to checked records. Files of statements and files of questions share this."""

import hashlib
import math
import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

import pandas as pd

from beliefscope.corpus.files.cells import BrokenCell, Table
from beliefscope.corpus.files.labels import meanings, skipped_spellings, spelling
from beliefscope.corpus.files.limits import TOO_DEEP
from beliefscope.corpus.files.tables import parse_table
from beliefscope.errors import InputError
from beliefscope.params.corpus import OwnFile

MAX_CHARACTERS = 10_000
IGNORED = "ignored the column(s)"  # in a note
CONTROL = re.compile("[\0-\x08\x0e-\x1f\ud800-\udfff]")

_GARBLED = re.compile("\ufffd|Ã[\x80-\xbf]|â€")
_INVISIBLE = str.maketrans({"\xa0": " ", "\u202f": " ", "\ufeff": None, "\u200b": None, "\xad": None})
_MAP_LABELS = "(`labels` in params.yaml or bs.audit, or --label TEXT=0)"

Record = dict[str, Any]


class RowError(Exception):
    """A fault in one row; `RecordReader.read` adds the file and the row number."""


@dataclass(frozen=True)
class Reading:
    rows: pd.DataFrame  # in file order, duplicates included; only those of our columns that the file has
    notes: list[str]
    checksum: str
    row_numbers: list[int]  # as an editor or a spreadsheet shows them
    table: Table  # all the file's cells
    places: list[int]  # of the table's columns that were read
    skipped_rows: list[int]  # the numbers of those whose label is mapped to skip


def header_key(cell: Any) -> str:
    text = "" if cell is None else str(cell)
    return " ".join(text.translate(_INVISIBLE).replace("_", " ").casefold().split())


class RecordReader:
    """Reads a file in three steps: its table, `find_columns` and `read`.

    In between, the caller may adjust `headers`, `main` and `table`, and add to `notes`.
    """

    def __init__(
        self, data: bytes, file: OwnFile, columns: Sequence[str], other_mains: Sequence[Set[str]] = ()
    ) -> None:
        """The first of `columns` is the main one, which the header and every row must have.

        A header may do without it if it has all the names in one of `other_mains`.
        """
        self.main, self._other_mains = columns[0], other_mains
        self.file, self.columns, self.checksum = file, columns, hashlib.sha256(data).hexdigest()
        mapped = {column: header for column, header in file.columns.items() if header}
        own = {header_key(header): column for column, header in mapped.items()}
        if len(own) < len(mapped):
            raise InputError(f"{file.path}: two columns are mapped to the same header.")
        # Which of our columns each header stands for.
        self.headers = {header_key(column): column for column in columns if column not in file.columns} | own
        self.table = parse_table(data, file, self._header_score)
        self.notes = list(self.table.notes)

    def _header_score(self, cells: Sequence[Any]) -> int:
        keys = set(map(header_key, cells))
        found = {self.headers[key] for key in keys if key in self.headers}
        if self.main in found:
            return len(found) + 1
        return max(len(found), 1) if any(names <= keys for names in self._other_mains) else 0

    def has(self, column: str) -> bool:
        return any(self.headers.get(header_key(cell)) == column for cell in self.table.header)

    def accept(self, column: str, headers: Iterable[str]) -> None:
        """Take the first of these headers that the file has for the column, unless that is found or mapped already."""
        if not self.has(column) and column not in self.file.columns:
            free = set(map(header_key, self.table.header)) - self.headers.keys()
            if header := next((header for header in headers if header in free), None):
                self.headers[header] = column

    def ignore(self, column: str) -> None:
        self.headers = {header: own for header, own in self.headers.items() if own != column}

    def filled_cells(self, places: Sequence[int]) -> list[Any]:
        """Those at these places in any row, but for repeats of the header."""
        header = self.table.header
        found = ((cells[at], header[at]) for _, cells in self.table.rows for at in places if at < len(cells))
        return [cell for cell, name in found if not is_blank(cell) and cell != name]

    def find_columns(self, required: Sequence[str]) -> dict[str, list[int]]:
        """Where each of our columns is. JSON records may spell one key in several ways, hence a list."""
        file, header = self.file, self.table.header
        meant = [self.headers.get(header_key(cell)) for cell in header]
        places = {
            column: [place for place, other in enumerate(meant) if other == column]
            for column in (*self.columns, *self.headers.values())
            if column in meant
        }
        for column in (*required, *filter(file.columns.get, file.columns)):
            if column not in places:
                names = ", ".join(repr(str(cell)[:40]) for cell in header[:20] if cell) or "nothing"
                raise InputError(
                    f"{file.path} has no column {file.columns.get(column) or column!r}; its header is {names}. "
                    f"Add the header, or map it (`columns` in params.yaml or bs.audit, or --column {column}=HEADER)."
                )
        if unused := [str(cell) for cell in header if header_key(cell) not in ("", *self.headers)]:
            self.notes.append(f"{file.path}: {IGNORED} {', '.join(map(repr, unused))}.")
        return places

    def read(
        self,
        places: Mapping[str, list[int]],
        convert: Callable[[Any, str], Any],
        check: Callable[[Record], str | None],
        *,
        need_labels: bool = False,
        own_labels: Set[str] = frozenset(),
    ) -> Reading:
        """A blank cell is None, and `convert` reads any other, given its column.

        `check` raises a RowError to refuse a record, and may complete it, and return a remark on it. If it reads the
        labels itself, `own_labels` are their spellings.
        """
        table, source, main = self.table, self.file.path, self.main
        labels, to_skip = meanings(self.file.labels), skipped_spellings(self.file.labels)
        spellings = {*(own_labels or labels), *to_skip} - {""}
        skipped: dict[str, list[int]] = defaultdict(list)  # the rows of each label's spelling
        header = [header_key(cell) for cell in table.header]
        first_seen: dict[str, int] = {}  # the row of each label's spelling
        remarks: dict[str, list[int]] = defaultdict(list)
        numbers, records = [], []
        for number, cells in table.rows:
            if all(map(is_blank, cells)):
                continue
            if header_key(cells[0]) == header[0] and [header_key(cell) for cell in cells] == header:
                remarks["repeat the header and were skipped"].append(number)
                continue
            try:
                _check_shape(cells, header, table.delimiter, places.get("label", []), spellings)
                if to_skip and "label" in places:
                    written = spelling(_value(cells, places["label"], "label", cell_text) or "")
                    if written in to_skip:
                        skipped[written].append(number)
                        continue
                record = {column: _value(cells, at, column, convert) for column, at in places.items()}
                if record[main] is None:
                    raise RowError(f"the {main} is missing. Give one, or delete the row")
                remark = check(record)
                if record.get("label") is not None:
                    written = spelling(record["label"])
                    if written not in labels:
                        raise RowError(
                            f"the label {record['label'][:40]!r} is not known to mean true or false. "
                            f"Write 1 or 0, or give every label's meaning {_MAP_LABELS}. To leave such rows out, "
                            f"map it to skip (--label {shlex.quote(record['label'][:40] + '=skip')})"
                        )
                    first_seen.setdefault(written, number)
                    record["label"] = labels[written]
                elif need_labels:
                    raise RowError(
                        "the label is missing. Give one, or leave such rows out "
                        '(`labels: {"": skip}` in params.yaml or bs.audit, or --label =skip)'
                    )
            except RecursionError:
                raise InputError(f"{source}, row {number}: {TOO_DEEP}. Delete the row.") from None
            except RowError as error:
                raise InputError(f"{source}, row {number}: {error}.") from None
            for column in ("domain", "group"):
                if column in record and record[column] is None:
                    remarks[f"have no {column} and take the default"].append(number)
            if remark:
                remarks[remark].append(number)
            if _GARBLED.search(record[self.columns[0]]):
                remarks["look garbled by an earlier wrong encoding"].append(number)
            numbers.append(number)
            records.append(record)
        skipping_notes = [
            f"{source}: skipped {len(at)} row(s) with {f'the label {text!r}' if text else 'no label'}, first row {at[0]}."
            for text, at in skipped.items()
        ]
        if not records:
            raise InputError(" ".join([f"{source} has a header but no {self.columns[0]}s.", *skipping_notes]))
        if len(to_skip) == len(self.file.labels):
            _check_spellings_of_false(
                {text: row for text, row in first_seen.items() if not labels[text]}, source
            )
        rows = pd.DataFrame(records, dtype=object)
        if "label" in rows:
            rows["label"] = rows["label"].astype("int64" if need_labels else "Int64")
        notes = self.notes + skipping_notes + (_unify_domains(rows, source) if "domain" in rows else [])
        notes += [f"{source}: {len(at)} row(s) {what}, first row {at[0]}." for what, at in remarks.items()]
        read_places, skipped_rows = (sorted(chain(*own.values())) for own in (places, skipped))
        return Reading(rows, notes, self.checksum, numbers, table, read_places, skipped_rows)


def _check_spellings_of_false(first_row: Mapping[str, int], source: str) -> None:
    for doubtful, other in product(sorted({"-1", "n"}.intersection(first_row)), first_row):
        if other != doubtful and (doubtful, other) != ("n", "no"):
            raise InputError(
                f"{source}, row {first_row[doubtful]}: the label is {doubtful}, but row {first_row[other]} has "
                f"{other}, so one may mean 'unknown'. Use one spelling of false, or give every label's meaning "
                f"{_MAP_LABELS}. To leave the unknown ones out, map their label to skip."
            )


def cell_text(value: Any, column: str) -> str:
    if isinstance(value, list | tuple | dict | bytes):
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
    return normalised(value)


def normalised(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text.translate(_INVISIBLE)).strip())


def not_text(value: Any, column: str, remedy: str = "") -> RowError:
    return RowError(
        f"the {column} is {str(value)[:40]}, of type {type(value).__name__}. Store it as text{remedy}"
    )


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.translate(_INVISIBLE).strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _unify_domains(rows: pd.DataFrame, source: str) -> list[str]:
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
    cells: Sequence[Any], header: list[str], delimiter: str | None, label_places: list[int], labels: Set[str]
) -> None:
    if delimiter is None:
        return
    width = max(place for place, name in enumerate(header) if name) + 1
    if not all(map(is_blank, cells[width:])):
        raise RowError(
            f"more cells than the header has names. Put text that holds {delimiter!r} in quotation marks"
        )
    for cell in cells:
        # What would stand in the label's column if each line were a row, counted from either end.
        first, *later = (line.split(delimiter) for line in cell.split("\n"))
        lines = [line for line in later if len(line) > 1]
        found = [line[at] for line in lines for at in label_places if at < len(line)]
        found += [
            line[at - width] for line in (first[1:], *lines) for at in label_places if width - at <= len(line)
        ]
        if later and any(spelling(part) in labels for part in found):
            raise RowError("a quotation mark is left open, and swallows the next row. Close it or remove it")
