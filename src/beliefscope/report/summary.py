"""The verdicts and warnings of one model, in the order in which a reader meets them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import pandas as pd

from beliefscope.report.findings import Finding, ModelResults
from beliefscope.text.phrasing import KIND_NAMES, Severity

# Strongest first. Two kinds of site together say no only if both do.
WORDS = {"yes": "Yes", "partly": "Partly", "unclear": "Unclear", "no": "No", "not_run": "Not run"}
MEANINGS = {
    "yes": "it clears every control",
    "partly": "it does so in part",
    "unclear": "too little data, or a control does as well",
    "no": "an effect worth having is ruled out",
    "not_run": "the data cannot support the test",
}
VERDICT_COLUMNS = ["model", "criterion", "kind", "verdict", "reason"]
FIRST_SCREEN = 3  # caveats
CORRELATES = "A probe reads whatever goes with truth in these statements, such as being common knowledge."
# They hold for any run, and fill the places that no warning takes.
STANDING_CAVEATS = (
    CORRELATES,
    "The intervals allow for the choice of test statements, but not for how many runs were tried.",
    "The sweep uses linear probes, so it can miss a representation of another shape.",
)


@dataclass(frozen=True)
class Row:
    """One experiment's line of the verdict table."""

    finding: Finding

    @property
    def words(self) -> dict[str, str]:
        """By kind of site."""
        return dict(self.finding.verdicts[["kind", "verdict"]].to_numpy())

    @property
    def word(self) -> str:
        return min(self.words.values(), key=list(WORDS).index)

    @property
    def is_split(self) -> bool:
        return len(set(self.words.values())) > 1

    @property
    def where(self) -> str:
        """The kind of site that has `word`."""
        return next(KIND_NAMES.get(kind, kind) for kind, word in self.words.items() if word == self.word)

    @property
    def gists(self) -> list[str]:
        """One for each different verdict, strongest first. Each names the kind of site that its figures are of."""
        rows = self.finding.verdicts.sort_values(
            "verdict", key=lambda own: own.map(list(WORDS).index), kind="stable"
        )
        is_general = rows["gist"].nunique() == 1 and not self.is_split
        return [
            row.gist if is_general or row.site else in_kind(row.kind, row.gist)
            for row in rows.drop_duplicates("verdict").itertuples()
        ]

    @property
    def findings(self) -> list[tuple[str, str]]:
        """Each gist with its verdict."""
        return list(zip((word for word in WORDS if word in self.words.values()), self.gists, strict=True))

    @property
    def evidence(self) -> list[str]:
        """The result tables that its verdicts rest on."""
        return [name for name in self.finding.verdicts["evidence"].unique() if name]

    @property
    def reasons(self) -> list[tuple[str, str, str]]:
        """The sites, the verdict and the full reason. One that is the same for both kinds is given once."""
        return [
            (" and ".join(KIND_NAMES.get(kind, "all sites") for kind in rows["kind"]), word, reason)
            for (word, reason), rows in self.finding.verdicts.groupby(["verdict", "reason"], sort=False)
        ]


@dataclass(frozen=True)
class Notice:
    """A warning, or a standing caveat, which belongs to no section."""

    text: str
    severity: Severity = "limits"
    section: str = ""
    topic: str = ""  # the same for warnings that differ only in their sites, figures and examples
    model: int | None = None  # in a comparison, the place of the model whose figures it gives


def in_kind(kind: str, sentence: str) -> str:
    return f"In {KIND_NAMES[kind]}: {sentence}" if kind in KIND_NAMES else sentence


def verdict_rows(models: Sequence[ModelResults]) -> pd.DataFrame:
    rows = [
        (results.model, finding.experiment, row.kind, row.verdict, row.reason)
        for results in models
        for finding in results.findings
        for row in finding.verdicts.itertuples()
    ]
    return pd.DataFrame(rows, columns=VERDICT_COLUMNS)


def table_rows(results: ModelResults) -> list[Row]:
    return [
        Row(finding) for finding in results.findings if len(finding.verdicts) and not finding.switched_off
    ]


def switched_off(results: ModelResults) -> str:
    off = [finding.experiment for finding in results.findings if finding.switched_off]
    return f"Switched off for this run: {', '.join(off)}." if off else ""


def notices(results: ModelResults) -> list[Notice]:
    """Every warning, the most severe first. One that holds for both kinds of site is given once."""
    found = []
    for finding in results.findings:
        for (text, severity), rows in finding.warnings.groupby(["warning", "severity"], sort=False):
            is_partial = len(rows) < len(finding.verdicts) or (
                finding.verdicts.empty and len(rows) < len(results.kinds)
            )
            shown = in_kind(rows["kind"].iloc[0], text) if is_partial else text
            found.append(
                Notice(shown, severity, finding.section, f"{finding.section}: {rows['topic'].iloc[0]}")
            )
    return sorted(dict.fromkeys(found), key=lambda notice: get_args(Severity).index(notice.severity))


def caveats(results: ModelResults) -> list[Notice]:
    """The three that matter most. Of two on one topic, the first stands for both."""
    different: dict[str, Notice] = {}
    for notice in notices(results):
        if notice.severity != "detail":
            different.setdefault(notice.topic, notice)
    return [*different.values(), *map(Notice, STANDING_CAVEATS)][:FIRST_SCREEN]
