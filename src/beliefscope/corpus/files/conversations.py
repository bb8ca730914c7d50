"""Files of conversations. The last reply is the statement, and what precedes it is the context."""

import re
from dataclasses import replace
from typing import Any

from beliefscope.corpus.files.printed import parse_printed
from beliefscope.corpus.files.records import RecordReader, RowError, header_key, is_blank
from beliefscope.errors import InputError
from beliefscope.text.context import Statement, last_reply

_HEADERS = ("messages", "conversations", "conversation")
_MESSAGE_HEADERS = ({"role", "content"}, {"from", "value"})  # of a file that has one message in each row
_OTHER_MESSAGE_FIELDS = {"name", "tool calls", "tool call id", "reasoning", "reasoning content", "thinking"}

# A header that has all the names in one of these sets is that of a file of conversations.
CONVERSATION_HEADERS = (*({header} for header in _HEADERS), *_MESSAGE_HEADERS)


def find_conversations(reader: RecordReader) -> None:
    """Makes `messages` the reader's main column, if the file has conversations and no statements."""
    file = reader.file
    has_statements = reader.has("statement") or file.columns.get("statement")
    if not file.columns.get("messages") and (has_statements or "messages" in file.columns):
        reader.ignore("messages")
        return
    reader.accept("messages", _HEADERS)
    if not reader.has("messages"):
        _join_rows_of_messages(reader)
    if reader.has("messages") or file.columns.get("messages"):
        reader.main = "messages"
        reader.ignore("statement")
        reader.ignore("context")
        if clashing := [column for column in ("statement", "context") if file.columns.get(column)]:
            raise InputError(
                f"{file.path}: its conversations give the statement and its context, so {clashing[0]} cannot be mapped."
            )


def reply_in(cell: Any) -> Statement:
    """A cell holds a list of messages, or such a list as JSON or as pandas prints it."""
    if isinstance(cell, str) and re.match(r"\s*\[\s*\{\s*'", cell):
        try:
            cell = parse_printed(cell)
        except ValueError:
            raise RowError("the conversation looks like a list, but is not one. Save it as JSON") from None
    try:
        return last_reply(cell)
    except InputError as error:
        raise RowError(str(error)) from None


def _join_rows_of_messages(reader: RecordReader) -> None:
    """A file with one message in each row holds one conversation."""
    table = reader.table
    keys = [header_key(cell) for cell in table.header]
    fields = next((fields for fields in _MESSAGE_HEADERS if fields <= set(keys)), None)
    if fields is None or not table.rows:
        return
    if others := [key for key in keys if key and key not in fields | _OTHER_MESSAGE_FIELDS]:
        raise InputError(
            f"{reader.file.path} has a message in each row, and the column {others[0]!r} may tell several "
            "conversations apart. Remove it, or put each conversation in one row, as a list under `messages`."
        )
    messages = []
    for number, cells in table.rows:
        if not all(map(is_blank, cells[len(keys) :])):
            raise InputError(
                f"{reader.file.path}, row {number}: more cells than the header has names. "
                "Put the message in quotation marks."
            )
        if not all(map(is_blank, cells)) and list(cells) != list(table.header):
            messages.append(
                {key.replace(" ", "_"): cell for key, cell in zip(keys, cells, strict=False) if key}
            )
    reader.table = replace(table, header=["messages"], rows=[(1, [messages])], delimiter=None)
