"""The terms and symbols of the page, each explained where a reader first meets it."""

import csv
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Term:
    term: str
    pattern: str  # a regular expression. Without a capital letter, it ignores case
    meaning: str

    def is_in(self, text: str) -> bool:
        flags = re.IGNORECASE if self.pattern == self.pattern.lower() else 0
        return re.search(rf"(?<!\w)(?:{self.pattern})(?!\w)", text, flags) is not None


@cache
def all_terms() -> list[Term]:
    with Path(__file__).with_name("terms.csv").open(encoding="utf-8", newline="") as file:
        return [Term(**row) for row in csv.DictReader(file)]


class Reader:
    """What has been explained so far, on one path through the page."""

    def __init__(self, known: frozenset[Term] = frozenset()) -> None:
        self.known = known

    def new_terms(self, *texts: object) -> list[Term]:
        """Those that these texts use for the first time."""
        text = "\n".join(map(str, texts))
        found = [term for term in all_terms() if term not in self.known and term.is_in(text)]
        self.known |= set(found)
        return found
