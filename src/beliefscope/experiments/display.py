"""The headings and intervals of the experiments' tables in the report."""

from collections.abc import Mapping

import pandas as pd

from beliefscope.text.phrasing import interval

USUAL_HEADINGS = {"kind": "sites", "auroc": "AUROC", "brier": "Brier", "kl": "KL"}


def headings(*columns: str | Mapping[str, str]) -> dict[str, str]:
    """For `shown`. A column is headed by its name in words, unless it is given as {column: heading}."""
    found: dict[str, str] = {}
    for column in columns:
        if isinstance(column, str):
            found[column] = USUAL_HEADINGS.get(column, column.replace("_", " "))
        else:
            found |= column
    return found


def with_intervals(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """These columns as text, each value followed by its interval."""
    ends = {own: table.reindex(columns=[own, f"{own}_low", f"{own}_high"]).to_numpy() for own in columns}
    return table.assign(**{own: [interval(*row) for row in rows] for own, rows in ends.items()})
