"""What an experiment shows in the report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from beliefscope.errors import InputError
from beliefscope.text.phrasing import KIND_NAMES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TICKS = {True: "yes", False: ""}  # for a column of flags


@dataclass(frozen=True)
class Exhibit:
    """A table, or a function that draws a figure."""

    name: str  # of its files under reports/paper
    title: str
    caption: str
    content: "pd.DataFrame | Callable[[], Figure]"
    # The result table that it shows, as <stage>/<name>, with that table's index. Claims that rest on it link here.
    source: str = ""

    def __post_init__(self) -> None:
        if not self.name.replace("_", "").isalnum():
            raise InputError(f"An exhibit's name is {self.name!r}; allowed: letters, digits and underscores.")


def shown(
    table: pd.DataFrame, headings: Mapping[str, str], names: Mapping[str, Mapping[Any, str]] | None = None
) -> pd.DataFrame:
    """Some columns under these headings. `names` gives, by column, what people call the values in it."""
    table = table.reindex(columns=list(headings))
    for column, name_of in {"kind": KIND_NAMES, **(names or {})}.items():
        if column in table:
            table[column] = [name_of.get(value, value) for value in table[column]]
    return table.rename(columns=headings)
