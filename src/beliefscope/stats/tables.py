"""What every experiment returns: tidy tables, one of which is `scores`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from math import nan
from typing import Any

import pandas as pd

from beliefscope.sites import KINDS, Site

Tables = dict[str, pd.DataFrame]


class Unsupported(Exception):
    """The data cannot support this experiment. Its scores are null, and the message is the reason."""


@dataclass(frozen=True)
class Score:
    kind: str  # "residual", "heads", or "all" for what belongs to neither
    score: str
    value: float = nan
    low: float = nan  # the 95% interval
    high: float = nan
    control: float = nan  # the same figure where there is nothing to find
    note: str = ""  # why it is null, or why to be careful with it


def score_table(scores: Iterable[Score]) -> pd.DataFrame:
    return pd.DataFrame([asdict(score) for score in scores], columns=[field.name for field in fields(Score)])


def score_of(tables: Tables, kind: str, name: str) -> Score:
    """A row of the `scores` table, or a null score if there is no such row."""
    scores = tables["scores"]
    found = scores[(scores["kind"] == kind) & (scores["score"] == name)]
    return Score(**found.iloc[0]) if len(found) else Score(kind, name)


def ranked_sites(sites: pd.DataFrame, kind: str) -> list[Site]:
    """The sites of one kind in the sweep's table, best first."""
    rows = sites[sites["kind"] == kind].sort_values("rank")
    heads = [None if pd.isna(head) else int(head) for head in rows["head"]]
    return [Site(int(layer), head) for layer, head in zip(rows["layer"], heads, strict=True)]


def best_sites(sites: pd.DataFrame) -> list[Site]:
    """The best layer and, if the model has heads, the best head."""
    return [site for kind in KINDS for site in ranked_sites(sites, kind)[:1]]


def stack(parts: Iterable[Tables]) -> Tables:
    """Joins the tables that have the same name, one under another."""
    parts = list(parts)
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: pd.concat([p[name] for p in parts if name in p], ignore_index=True) for name in names}


def per_group(
    rows: pd.DataFrame, keys: list[str], figures: Callable[[pd.DataFrame], Mapping[str, Any]], **grouping: Any
) -> pd.DataFrame:
    """A row for each group, with its keys and its `figures`. `grouping` goes to `groupby`."""
    groups = rows.groupby(keys, **grouping)
    return pd.DataFrame({**dict(zip(keys, key, strict=True)), **figures(group)} for key, group in groups)
