"""The verdicts and warnings as a reader sees them, on the page and in a terminal."""

from collections.abc import Sequence

import pandas as pd

from beliefscope.phrasing import KIND_NAMES
from beliefscope.report.results import Finding, ModelResults

WORDS = {"yes": "Yes", "partly": "Partly", "no": "No", "unclear": "Unclear", "not_run": "Not run"}
VERDICT_COLUMNS = ["model", "criterion", "kind", "verdict", "reason"]


def verdict_rows(models: Sequence[ModelResults]) -> pd.DataFrame:
    rows = [
        (results.model, finding.experiment, row.kind, row.verdict, row.reason)
        for results in models
        for finding in results.findings
        for row in finding.verdicts.itertuples()
    ]
    return pd.DataFrame(rows, columns=VERDICT_COLUMNS)


def shown_verdicts(results: ModelResults) -> list[tuple[Finding, pd.DataFrame]]:
    """Each experiment that is switched on, with its verdicts. One that is the same for both kinds is given once."""
    shown = []
    for finding in results.findings:
        rows = finding.verdicts
        if len(rows) > 1 and len(rows.drop_duplicates(["verdict", "reason"])) == 1:
            rows = rows.head(1).assign(kind="all")
        if len(rows) and not finding.switched_off:
            shown.append((finding, rows))
    return shown


def takeaways(results: ModelResults) -> list[str]:
    return [sentence for finding in results.findings for sentence in finding.takeaways]


def warnings(results: ModelResults) -> list[str]:
    """Why a score is missing or should not be trusted. One that holds for both kinds of site is given once."""
    lines = []
    if off := [finding.experiment for finding in results.findings if finding.switched_off]:
        lines.append(f"Switched off for this run: {', '.join(off)}.")
    for finding in results.findings:
        for warning, rows in finding.warnings.groupby("warning", sort=False):
            where = _where(rows["kind"].iloc[0]) if len(rows) < len(results.kinds) else ""
            lines.append(f"{finding.experiment.capitalize()}{where}: {warning}")
    return lines


def headline(models: Sequence[ModelResults]) -> str:
    """The first screen of the report, for a terminal."""
    lines = []
    for results in models:
        lines += ["", results.model]
        for finding, rows in shown_verdicts(results):
            for row in rows.itertuples():
                lines += [f"  {finding.title}{_where(row.kind)}: {WORDS[row.verdict]}", f"    {row.reason}"]
        lines += [f"  {sentence}" for sentence in takeaways(results)]
        lines += [f"  warning: {warning}" for warning in warnings(results)]
    return "\n".join(lines)


def _where(kind: str) -> str:
    return f", {KIND_NAMES[kind]}" if kind in KIND_NAMES else ""
