"""How figures and kinds of site are written for people, in verdicts and in the report."""

from typing import Any

import pandas as pd

KIND_NAMES = {"residual": "layers", "heads": "heads"}


def number(value: Any, digits: int = 2) -> str:
    return "–" if pd.isna(value) else f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")


def interval(value: Any, low: Any, high: Any) -> str:
    return number(value) + ("" if pd.isna(low) else f" [{number(low)}, {number(high)}]")
