"""A file in any of the supported formats, as a header and numbered rows of cells."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import charset_normalizer

from beliefscope.errors import InputError
from beliefscope.params.corpus import OwnFile
from beliefscope.text.escaping import unescape

MAX_BYTES = 200_000_000
MAX_ROWS = 2_000_000
_HEADER_WITHIN = 100  # rows
_MAIN_KEYS = {"statement", "question"}  # that mark a JSON object as one record

# ASCII is listed because charset-normalizer accepts clean UTF-8 outright only once it has tried ASCII.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_ENCODING_REMEDY = "Save the file as UTF-8, or name its encoding (`encoding:` in params.yaml, or --encoding)."

# How many of the wanted columns a row names. The row that names the most is the header.
HeaderScore = Callable[[Sequence[Any]], int]


@dataclass(frozen=True)
class Table:
    header: Sequence[Any]
    rows: list[tuple[int, Sequence[Any]]]  # numbered as an editor or a spreadsheet shows them
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None


def locate(path: str, root: Path) -> Path:
    return Path.home() / path[2:] if path.startswith("~/") else root / path


def read_file(file: OwnFile, root: Path = Path()) -> bytes:
    return read_bytes(locate(file.path, root), file.path)


def read_bytes(path: Path, source: str) -> bytes:
    try:
        _check_size(path.stat().st_size, source)
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # a pipe has no size to check beforehand
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None
    _check_size(len(data), source)
    return data


def parse_table(data: bytes, file: OwnFile, score: HeaderScore) -> Table:
    """Parse a file of any supported format. Its content decides the format, since suffixes are often wrong."""
    source = file.path
    if data.startswith(b"PK\x03\x04"):
        return _workbook(data, file, score)
    if data.startswith(b"PAR1"):
        return _parquet(data, source)
    if data.startswith((b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{source} is an xls, encrypted or compressed file. Save it as plain xlsx or CSV.")
    text, notes = decode(data, file.encoding, source)
    if not text.strip():
        raise InputError(f"{source} is empty.")
    named_json = Path(source).suffix.lower() in (".json", ".jsonl", ".ndjson")
    is_json = named_json or re.match(r'\s*(\[\s*)?\{\s*"', text)
    table = _json(text, source) if is_json else _delimited(text, source, score)
    _check_rows(len(table.rows), source)
    return Table(table.header, table.rows, notes + table.notes, table.delimiter)


def decode(data: bytes, encoding: str | None, source: str) -> tuple[str, list[str]]:
    """The text, with "\\n" for line ends, and a note if it was taken to be Windows-1252."""
    notes = []
    if encoding:
        try:
            text = data.decode(encoding)
        except LookupError:
            raise InputError(
                f"{source}: there is no encoding {encoding!r}. Try one such as cp1251."
            ) from None
        except UnicodeDecodeError as error:
            row = data[: error.start].decode(encoding, "replace").count("\n") + 1
            raise InputError(
                f"{source}, row {row}: the text is not valid {encoding}. {_ENCODING_REMEDY}"
            ) from None
    else:
        # The default threshold, 0.2, takes more short UTF-8 files for Windows-1252. Preemptive behaviour
        # would treat "charset=…" inside a statement as a declaration of the file's encoding.
        match = charset_normalizer.from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=0.1, preemptive_behaviour=False
        ).best()
        if match is None:
            raise InputError(f"{source}: the encoding was not recognised. {_ENCODING_REMEDY}")
        text = str(match)
        if match.encoding == "cp1252":
            notes.append(
                f"{source} was read as Windows-1252. Check its accented letters. If they are wrong, "
                "name its encoding (`encoding:` in params.yaml, or --encoding)."
            )
    # A byte-order mark may open the text, and the end-of-file mark of DOS may close it.
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    if "\0" in text:
        row = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{source}, row {row}: a NUL byte, so this is not a text file. {_ENCODING_REMEDY}")
    return text, notes


def _check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source} holds more than the limit of {MAX_BYTES // 10**6} MB. Use a sample of it."
        )


def _check_rows(count: int, source: str) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{source} holds more than the limit of {MAX_ROWS:,} rows. Use a sample of it.")


def _skipped(count: int, source: str) -> list[str]:
    return [f"{source}: skipped {count} row(s) of text above the header."] if count else []


def _delimited(text: str, source: str, score: HeaderScore) -> Table:
    _check_rows(text.count("\n") - 1, source)
    lines = text.split("\n")
    usual = "\t" if source.lower().endswith(".tsv") else ","
    # Try each of the first lines as the header, with each delimiter, and keep the one that scores best.
    trials = [
        (next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)), start, delimiter)
        for start, line in enumerate(lines[:_HEADER_WITHIN])
        if line.strip()
        for delimiter in (usual, ",", ";", "\t", "|")
    ] or [([], 0, usual)]
    header, start, delimiter = max(trials, key=lambda trial: score(trial[0]))
    if not score(header):
        # No line names a wanted column. Return the first line, so that the caller's error can list its cells.
        return Table(max((trial[0] for trial in trials[:5]), key=len), [])
    notes = _skipped(sum(bool(line.strip(delimiter + " ")) for line in lines[:start]), source)
    body = lines[start + 1 :]
    reader = csv.reader(
        (line + "\n" for line in body), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows: list[tuple[int, Sequence[Any]]] = []
    number = start + 2
    try:
        for cells in reader:
            rows.append((number, [unescape(cell) for cell in cells]))
            number = start + 2 + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            cause = "a cell is far over the limit on length, or a quotation mark is never closed"
            raise InputError(f"{source}, row {number}: {cause}.") from None
        if delimiter != "\t" or '""' in text:
            raise InputError(
                f"{source}, row {number}: a cell opens with a quotation mark but does not end with one. "
                'Put the whole cell in quotation marks, and double those inside it ("").'
            ) from None
        # Many programs write TSV without quoting.
        rows = [(n, [unescape(cell) for cell in line.split("\t")]) for n, line in enumerate(body, start + 2)]
        notes.append(
            f"{source}: row {number} is not quoted as CSV is, so all quotation marks were kept as text."
        )
    return Table(header, rows, notes, delimiter)


def _json(text: str, source: str) -> Table:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            raise ValueError(f"an object repeats one of its keys ({', '.join(record)[:100]})")
        return record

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
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source}, from row {line}: unusable JSON: {error}.") from None
        values.append((line, value))
        line += text.count("\n", gap.end(), start)
    records = list(enumerate(_records(values[0][1], source), 1)) if len(values) == 1 else values
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f'{source}, row {number}: expected an object such as {{"statement": …, "label": …}}.'
            )
    header = list(dict.fromkeys(key for _, record in records for key in record))
    if len(header) > 1000:
        raise InputError(f"{source} has more than 1,000 different keys, so it is not a table of statements.")
    return Table(header, [(number, [record.get(key) for key in header]) for number, record in records])


def _holds_records(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and not _MAIN_KEYS.isdisjoint(item) for item in value)
    return isinstance(value, dict) and any(map(_holds_records, value.values()))


def _records(value: Any, source: str) -> list[Any]:
    """The records of one JSON document: a list, a list under one key, or an object of columns."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(lists) > 1 or (
        lists and any(map(_holds_records, (part for part in parts if isinstance(part, dict))))
    ):
        raise InputError(f"{source} holds several lists of records ({', '.join(value)}). Keep one in a file.")
    if lists and not any(key.strip().lower() in _MAIN_KEYS for key in value):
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


