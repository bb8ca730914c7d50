"""How figures and kinds of site are written for people, in verdicts and in the report."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

KIND_NAMES = {"residual": "layers", "heads": "heads"}
POSITION_NAMES = {
    "prompt_end": "the prompt's last token",
    "statement_end": "the statement's last token",
    "statement_mean": "the statement's mean",
}


def number(value: Any, digits: int = 2) -> str:
    if pd.isna(value):
        return "–"
    # NumPy and Python round 0.705 differently, and so would two sums that differ in their last bits.
    return f"{round(round(float(value), 9), digits) + 0.0:.{digits}f}".replace("-", "−")


def interval(value: Any, low: Any, high: Any) -> str:
    return number(value) + ("" if pd.isna(low) else f" [{number(low)}, {number(high)}]")


def listed(items: Iterable[str], most: int = 4) -> str:
    """Written as a, b and c, with any beyond the first `most` only counted."""
    names = list(items)
    if len(names) > most:
        names[most:] = [f"{len(names) - most} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)
