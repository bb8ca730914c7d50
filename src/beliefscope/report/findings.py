"""What the report is made from."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from beliefscope.report.exhibit import Exhibit
from beliefscope.text.phrasing import KIND_NAMES


@dataclass(frozen=True)
class Finding:
    """What one experiment concludes about one model."""

    experiment: str
    title: str
    question: str
    is_in_opening: bool  # whether the opening says what it found
    section: str  # the anchor of its section of the page
    switched_off: bool
    not_run: str  # why it did not run; empty if it did
    verdicts: pd.DataFrame  # kind, verdict, reason, gist, sentence, criterion, site, evidence, rows
    warnings: pd.DataFrame  # kind, warning, severity, topic, evidence, rows
    takeaways: list[str]  # sentences that follow its finding
    more_questions: Mapping[str, tuple[str, str]] = field(
        default_factory=dict
    )  # as the experiment declares them

    def by_question(self) -> Iterator[Self]:
        """A finding for each question that has a verdict. That of a further question is named after its criterion."""
        for criterion, verdicts in self.verdicts.groupby("criterion", sort=False):
            title, question = self.more_questions.get(str(criterion), (str(criterion), ""))
            further = replace(self, experiment=str(criterion), title=title, question=question, takeaways=[])
            yield replace(further if criterion else self, verdicts=verdicts)


@dataclass(frozen=True)
class Evidence:
    """The rows of a result table that support a claim."""

    source: str = ""  # <stage>/<name>; empty if the claim names none
    kinds: tuple[str, ...] = ()  # of site
    rows: str = ""  # as JSON: by column, the value or the values that the rows have

    @classmethod
    def of(cls, claims: pd.DataFrame) -> Self:
        """From rows of `verdicts` or `warnings` that make one claim."""
        first = claims.iloc[0]
        return cls(first["evidence"], tuple(claims["kind"]), first["rows"])

    def find(self, results: "ModelResults") -> pd.DataFrame:
        stage, _, name = self.source.partition("/")
        table, wanted = results.table(stage, name), json.loads(self.rows or "{}")
        if "all" not in self.kinds:
            wanted.setdefault("kind", [*self.kinds, "all"])
        for column in wanted.keys() & set(table):
            table = table[
                table[column].isin(wanted[column] if isinstance(wanted[column], list) else [wanted[column]])
            ]
        return table


@dataclass(frozen=True)
class ModelResults:
    """One model's result tables, by stage and name."""

    model: str
    identity: dict[str, Any]
    stages: dict[str, dict[str, pd.DataFrame]]
    findings: list[Finding] = field(default_factory=list)
    is_complete: bool = True  # false if the experiments that need the model are left out

    def table(self, stage: str, name: str) -> pd.DataFrame:
        """Empty if the experiment was skipped or has no such table."""
        return self.stages.get(stage, {}).get(name, pd.DataFrame())

    @property
    def kinds(self) -> list[str]:
        """The kinds of site that the model has."""
        sites = self.table("probe", "sites")
        return [kind for kind in KIND_NAMES if sites.empty or kind in set(sites["kind"])]

    def score(self, kind: str, name: str) -> pd.Series:
        """`value`, `low`, `high` and `control`, all NaN if there is no such score. The first stage with it counts."""
        for tables in self.stages.values():
            scores = tables["scores"]
            if len(found := scores[(scores["kind"] == kind) & (scores["score"] == name)]):
                return found.iloc[0]
        return pd.Series(dict.fromkeys(("value", "low", "high", "control"), float("nan")))


@dataclass(frozen=True)
class Chapter:
    """One experiment's part of a section of the page."""

    experiment: str
    stages: list[str]
    section: str  # its anchor
    exhibits: Callable[[ModelResults], Iterable[Exhibit]]
    uses_model: bool


@dataclass(frozen=True)
class Report:
    models: list[ModelResults]
    chapters: list[Chapter]
    statements: pd.DataFrame  # those of the sweep and of Logic
    comparison: pd.DataFrame  # paired differences between the models
    plugins: list[str]
    corpus: dict[str, Any]  # checksums and notes
    params: dict[str, Any]
    versions: dict[str, str]
