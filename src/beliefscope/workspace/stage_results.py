"""What one stage leaves for one model: its tables, and whether it ran."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import pandas as pd

from beliefscope.workspace.files import FORMAT_VERSION, read_json, read_table, write_json, write_table

LISTING = "tables.json"


@dataclass(frozen=True)
class StageResult:
    tables: dict[str, pd.DataFrame]
    status: Literal["done", "off", "unsupported"] = "done"
    reason: str = ""  # why it is not done
    # Of its experiment. They let a plugin's results be read without running its file.
    experiment: str = ""
    title: str = ""

    def write(self, folder: Path) -> None:
        """The listing lets a reader tell a table that was never made from one that is lost."""
        for name, table in self.tables.items():
            write_table(folder / f"{name}.parquet", table)
        listing = vars(self) | {"tables": sorted(self.tables)}
        write_json(folder / LISTING, {"format_version": FORMAT_VERSION, **listing})

    @classmethod
    def read(cls, folder: Path) -> Self:
        listing = read_json(folder / LISTING)
        tables = {name: read_table(folder / f"{name}.parquet") for name in listing["tables"]}
        if "status" in listing:
            return cls(
                tables,
                listing["status"],
                listing["reason"],
                listing.get("experiment", ""),
                listing.get("title", ""),
            )
        # A listing may lack the status. A stage that did not run then has only null scores, which give the reason.
        if list(tables) == ["scores"]:
            return cls(tables, "unsupported", tables["scores"]["note"].iloc[0])
        return cls(tables)
