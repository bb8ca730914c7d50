"""A copy of a user's file that holds only what is read of it, since a workspace is made to be shared."""

import json

from beliefscope.corpus.files.records import Reading, is_blank


def is_read_whole(reading: Reading) -> bool:
    """True only of delimited text. Other formats can hold more than their table, such as comments or other sheets."""
    table = reading.table
    others = (
        cell for _, cells in table.rows for place, cell in enumerate(cells) if place not in reading.places
    )
    return bool(table.delimiter) and table.rows[0][0] == 2 and all(map(is_blank, others))


def json_lines(reading: Reading) -> bytes:
    """Each record is on the line with its row's number, so messages and the review still point into the original.

    Skipped rows are copied too, so that the run counts them, and another mapping of the labels can bring them back.
    """
    header, numbers = reading.table.header, {*reading.row_numbers, *reading.skipped_rows}
    lines, line = [], 1
    for number, cells in reading.table.rows:
        if number in numbers:
            record = dict.fromkeys(str(header[place]) for place in reading.places)
            filled = (place for place in reading.places if place < len(cells) and not is_blank(cells[place]))
            record |= {str(header[place]): cells[place] for place in filled}
            lines.append("\n" * (number - line) + json.dumps(record, ensure_ascii=False, default=str))
            line = number
    return "".join([*lines, "\n"]).encode(errors="backslashreplace")


def copy_notes(reading: Reading, source: str) -> list[str]:
    """What the original gave cause to say, and the copy no longer will."""
    header = enumerate(reading.table.header)
    unread = ", ".join(
        repr(str(cell)) for place, cell in header if place not in reading.places and not is_blank(cell)
    )
    note = f"{source}: ignored the column(s) {unread}, and did not copy them."
    return [*reading.table.notes, note] if unread else reading.table.notes
