"""A file in any of the supported formats, as a header and numbered rows of cells."""

import re
from pathlib import Path

from beliefscope.corpus.files import limits
from beliefscope.corpus.files.cells import HeaderScore, Table
from beliefscope.corpus.files.decoding import decode
from beliefscope.corpus.files.delimited import delimited_table
from beliefscope.corpus.files.json_records import json_table
from beliefscope.corpus.files.parquet import parquet_table
from beliefscope.corpus.files.workbooks import workbook_table
from beliefscope.errors import InputError
from beliefscope.params.corpus import OwnFile


def locate(path: str, root: Path) -> Path:
    return Path.home() / path[2:] if path.startswith("~/") else root / path


def read_file(file: OwnFile, root: Path = Path()) -> bytes:
    return read_bytes(locate(file.path, root), file.path)


def read_bytes(path: Path, source: str) -> bytes:
    try:
        limits.check_size(path.stat().st_size, source)
        with path.open("rb") as file:
            data = file.read(limits.MAX_BYTES + 1)  # a pipe has no size to check beforehand
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None
    limits.check_size(len(data), source)
    return data


def parse_table(data: bytes, file: OwnFile, score: HeaderScore) -> Table:
    """Parse a file of any supported format. Its content decides the format, since suffixes are often wrong."""
    source = file.path
    if data.startswith(b"PK\x03\x04"):
        return workbook_table(data, file, score)
    if data.startswith(b"PAR1"):
        return parquet_table(data, source)
    if data.startswith((b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{source} is an xls, encrypted or compressed file. Save it as plain xlsx or CSV.")
    text, notes = decode(data, file.encoding, source)
    if not text.strip():
        raise InputError(f"{source} is empty.")
    named_json = Path(source).suffix.lower() in (".json", ".jsonl", ".ndjson")
    is_json = named_json or re.match(r'\s*(\[\s*){0,2}\{\s*"', text)
    table = json_table(text, source, score) if is_json else delimited_table(text, source, score)
    limits.check_rows(len(table.rows), source)
    return Table(table.header, table.rows, notes + table.notes, table.delimiter)
