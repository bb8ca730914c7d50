"""CSV, TSV and other delimited text, as a table."""

import csv
from collections.abc import Sequence
from typing import Any

from beliefscope.corpus.files.cells import HEADER_WITHIN, HeaderScore, Table, skipped_note
from beliefscope.corpus.files.limits import check_rows
from beliefscope.errors import InputError
from beliefscope.text.escaping import unescape


def delimited_table(text: str, source: str, score: HeaderScore) -> Table:
    check_rows(text.count("\n") - 1, source)
    lines = text.split("\n")
    usual = "\t" if source.lower().endswith(".tsv") else ","
    # Try each of the first lines as the header, with each delimiter, and keep the one that scores best.
    trials = [
        (next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)), start, delimiter)
        for start, line in enumerate(lines[:HEADER_WITHIN])
        if line.strip()
        for delimiter in (usual, ",", ";", "\t", "|")
    ] or [([], 0, usual)]
    header, start, delimiter = max(trials, key=lambda trial: score(trial[0]))
    if not score(header):
        # No line names a wanted column. Return the first line, so that the caller's error can list its cells.
        return Table(max((trial[0] for trial in trials[:5]), key=len), [])
    notes = skipped_note(sum(bool(line.strip(delimiter + " ")) for line in lines[:start]), source)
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
