"""What the report is made from, and what it is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

KIND_NAMES = {"residual": "layers", "heads": "heads"}


@dataclass(frozen=True)
class Audit:
    """One model's result tables, by stage and name."""

    model: str
    identity: dict[str, Any]
    stages: dict[str, dict[str, pd.DataFrame]]

    def table(self, stage: str, name: str) -> pd.DataFrame:
        """Empty if the experiment was skipped or has nothing of the kind."""
        return self.stages.get(stage, {}).get(name, pd.DataFrame())

    @property
    def kinds(self) -> list[str]:
        sites = self.table("probe", "sites")
        return [kind for kind in KIND_NAMES if sites.empty or kind in set(sites["kind"])]

    @property
    def switched_off(self) -> list[str]:
        notes = {stage: tables["scores"]["note"] for stage, tables in self.stages.items()}
        return [stage for stage, note in notes.items() if note.str.startswith("Switched off").all()]

    @property
    def scores(self) -> pd.DataFrame:
        return pd.concat([tables["scores"] for tables in self.stages.values()]).set_index(["kind", "score"])

    def score(self, kind: str, name: str) -> pd.Series:
        """`value`, `low`, `high`, `control` and `note`."""
        scores = self.scores
        if (kind, name) in scores.index:
            return scores.loc[kind, name]
        note = "Not part of this report." if kind in self.kinds else "The model has no attention heads."
        return pd.Series({**dict.fromkeys(("value", "low", "high", "control"), float("nan")), "note": note})


@dataclass(frozen=True)
class Results:
    audits: list[Audit]
    statements: pd.DataFrame  # those of the sweep
    corpus: dict[str, Any]  # checksums and notes
    params: dict[str, Any]
    versions: dict[str, str]


@dataclass(frozen=True)
class Exhibit:
    """A table, or a figure that is drawn on demand."""

    name: str  # of its files
    title: str
    caption: str
    content: pd.DataFrame | Callable[[], Figure]


def number(value: Any, digits: int = 2) -> str:
    return "–" if pd.isna(value) else f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")


def interval(value: Any, low: Any, high: Any) -> str:
    return number(value) + ("" if pd.isna(low) else f" [{number(low)}, {number(high)}]")


def shown(table: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    """These columns under these headings, with names for people in place of names for code."""
    table = table.reindex(columns=list(columns))
    for column in {"kind", "baseline", "estimator", "method", "direction", "probe"} & set(columns):
        table[column] = table[column].map(lambda name: NAMES.get(name, name))
    return table.rename(columns=columns)


NAMES = KIND_NAMES | {
    "tfidf": "TF-IDF",
    "log_probability": "log-probability",
    "answer": "the model's answer",
    "random_weights": "random weights",
    "likely": "probe on likely text",
    "mass_mean": "mass-mean",
    "token_probability": "token probability",
    "self_report": "self-report",
    "saplma": "SAPLMA",
    "ttpd": "TTPD",
    "bert": "BERT",
    "3_shot": "3-shot",
    "5_shot": "5-shot",
    "it_is_true": "it is true",
    "to_true": "false → true",
    "to_false": "true → false",
}
