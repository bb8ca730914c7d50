"""From an experiment's results to its tables `verdict`, `warnings` and `takeaway`."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from beliefscope.experiments.interface import Experiment
from beliefscope.experiments.verdicts import MOSTLY_FLAGGED, Caveat, Verdict, require_kind
from beliefscope.stats.evidence import CHANCE
from beliefscope.stats.tables import Tables
from beliefscope.text.phrasing import listed
from beliefscope.workspace.files import plain_json
from beliefscope.workspace.stage_results import StageResult

# Columns that say what a row with an AUROC is about.
DESCRIBING = ("baseline", "prompt", "site", "position", "trained_on", "domain", "form", "family")


def conclusions(experiment: Experiment, results: Mapping[str, StageResult]) -> Tables:
    """`results` are those of its stages, and of the stages that it reads.

    The rules see the tables of its last stage by their names, and those of any other stage as `<stage>/<name>`.
    """
    last = experiment.stages[-1].name
    result = results[last]
    if result.status != "done":
        if experiment.question:
            return as_tables([Verdict(kind, "not_run", result.reason) for kind in experiment.kinds], [], [])
        skipped = Caveat("all", result.reason, "detail", "skipped")
        return as_tables([], [skipped] if result.status == "unsupported" else [], [])

    others = {stage: found.tables for stage, found in results.items() if stage != last}
    tables = result.tables | {
        f"{stage}/{name}": table for stage, own in others.items() for name, table in own.items()
    }

    def cited(name: str) -> str:
        """As `<stage>/<table>`. Empty if there is no such table."""
        return "" if name not in tables else name if "/" in name else f"{last}/{name}"

    verdicts = [
        replace(
            verdict,
            sentence=verdict.sentence or experiment.sentence(verdict.verdict),
            evidence=cited(verdict.evidence or experiment.evidence),
        )
        for verdict in (experiment.verdicts(tables) if experiment.question else ())
    ]
    warnings = [
        *general_warnings(experiment, result.tables),
        *(Caveat(*warning) for warning in experiment.warnings(tables)),
    ]
    warnings = [warning._replace(evidence=cited(warning.evidence)) for warning in warnings]
    return as_tables(verdicts, warnings, list(experiment.takeaway(tables)))


def as_tables(verdicts: list[Verdict], warnings: list[Caveat], takeaway: list[str]) -> Tables:
    """A warning is left out if it repeats another, or a verdict's reason."""
    for warning in warnings:
        require_kind(warning.kind, "A warning's")
    said = {(verdict.kind, verdict.reason) for verdict in verdicts}
    unsaid = _table((warning._asdict() for warning in warnings if warning[:2] not in said), Caveat._fields)
    return {
        "verdict": _table(map(vars, verdicts), [field.name for field in fields(Verdict)]),
        "warnings": unsaid.drop_duplicates(["kind", "warning", "severity"], ignore_index=True),
        "takeaway": pd.DataFrame({"sentence": takeaway}, dtype=str),
    }


def _table(claims: Iterable[dict[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """The choice of rows is stored as JSON."""
    records = [claim | {"rows": json.dumps(plain_json(dict(claim["rows"] or {})))} for claim in claims]
    return pd.DataFrame(records, columns=list(columns), dtype=str)


def general_warnings(experiment: Experiment, tables: Tables) -> list[Caveat]:
    """Those that need none of the experiment's own rules."""
    return [*_notes(experiment, tables["scores"]), *_inversions(experiment, tables)]


def _notes(experiment: Experiment, scores: pd.DataFrame) -> Iterator[Caveat]:
    for row in scores.itertuples():
        if row.note:
            undermines = row.score in experiment.undermining
            yield Caveat(
                row.kind,
                row.note,
                "undermines" if undermines else "detail",
                row.score,
                "scores",
                {"score": row.score},
            )


def _inversions(experiment: Experiment, tables: Tables) -> Iterator[Caveat]:
    """A warning for each AUROC whose interval lies wholly below chance, unless it is of text that is flagged anyway."""
    places: dict[tuple[str, str], list[str]] = {}  # by kind of site and table
    for score in tables["scores"].itertuples():
        if score.score in experiment.auroc_scores and score.high < CHANCE:
            places.setdefault((score.kind, "scores"), []).append(
                f"{experiment.auroc_scores[score.score]} ({score.value:.2f})"
            )
    for name, table in tables.items():
        if "auroc_high" in table and name not in experiment.may_invert:
            for row in table[table["auroc_high"] < CHANCE].to_dict("records"):
                if row.get("flagged", 0) > MOSTLY_FLAGGED:
                    continue
                what = ", ".join(str(row[column]) for column in DESCRIBING if column in row) or name
                places.setdefault((row.get("kind", "all"), name), []).append(f"{what} ({row['auroc']:.2f})")
    for (kind, name), found in places.items():
        yield Caveat(
            kind,
            f"The AUROC is clearly below chance for {listed(found)}: false statements rank above true ones. "
            "Check for reversed labels, and for related statements in different groups.",
            topic="inverted AUROC",
            evidence=name,
        )
