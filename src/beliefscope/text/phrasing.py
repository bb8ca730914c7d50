"""How figures and kinds of site are written for people, in verdicts and in the report."""

from collections.abc import Iterable
from typing import Any, Literal

import pandas as pd

# How much a warning matters, most first: it puts the main finding in doubt, narrows it, or concerns one figure.
Severity = Literal["undermines", "limits", "detail"]
KIND_NAMES = {"residual": "layers", "heads": "heads"}
POSITION_NAMES = {
    "prompt_end": "the prompt's last token",
    "statement_end": "the statement's last token",
    "statement_mean": "the statement's mean",
}


def in_kind(kind: str, sentence: str) -> str:
    return f"In {KIND_NAMES[kind]}: {sentence}" if kind in KIND_NAMES else sentence


def number(value: Any, digits: int = 2) -> str:
    if pd.isna(value):
        return "–"
    # NumPy and Python round 0.705 differently, and so would two sums that differ in their last bits.
    return f"{round(round(float(value), 9), digits) + 0.0:.{digits}f}".replace("-", "−")


def interval(value: Any, low: Any, high: Any, *, digits: int = 2) -> str:
    return number(value, digits) + (
        "" if pd.isna(low) else f" [{number(low, digits)}, {number(high, digits)}]"
    )


def points(value: Any, low: Any = None, high: Any = None) -> str:
    """A change in a share, in percentage points and with its sign."""
    value, low, high = (None if pd.isna(own) else 100 * own for own in (value, low, high))
    text = interval(value, low, high, digits=1)
    return f"{'+' * text[0].isdigit()}{text} points"


def percent(share: Any) -> str:
    return f"{number(100 * share, 0)}%"


def lowered(sentence: str) -> str:
    """A sentence as the rest of another. An abbreviation at its start keeps its capitals."""
    return sentence if sentence[1:2].isupper() else sentence[:1].lower() + sentence[1:]


def listed(items: Iterable[str], most: int = 4, conjunction: str = "and") -> str:
    """Written as a, b and c, with any beyond the first `most` only counted."""
    names = list(items)
    if len(names) > most:
        names[most:] = [f"{len(names) - most} more"]
    return f" {conjunction} ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)
