"""Tables and JSON on disk. Every file carries a format version."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd

from beliefscope.errors import InputError

FORMAT_VERSION = 1


def write_table(path: Path, table: pd.DataFrame) -> None:
    table = table.reset_index(drop=True).rename_axis(columns=None)
    table.attrs = {"format_version": FORMAT_VERSION}
    fresh(path)
    table.to_parquet(path, index=False)


def read_table(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(existing(path))
    if (version := table.attrs.pop("format_version", None)) != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}. Upgrade beliefscope to read it.")
    return table


def write_json(path: Path, content: Any) -> None:
    text = json.dumps(_plain(content), indent=2, ensure_ascii=False, allow_nan=False)
    fresh(path).write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(existing(path).read_text(encoding="utf-8"))


def write_tables(folder: Path, tables: dict[str, pd.DataFrame]) -> None:
    """With a list of them, so that a reader can tell a table that was never made from one that is lost."""
    for name, table in tables.items():
        write_table(folder / f"{name}.parquet", table)
    write_json(folder / "tables.json", {"format_version": FORMAT_VERSION, "tables": sorted(tables)})


def read_tables(folder: Path) -> dict[str, pd.DataFrame]:
    return {
        name: read_table(folder / f"{name}.parquet") for name in read_json(folder / "tables.json")["tables"]
    }


def fresh(path: Path) -> Path:
    """Ready to be written. An old file is unlinked, since writing through a link corrupts DVC's cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} is missing. Run `dvc pull`, or `dvc repro` to compute it.")
    return path


def _plain(value: Any) -> Any:
    """NumPy numbers as Python's, and NaN as null."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
