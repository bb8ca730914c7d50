"""An xlsx workbook, as a table of what its sheet shows."""

import io
import re
import warnings
import zipfile
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

from beliefscope.corpus.files.cells import HEADER_WITHIN, BrokenCell, HeaderScore, Table, skipped_note
from beliefscope.corpus.files.limits import check_rows, check_size
from beliefscope.errors import InputError
from beliefscope.params.corpus import OwnFile

# The format writes a control character, or the underscore that opens such a code, as in _x000D_.
_CHARACTER_CODE = re.compile("_x(00[01][0-9a-f]|005f)_", re.IGNORECASE)
_LITERAL_IN_FORMAT = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def workbook_table(data: bytes, file: OwnFile, score: HeaderScore) -> Table:
    source = file.path
    try:
        check_size(sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()), source)
        sheets = _sheets(data, source)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML layers raise
        raise InputError(f"{source} is not a readable xlsx file ({error}). Save it as xlsx or CSV.") from None
    if file.sheet is not None:
        if file.sheet not in sheets:
            raise InputError(f"{source} has no sheet {file.sheet!r}. Its sheets are: {', '.join(sheets)}.")
        sheets = {file.sheet: sheets[file.sheet]}
    scores = {name: [score(row) for row in rows[:HEADER_WITHIN]] for name, rows in sheets.items()}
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
    notes = skipped_note(sum(map(any, rows[:start])), source)
    if others := [name for name in filled if name != found[0]]:
        notes.append(f"{source}: read the sheet {found[0]!r}, and left out {', '.join(map(repr, others))}.")
    return Table(rows[start], list(enumerate(rows[start + 1 :], start + 2)), notes)


def _sheets(data: bytes, source: str) -> dict[str, list[list[Any]]]:
    import openpyxl

    sheets: dict[str, list[list[Any]]] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
        books = [openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=x) for x in (False, True)]
        for written, computed in zip(*(book.worksheets for book in books), strict=True):
            written.reset_dimensions()  # some programs record too small a range
            computed.reset_dimensions()
            rows = sheets[written.title] = []
            for pair in zip(written.iter_rows(), computed.iter_rows(), strict=True):
                rows.append(list(map(_shown, *pair)))
                check_rows(len(rows), source)
            # In the mode that streams rows, openpyxl does not report merged cells.
            with written._get_source() as xml:
                _fill_merged_cells(rows, [found.decode() for found in _MERGED_RANGE.findall(xml.read())])
    return sheets


def _shown(written: Any, computed: Any) -> Any:
    value = computed.value
    if computed.data_type == "e":
        return BrokenCell(f"the spreadsheet error {value}")
    if written.data_type == "f" and value is None and computed.data_type != "str":
        return BrokenCell("a formula with no saved result")
    if isinstance(value, str):
        return re.sub(r"\r\n?", "\n", _CHARACTER_CODE.sub(lambda code: chr(int(code[1], 16)), value))
    if type(value) in (int, float) and "%" in computed.number_format:
        return _percentage(value, computed.number_format)
    return value


def _percentage(value: float, number_format: str) -> str | float:
    """With the decimals that the format shows. A percent sign in quotation marks does not scale the number."""
    pattern = _LITERAL_IN_FORMAT.sub("", number_format).split(";")[0]
    if "%" not in pattern:
        return value
    decimals = re.search(r"\.(0*)([#?]*)", pattern)
    always, optional = map(len, decimals.groups()) if decimals else (0, 0)
    with localcontext(rounding=ROUND_HALF_UP):  # as spreadsheets round
        whole, _, fraction = f"{Decimal(str(value)) * 100:.{always + optional}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(always, "0")
    return f"{whole}.{fraction}%" if fraction else f"{whole}%"


def _fill_merged_cells(rows: list[list[Any]], ranges: list[str]) -> None:
    """A cell that spans several rows belongs to each. One that spans several columns stays in the first."""
    from openpyxl.utils import range_boundaries

    for column, top, _, bottom in map(range_boundaries, ranges):
        if top > len(rows) or column > len(rows[top - 1]):
            continue
        for row in rows[top:bottom]:
            if any(cell is not None for cell in row):  # otherwise it only makes the row above taller
                row += [None] * (column - len(row))
                row[column - 1] = rows[top - 1][column - 1]
