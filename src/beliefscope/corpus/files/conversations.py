"""Files of conversations. The last reply is the statement, and what precedes it is the context."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from beliefscope.corpus.files.printed import parse_printed
from beliefscope.corpus.files.records import RecordReader, RowError, header_key, is_blank
from beliefscope.errors import InputError
from beliefscope.text.context import Statement, last_reply, parse_context, stored
from beliefscope.text.messages import read_messages

_HEADERS = ("messages", "conversations", "conversation")
_MESSAGE_HEADERS = ({"role", "content"}, {"from", "value"})  # of a file that has one message in each row
_OTHER_MESSAGE_FIELDS = {
    "name",
    "tool calls",
    "tool call id",
    "reasoning",
    "reasoning content",
    "thinking",
    "channel",
}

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
        _prepend_system_prompts(reader)


def reply_in(cell: Any) -> Statement:
    """A cell holds a list of messages, or such a list as JSON or as pandas prints it."""
    try:
        return last_reply(unprinted(cell))
    except InputError as error:
        raise RowError(str(error)) from None


def unprinted(cell: Any) -> Any:
    if not isinstance(cell, str) or not re.match(r"\s*\[\s*\{\s*'", cell):
        return cell
    try:
        return parse_printed(cell)
    except ValueError:
        raise InputError("the conversation looks like a list, but is not one. Save it as JSON") from None


def _prepend_system_prompts(reader: RecordReader) -> None:
    """ShareGPT and Anthropic's API keep the system prompt beside the messages. Its column is moved into them."""
    table = reader.table
    keys = [header_key(cell) for cell in table.header]
    places = [at for at, key in enumerate(keys) if reader.headers.get(key) == "messages"]
    if "system" not in keys or "system" in reader.headers:
        return
    place, rows = keys.index("system"), list[tuple[int, Sequence[Any]]]()
    for number, row in table.rows:
        cells = list(row)
        if place < len(cells) and not is_blank(prompt := cells[place]):
            try:
                system = read_messages([{"role": "system", "content": prompt}])
            except InputError:
                raise InputError(f"{reader.file.path}, row {number}: `system` must be text.") from None
            cells[place] = ""
            for at in places:
                with suppress(InputError, IndexError, RecursionError):  # reading the row reports its fault
                    messages = parse_context(unprinted(cells[at]))
                    if not isinstance(messages, str) and messages[:1] != system:
                        cells[at] = stored(system + messages)
        rows.append((number, cells))
    header = ["" if at == place else cell for at, cell in enumerate(table.header)]
    reader.table = replace(table, header=header, rows=rows)
    reader.notes.append(
        f"{reader.file.path}: took the column 'system' to hold system prompts. If it does not, rename it."
    )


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
