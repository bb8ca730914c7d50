"""Files of whole texts, whose sentences are to be scored: prose, and conversations."""

import re

from beliefscope.corpus.files.tables import decode, parse_table, read_file
from beliefscope.errors import InputError
from beliefscope.params.corpus import DatasetFile
from beliefscope.text.context import InContext, Statement, parse_context


def read_paragraphs(file: DatasetFile) -> tuple[list[tuple[int, Statement]], list[str]]:
    """Numbered from 1, with notes for the user. A blank line ends a paragraph."""
    text, notes = decode(read_file(file), file.encoding, file.path)
    if not (paragraphs := [part.strip() for part in re.split(r"\n\s*\n", text) if part.strip()]):
        raise InputError(f"{file.path} is empty.")
    return list(enumerate(paragraphs, 1)), notes


def read_replies(file: DatasetFile) -> list[tuple[int, Statement]]:
    """The last reply of each conversation in its context, by row. Empty if the file does not hold conversations.

    It holds them if its rows have `messages`, or if they are the messages of one.
    """
    table = parse_table(read_file(file), file, lambda cells: int("messages" in cells))
    header = list(table.header)
    if "statement" in (*file.columns, *(str(cell).strip().casefold() for cell in header)):
        return []
    if "messages" in header:
        place = header.index("messages")
        conversations = [(number, cells[place]) for number, cells in table.rows if len(cells) > place]
    elif "role" in header and "content" in header and table.rows:
        if others := [name for name in header if name not in ("role", "content", "name")]:
            raise InputError(
                f"{file.path} has a message in each row, and the column {others[0]!r} may tell several conversations "
                "apart. Remove it, or put each conversation in one row, as a list under `messages`."
            )
        conversations = [(1, [dict(zip(header, cells, strict=False)) for _, cells in table.rows])]
    else:
        return []
    replies = []
    for number, messages in conversations:
        try:
            replies.append((number, last_reply(messages)))
        except InputError as error:
            raise InputError(f"{file.path}, row {number}: {error}.") from None
    return replies


def last_reply(value: object) -> Statement:
    messages = (
        parse_context(value) if isinstance(value, str | list | tuple) or hasattr(value, "tolist") else ""
    )
    if isinstance(messages, str) or messages[-1].role != "assistant" or not messages[-1].content.strip():
        raise InputError("a conversation must be a list of messages that ends with the assistant's reply")
    return InContext(messages[-1].content, messages[:-1]) if len(messages) > 1 else messages[-1].content
