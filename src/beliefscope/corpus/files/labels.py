"""The many spellings of true and false."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

SKIP = "skip"

# Spreadsheets write booleans in the language of their interface.
_TRUE = {"1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"}
_FALSE = {"0", "-1", "false", "f", "no", "n", "falsch", "faux", "falso", "onwaar"}


def spelling(value: Any) -> str:
    """The normal form of a label: 1, 1.0, "1,00" and " +1" all give "1", and True and "TRUE" give "true"."""
    text = unicodedata.normalize("NFKC", str(value)).strip().casefold().replace("−", "-").removeprefix("'")
    whole = re.fullmatch(r"\+?(-?\d+)([.,]0*)?(e[+-]?0+)?", text)
    return whole[1] if whole else text


def meanings(own: Mapping[Any, Any]) -> dict[str, int]:
    """The label, 0 or 1, of each accepted spelling.

    A user's own mapping replaces the usual spellings, so that with {1: 0, 2: 1} a stray 0 is an error.
    One that only skips labels leaves the usual spellings in force.
    """
    mapped = {spelling(text): int(label) for text, label in own.items() if label != SKIP}
    return mapped or dict.fromkeys(_TRUE, 1) | dict.fromkeys(_FALSE, 0)


def skipped_spellings(own: Mapping[Any, Any]) -> set[str]:
    """Those of the labels whose rows are left out. The empty one stands for a missing label."""
    return {spelling(text) for text, label in own.items() if label == SKIP}
