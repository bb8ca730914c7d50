"""The public sets that we offer by name, each pinned to a commit and a checksum in sources.csv."""

import csv
import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from beliefscope.errors import InputError

SOURCES = Path(__file__).with_name("sources.csv")


@dataclass(frozen=True)
class PublicSet:
    name: str
    domain: str
    file: str  # its path in a mirror folder
    repository: str
    commit: str
    path: str  # its path in the repository
    sha256: str


@cache
def public_sets(listing: Path = SOURCES) -> tuple[PublicSet, ...]:
    table = listing.read_text(encoding="utf-8")
    return tuple(PublicSet(**row) for row in csv.DictReader(table.splitlines()))


def find_public(name: str) -> list[PublicSet]:
    """The sets that a name can mean. Several are returned only when they are the same file."""
    found = []
    for public in public_sets():
        spellings = {public.name, public.file.removesuffix(".csv")}
        if name.removesuffix(".csv") in spellings | {spelling.split("/")[1] for spelling in spellings}:
            found.append(public)
    if len({public.sha256 for public in found}) > 1:
        raise InputError(f"Dataset {name!r} is ambiguous. Write {' or '.join(p.name for p in found)}.")
    return found


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names closest to a wrong one, or else all of them."""
    names = sorted(known)
    stem = name.rpartition("/")[2].removesuffix(".csv")
    bare = difflib.get_close_matches(stem, [other.rpartition("/")[2] for other in names], cutoff=0.7)
    close = [other for other in names if other.rpartition("/")[2] in bare]
    close = close or difflib.get_close_matches(name, names, cutoff=0.7)
    return f"Did you mean {' or '.join(close)}?" if close else f"The names are: {', '.join(names)}."
