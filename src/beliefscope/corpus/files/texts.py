"""The replies in a file of conversations, whose sentences are to be scored."""

from beliefscope.corpus.files.conversations import reply_in
from beliefscope.corpus.files.records import Reading, Record, cell_text
from beliefscope.corpus.files.statements import statement_reader
from beliefscope.corpus.files.tables import read_file
from beliefscope.params.corpus import DatasetFile
from beliefscope.text.context import text_of


def read_replies(file: DatasetFile) -> Reading | None:
    """With the last reply of each conversation, in its context, as `messages`. None if the file holds none.

    A reply may be of any length, since it is to be split. Labels are read only if the user maps them, to skip rows.
    """
    reader = statement_reader(read_file(file), file)
    if reader.main != "messages":
        return None
    wanted = ("messages", "label") if file.labels else ("messages",)
    places = {column: at for column, at in reader.find_columns(["messages"]).items() if column in wanted}
    return reader.read(
        places,
        lambda cell, column: reply_in(cell) if column == "messages" else cell_text(cell, column),
        _add_statement,
    )


def _add_statement(record: Record) -> None:
    record["statement"] = text_of(record["messages"])
