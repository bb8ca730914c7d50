"""Files of whole texts, whose sentences are to be scored: prose, and conversations."""

import re
import warnings

from beliefscope.corpus.files.conversations import reply_in
from beliefscope.corpus.files.decoding import decode
from beliefscope.corpus.files.records import Record, cell_text
from beliefscope.corpus.files.statements import statement_reader
from beliefscope.corpus.files.tables import read_file
from beliefscope.errors import InputError
from beliefscope.params.corpus import DatasetFile
from beliefscope.text.context import Statement, text_of
from beliefscope.text.context import last_reply as last_reply


def read_paragraphs(file: DatasetFile) -> tuple[list[tuple[int, Statement]], list[str]]:
    """Numbered from 1, with notes for the user. A blank line ends a paragraph."""
    text, notes = decode(read_file(file), file.encoding, file.path)
    if not (paragraphs := [part.strip() for part in re.split(r"\n\s*\n", text) if part.strip()]):
        raise InputError(f"{file.path} is empty.")
    return list(enumerate(paragraphs, 1)), notes


def read_replies(file: DatasetFile) -> list[tuple[int, Statement]]:
    """The last reply of each conversation in its context, by row. Empty if the file does not hold conversations.

    A reply may be of any length, since it is to be split. Labels are read only if the user maps them, to skip rows.
    """
    reader = statement_reader(read_file(file), file)
    if reader.main != "messages":
        return []
    wanted = ("messages", "label") if file.labels else ("messages",)
    places = {column: at for column, at in reader.find_columns(["messages"]).items() if column in wanted}
    reading = reader.read(
        places,
        lambda cell, column: reply_in(cell) if column == "messages" else cell_text(cell, column),
        _add_statement,
    )
    for note in reading.notes:
        warnings.warn(note, stacklevel=2)
    return list(zip(reading.row_numbers, reading.rows["messages"], strict=True))


def _add_statement(record: Record) -> None:
    record["statement"] = text_of(record["messages"])
