"""Verdicts and warnings as result rows. Each experiment's `verdict` module holds its own rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Literal, get_args

import pandas as pd

from beliefscope.errors import InputError
from beliefscope.experiments.declaration import Experiment
from beliefscope.phrasing import interval
from beliefscope.sites import KINDS
from beliefscope.stats.tables import Score, Tables
from beliefscope.workspace.stage_results import StageResult

Word = Literal["yes", "partly", "no", "unclear", "not_run"]
VERDICT_KINDS = (*KINDS, "all")
SIGNIFICANCE = 0.05  # the largest p-value that counts as evidence


@dataclass(frozen=True)
class Verdict:
    kind: str  # of site: "residual", "heads", or "all" for one verdict on both
    verdict: Word
    reason: str  # one sentence, with the figures that decided it

    def __post_init__(self) -> None:
        _require_one_of(VERDICT_KINDS, self.kind, "A verdict's kind")
        _require_one_of(get_args(Word), self.verdict, "A verdict")


def stated(score: Score) -> str:
    return interval(score.value, score.low, score.high)


def scored_kinds(tables: Tables) -> Iterable[str]:
    return tables["scores"]["kind"].unique()


def judge(experiment: Experiment, results: Mapping[str, StageResult]) -> Tables:
    """The tables `verdict` and `warnings`, from the results of all the experiment's stages.

    The rules see the tables of the last stage by their names, and those of an earlier one as `<stage>/<name>`.
    """
    *earlier, last = (stage.name for stage in experiment.stages)
    result = results[last]
    verdicts: list[Verdict] = []
    warnings: list[tuple[str, str]] = []
    if result.status == "done":
        tables = result.tables | {
            f"{stage}/{name}": table for stage in earlier for name, table in results[stage].tables.items()
        }
        warnings += [(row.kind, row.note) for row in tables["scores"].itertuples() if row.note]
        if experiment.question:
            rules = experiment.load("verdict")
            verdicts += rules.verdicts(tables)
            if callable(getattr(rules, "warnings", None)):  # in a plugin it may be Python's own module
                warnings += rules.warnings(tables)
    elif experiment.question:
        verdicts += [Verdict(kind, "not_run", result.reason) for kind in experiment.kinds]
    elif result.status == "unsupported":
        warnings.append(("all", result.reason))
    for kind, _ in warnings:
        _require_one_of(VERDICT_KINDS, kind, "A warning's kind")
    said = {(verdict.kind, verdict.reason) for verdict in verdicts}
    unsaid = [warning for warning in dict.fromkeys(warnings) if warning not in said]
    return {
        "verdict": pd.DataFrame(map(asdict, verdicts), columns=[f.name for f in fields(Verdict)], dtype=str),
        "warnings": pd.DataFrame(unsaid, columns=["kind", "warning"], dtype=str),
    }


def _require_one_of(allowed: Sequence[str], value: str, what: str) -> None:
    if value not in allowed:
        raise InputError(f"{what} is {value!r}; allowed: {', '.join(allowed)}.")
