"""What the reader of each format returns: a header, and numbered rows of cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

HEADER_WITHIN = 100  # rows

# How many of the wanted columns a row names. The row that names the most is the header.
HeaderScore = Callable[[Sequence[Any]], int]


@dataclass(frozen=True)
class Table:
    header: Sequence[Any]
    rows: list[tuple[int, Sequence[Any]]]  # numbered as an editor or a spreadsheet shows them
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None


@dataclass(frozen=True)
class BrokenCell:
    """A spreadsheet cell without a usable value. It is an error only in a column that we read."""

    cause: str


def skipped_note(count: int, source: str) -> list[str]:
    return [f"{source}: skipped {count} row(s) of text above the header."] if count else []
