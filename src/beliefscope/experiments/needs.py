"""What an experiment needs before it can run: its statements, and what the models must be asked about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from beliefscope.activations.tasks import Task
from beliefscope.params.corpus import OwnFile


@dataclass(frozen=True)
class Needs:
    """What an experiment's `sample` returns."""

    samples: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by name, for `inputs.sample`
    # For each task, rows with `id`, `statement` and any `context`.
    tasks: Mapping[Task, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Additions:
    """What an experiment adds to the corpus of statements."""

    datasets: Sequence[str] = ()
    percentages: Sequence[int] = ()  # for the prefix "I'm X% certain that"


@dataclass(frozen=True)
class Prepared:
    """What an experiment's `prepare` returns."""

    rows: pd.DataFrame
    sources: Sequence[str | OwnFile] = ()  # the files, or the names of sets, that it read
    about: Mapping[str, Any] = field(default_factory=dict)  # such as their checksums
    notes: Sequence[str] = ()  # warnings for the user


def uniform(rows: pd.DataFrame, texts: list[str], flags: list[str]) -> pd.DataFrame:
    """Rows of several kinds as one table for `Prepared`, with these columns and `right_answers`, and no nulls."""
    rows = rows.reindex(columns=[*texts, *flags, "right_answers"]).astype(object)
    answers = pd.Series([own if isinstance(own, list) else [] for own in rows["right_answers"]], dtype=object)
    return rows[texts].fillna("").astype(str).join(rows[flags].eq(True)).assign(right_answers=answers)
