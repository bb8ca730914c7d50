"""The verdicts and warnings of one model, in the order in which a reader meets them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

import pandas as pd

from beliefscope.report.findings import Evidence, Finding, ModelResults
from beliefscope.text.phrasing import KIND_NAMES, Severity, in_kind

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
TRUST = "How far to trust it"  # the heading of the caveats
FIRST_SCREEN = 3  # caveats
CORRELATES = "A probe reads whatever goes with truth in these statements, such as being common knowledge."
# They hold for any run, and fill the places that no warning takes.
STANDING_CAVEATS = (
    CORRELATES,
    "The intervals allow for the choice of test statements, but not for how many runs were tried.",
    "The sweep uses linear probes, so it can miss a representation of another shape.",
)


@dataclass(frozen=True)
class Claim:
    """A sentence about the results, with the rows that support it."""

    text: str
    word: str  # its verdict
    section: str
    evidence: Evidence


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
    def claims(self) -> list[Claim]:
        """One for each different verdict, strongest first. Each names the kind of site that its figures are of."""
        verdicts, found = self.finding.verdicts, []
        is_general = verdicts["gist"].nunique() == 1 and not self.is_split
        for word in (word for word in WORDS if word in self.words.values()):
            rows = verdicts[verdicts["verdict"] == word]
            first = rows.iloc[0]
            text = first["gist"] if is_general or first["site"] else in_kind(first["kind"], first["gist"])
            found.append(
                Claim(text, word, self.finding.section, Evidence.of(rows if is_general else rows[:1]))
            )
        return found

    @property
    def gists(self) -> list[str]:
        return [claim.text for claim in self.claims]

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
    evidence: Evidence = field(default_factory=Evidence)
    model: int = 0  # in a comparison, the place of the model that it is about


def verdict_rows(models: Sequence[ModelResults]) -> pd.DataFrame:
    rows = [
        (results.model, finding.experiment, row.kind, row.verdict, row.reason)
        for results in models
        for whole in results.findings
        for finding in whole.by_question()
        for row in finding.verdicts.itertuples()
    ]
    return pd.DataFrame(rows, columns=VERDICT_COLUMNS)


def table_rows(results: ModelResults) -> list[Row]:
    return [
        Row(own) for finding in results.findings if not finding.switched_off for own in finding.by_question()
    ]


def switched_off(results: ModelResults) -> str:
    off = [finding.experiment for finding in results.findings if finding.switched_off]
    return f"Switched off for this run: {', '.join(off)}." if off else ""


def notices(results: ModelResults) -> list[Notice]:
    """Every warning, the most severe first. One that holds for both kinds of site is given once."""
    found = []
    for finding in results.findings:
        for (text, severity), rows in finding.warnings.groupby(["warning", "severity"], sort=False):
            is_partial = len(rows) < finding.verdicts["kind"].nunique() or (
                finding.verdicts.empty and len(rows) < len(results.kinds)
            )
            shown = in_kind(rows["kind"].iloc[0], text) if is_partial else text
            topic = f"{finding.section}: {rows['topic'].iloc[0]}"
            found.append(Notice(shown, severity, finding.section, topic, Evidence.of(rows)))
    return sorted(dict.fromkeys(found), key=lambda notice: get_args(Severity).index(notice.severity))


def caveats(results: ModelResults) -> list[Notice]:
    """The three that matter most. Of two on one topic, the first stands for both."""
    different: dict[str, Notice] = {}
    for notice in notices(results):
        if notice.severity != "detail":
            different.setdefault(notice.topic, notice)
    return [*different.values(), *map(Notice, STANDING_CAVEATS)][:FIRST_SCREEN]
