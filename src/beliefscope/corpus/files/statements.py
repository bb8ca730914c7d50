"""A user's file of statements, checked row by row."""

from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from beliefscope.corpus.files.conversations import CONVERSATION_HEADERS, find_conversations, reply_in
from beliefscope.corpus.files.labels import meanings, spelling
from beliefscope.corpus.files.records import (
    CONTROL,
    Reading,
    Record,
    RecordReader,
    RowError,
    cell_text,
    header_key,
    not_text,
)
from beliefscope.corpus.files.tables import read_file
from beliefscope.corpus.hashes import statement_key
from beliefscope.errors import InputError
from beliefscope.params.corpus import REWRITE_COLUMN, Column, DatasetFile
from beliefscope.text.context import Context, Statement, parse_context, stored, text_of
from beliefscope.text.reasoning import reply_start

_NOT_SENTENCES = {*meanings({}), "na", "n/a", "nan", "none", "null", "-"}
_IGNORE = "ignore the column (`columns: {{{0}: null}}` in params.yaml or bs.audit, or --column {0}=)"


def read_statements(
    file: str | Path | DatasetFile, *, root: Path = Path(), need_labels: bool = True
) -> Reading:
    """Read CSV, TSV, JSON, JSON Lines, Parquet or xlsx. Blank cells come back as None.

    Without `need_labels`, `label` is a nullable integer column, and may be absent.
    """
    if not isinstance(file, DatasetFile):
        file = DatasetFile(path=str(file))
    return parse_statements(read_file(file, root), file, need_labels=need_labels)


def parse_statements(data: bytes, file: DatasetFile, *, need_labels: bool = True) -> Reading:
    return statements_in(statement_reader(data, file), need_labels=need_labels)


def statement_reader(data: bytes, file: DatasetFile) -> RecordReader:
    """Its `main` column is "statement" or, in a file of conversations, "messages"."""
    mapped = file.columns.get("messages")
    other_mains = [{header_key(mapped)}] if mapped else CONVERSATION_HEADERS
    reader = RecordReader(data, file, get_args(Column), other_mains)
    find_conversations(reader)
    return reader


def statements_in(reader: RecordReader, *, need_labels: bool) -> Reading:
    file = reader.file
    # Ignoring `translation` ignores `translation_de` too.
    ignored = {column for column, header in file.columns.items() if not header}
    for key in map(header_key, reader.table.header):
        column = key.replace(" ", "_")
        if (match := REWRITE_COLUMN.fullmatch(column)) and match[2] and match[1] not in ignored:
            reader.headers.setdefault(key, column)
    places = reader.find_columns([reader.main, "label"] if need_labels else [reader.main])
    reader.notes += [
        f"{file.path}: took the column {column!r} to hold rewrites of whole statements that keep their truth. "
        f"If it does not, {_IGNORE.format(match[1])}."
        for column in places
        if need_labels and (match := REWRITE_COLUMN.fullmatch(column)) and match[1] not in file.columns
    ]
    reading = reader.read(places, _cell, _check_statement, need_labels=need_labels)
    rows = reading.rows
    return replace(reading, rows=rows[["statement", *rows.columns.drop("statement")]])


def _cell(value: Any, column: str) -> Statement | None:
    if column == "messages":
        return reply_in(value)
    if column == "context" and not isinstance(value, int | float):
        return _context(value)
    if not isinstance(value, str) and (
        column in ("statement", "negation") or isinstance(value, list | dict | bytes)
    ):
        is_optional = column == "negation" or REWRITE_COLUMN.fullmatch(column)
        raise not_text(
            value, column, f", or {_IGNORE.format(column.partition('_')[0])}" if is_optional else ""
        )
    return cell_text(value, column)


def _context(value: Any) -> str | None:
    """It is kept as it was written, since it is what the model saw."""
    try:
        context = parse_context(value)
    except InputError as error:
        raise RowError(f"{error}. Correct it, or {_IGNORE.format('context')}") from None
    return _stored_context(context)


def _stored_context(context: Context) -> str | None:
    for text in [context] if isinstance(context, str) else [message.content for message in context]:
        if control := CONTROL.search(text):
            raise RowError(f"the context holds the unprintable character {control[0]!a}. Remove it")
    return stored(context) or None


def _repeats_its_statement(record: Record) -> bool:
    context = parse_context(record.get("context") or "")
    if not isinstance(context, str):
        context = context[-1].content if context[-1].role == "assistant" else ""
    return context.rstrip().endswith(record["statement"])


def _check_statement(record: Record) -> str | None:
    if reply := record.pop("messages", None):
        record["statement"] = cell_text(text_of(reply), "last reply")
        record["context"] = None if isinstance(reply, str) else _stored_context(reply.context)
    if record.get("negation") and statement_key(record["negation"]) == statement_key(record["statement"]):
        raise RowError("the negation is the same as the statement. Correct it, or leave it blank")
    if spelling(record.get("negation") or "") in _NOT_SENTENCES:
        raise RowError(
            f"the negation is {record['negation']!r}, but this column is for the negated sentence. "
            f"Leave it blank, or {_IGNORE.format('negation')}"
        )
    if reply_start(record["statement"]) != 0:
        return "have reasoning, such as <think>…</think>, in their statement. Remove it, or give them as `messages`"
    if _repeats_its_statement(record):
        return "have a context that ends with their statement, which is then read twice"
    return None
