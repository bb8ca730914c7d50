"""CSV on standard output, and warnings on standard error."""

import io
import sys
from collections.abc import Iterable

import pandas as pd

from beliefscope.text.escaping import escape_table


def print_csv(table: pd.DataFrame) -> None:
    """Write UTF-8 whatever the locale. Text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    escape_table(table).to_csv(sys.stdout, index=False, lineterminator="\n")


def print_warnings(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"warning: {note}", file=sys.stderr)