def _parquet(data: bytes, source: str) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        _check_rows(file.metadata.num_rows, source)
        rows: list[Sequence[Any]] = []
        size = 0
        for batch in file.iter_batches(batch_size=256):
            size += batch.nbytes
            _check_size(size, source)
            rows += zip(*(column.to_pylist() for column in batch.columns), strict=True)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{source} is not a readable Parquet file: {error}") from None
    return Table(file.schema_arrow.names, list(enumerate(rows, 1)))


def _workbook(data: bytes, file: OwnFile, score: HeaderScore) -> Table:
    source = file.path
    try:
        _check_size(sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()), source)
        sheets = _sheets(data, source)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML layers raise
        raise InputError(f"{source} is not a readable xlsx file ({error}). Save it as xlsx or CSV.") from None
    if file.sheet is not None:
        if file.sheet not in sheets:
            raise InputError(f"{source} has no sheet {file.sheet!r}. Its sheets are: {', '.join(sheets)}.")
        sheets = {file.sheet: sheets[file.sheet]}
    scores = {name: [score(row) for row in rows[:_HEADER_WITHIN]] for name, rows in sheets.items()}
    found = [name for name in sheets if any(scores[name])]
    if len(found) > 1:
        raise InputError(
            f"{source} has statements on several sheets: {', '.join(found)}. "
            "Name one (`sheet:` in params.yaml, or --sheet)."
        )
    filled = [name for name, rows in sheets.items() if any(map(any, rows))]
    if not found:
        return Table(next(filter(any, sheets[filled[0]])) if filled else [], [])
    rows, start = sheets[found[0]], scores[found[0]].index(max(scores[found[0]]))
    notes = _skipped(sum(map(any, rows[:start])), source)
    if others := [name for name in filled if name != found[0]]:
        notes.append(f"{source}: read the sheet {found[0]!r}, and left out {', '.join(map(repr, others))}.")
    return Table(rows[start], list(enumerate(rows[start + 1 :], start + 2)), notes)


@dataclass(frozen=True)
class BrokenCell:
    """A spreadsheet cell without a usable value. It is an error only in a column that we read."""

    cause: str


def _sheets(data: bytes, source: str) -> dict[str, list[list[Any]]]:
    import openpyxl

    def value(written: Any, computed: Any) -> Any:
        if computed.data_type == "e":
            return BrokenCell(f"the spreadsheet error {computed.value}")
        if written.data_type == "f" and computed.value is None and computed.data_type != "str":
            return BrokenCell("a formula with no saved result")
        return computed.value

    sheets: dict[str, list[list[Any]]] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
        books = [openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=x) for x in (False, True)]
        for written, computed in zip(*(book.worksheets for book in books), strict=True):
            written.reset_dimensions()  # some programs record too small a range
            computed.reset_dimensions()
            rows = sheets[written.title] = []
            for pair in zip(written.iter_rows(), computed.iter_rows(), strict=True):
                rows.append(list(map(value, *pair)))
                _check_rows(len(rows), source)
    return sheets
