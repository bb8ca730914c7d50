"""Choosing rows by dataset and by hash rank."""

from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from beliefscope.corpus.files.catalogue import find_public, suggestion
from beliefscope.errors import InputError
from beliefscope.params.corpus import Cap

# A larger group is taken in portions of this size, so that a few subjects cannot fill a domain's cap.
_PORTION = 8


def select(
    statements: pd.DataFrame, *, datasets: Sequence[str] | None, per_domain: Cap, facts: int | None = None
) -> pd.DataFrame:
    """The capped affirmatives of some datasets (None: all), and every row whose `parent` is among them.

    A compound's `partner` may lie outside the selection. It is always in `statements`, in the same block.
    """
    chosen = statements[statements["form"] == "affirmative"]
    if datasets is not None:
        wanted = _wanted(chosen, datasets)
        chosen = chosen.loc[[not wanted.isdisjoint(names) for names in chosen["datasets"]]]
    ids = cap(chosen, per_domain, facts)["id"]
    return statements[statements["id"].isin(ids) | statements["parent"].isin(ids)].reset_index(drop=True)


def sources(statements: pd.DataFrame, datasets: Sequence[str] | None) -> pd.Series:
    """For each row, one of the datasets that hold it: a named one if there is one, and not a public set of negations."""
    wanted = _wanted(statements, datasets or ())
    return statements["datasets"].map(
        lambda names: min(names, key=lambda name: (name not in wanted, "/neg_" in name))
    )


def cap(affirmatives: pd.DataFrame, per_domain: Cap, facts: int | None = None) -> pd.DataFrame:
    """At most `per_domain` rows of each domain: whole groups, lowest rank first. Smaller caps nest.

    With "auto", the cap is `facts`, and holds only for rows that no dataset but the built-in facts has.
    """
    if per_domain == "auto":
        is_fact = affirmatives["datasets"].map(lambda names: all(map(is_built_in, names))).astype(bool)
        return affirmatives[~is_fact | affirmatives["id"].isin(cap(affirmatives[is_fact], facts)["id"])]
    if per_domain is None:
        return affirmatives
    rows = affirmatives[["domain", "rank", "id"]].sort_values("id")
    rows["portion"] = rows.groupby(["domain", "rank"]).cumcount() // _PORTION
    rows = rows.sort_values(["portion", "rank", "id"])
    rows["place"] = rows.groupby("domain").cumcount() + 1
    portions = rows.groupby(["domain", "portion", "rank"])["place"]
    fits = portions.transform("max") <= per_domain
    # A cap below the size of the first portion cuts it, since the domain would otherwise vanish.
    starts = (portions.transform("min") == 1) & (rows["place"] <= per_domain)
    return affirmatives[affirmatives["id"].isin(rows.loc[fits | starts, "id"])]


def is_built_in(dataset: str) -> bool:
    return dataset.startswith("facts/") and not PurePath(dataset).suffix


def _wanted(statements: pd.DataFrame, datasets: Sequence[str]) -> set[str]:
    known = {name for names in statements["datasets"] for name in names}
    return {match for name in datasets for match in _matches(name, known)}


def _matches(name: str, known: set[str]) -> set[str]:
    found = {name, PurePath(name).as_posix()} & known
    if not found and name == "facts":
        found = set(filter(is_built_in, known))
    elif not found:
        found = {public.name for public in find_public(name)} & known
    if not found:
        raise InputError(
            f"Dataset {name!r} is not among those that `datasets` names. {suggestion(name, known)}"
        )
    return found
