"""Keeping text that looks like a formula as text in a spreadsheet, reversibly."""

import re

import pandas as pd

_GUARDED = re.compile(r"'+ ?[=+\-@]")
_QUOTED_WORD = re.compile(r"'[=+\-@][^\s']*'")  # as in: '-ing' is a suffix


def escape(text: str) -> str:
    if text.startswith(("=", "+", "-", "@")):
        return f"' {text}" if _QUOTED_WORD.match(f"'{text}") else f"'{text}"
    return f"'{text}" if unescape(text) != text else text


def unescape(cell: str) -> str:
    if not _GUARDED.match(cell) or _QUOTED_WORD.match(cell):
        return cell
    return cell[1:].lstrip(" ")


def escape_table(table: pd.DataFrame) -> pd.DataFrame:
    """With every heading and every cell of text escaped."""
    cells = [[escape(c) if isinstance(c, str) else c for c in row] for row in table.astype(object).to_numpy()]
    return pd.DataFrame(cells, columns=[escape(str(name)) for name in table.columns], dtype=object)
