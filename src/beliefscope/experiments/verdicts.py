"""Verdicts and warnings as result rows. Each experiment's `verdict` module holds its own rules."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, NamedTuple, get_args

import pandas as pd

from beliefscope.errors import InputError
from beliefscope.experiments.interface import Experiment
from beliefscope.sites import KINDS
from beliefscope.stats.evidence import CHANCE, FEWEST_ROWS, USEFUL, adds, is_clear, rows_needed
from beliefscope.stats.tables import Score, Tables
from beliefscope.text.phrasing import Severity, interval, listed, number
from beliefscope.workspace.stage_results import StageResult

Word = Literal["yes", "partly", "no", "unclear", "not_run"]
Ruling = tuple[Word, str, str]  # a verdict, its reason and its gist
VERDICT_KINDS = (*KINDS, "all")
WITHOUT_CONTROLS = (
    "These results were stored without the controls that a verdict needs, and `dvc repro` would add them."
)
MOSTLY_FLAGGED = 0.8  # the share of some kind of text on which the detector gives a reason not to trust it
EXPLAINS = "which would explain this result too; remove the leak first"
TEXT_MAY_EXPLAIN = "The wording of the statements alone might explain this result."
# Columns that say what a row with an AUROC is about.
DESCRIBING = ("baseline", "prompt", "site", "position", "trained_on", "domain", "form", "family")
AUROC_SCORES = {
    "unedited_auroc": "the model's own answer",
    "own_auroc": "the model's own answer",
    "direction_auroc": "the steered direction",
    "carried_auroc": "the steered direction while the model answers",
}
# The scores whose notes put the main finding in doubt. Any other note is a detail.
UNDERMINING_NOTES = ("drift", "parted_groups", "accuracy")


@dataclass(frozen=True)
class Verdict:
    kind: str  # of site: "residual", "heads", or "all" for one verdict on both
    verdict: Word
    reason: str  # one sentence, with the figures that decided it
    gist: str = ""  # the same in one plain line, for the first screen; by default the reason

    def __post_init__(self) -> None:
        _require_one_of(VERDICT_KINDS, self.kind, "A verdict's kind")
        _require_one_of(get_args(Word), self.verdict, "A verdict")


class Caveat(NamedTuple):
    """A warning. A plugin gives only the first two fields."""

    kind: str
    warning: str
    severity: Severity = "limits"


def stated(score: Score) -> str:
    return interval(score.value, score.low, score.high)


def scored_kinds(tables: Tables) -> Iterable[str]:
    return tables["scores"]["kind"].unique()


def reading_of(tables: Tables, kind: str) -> Any:
    """The sweep's row on whether its best site of this kind reads truth, or only the text. See probe/reading.py."""
    return next(row for row in tables["probe/reading"].itertuples() if row.kind == kind)


def unless_leaked(tables: Tables, verdict: Verdict, signal: str = "") -> Verdict:
    """A probe that reads a leak passes the later experiments too, and that says nothing about truth."""
    if verdict.verdict in ("yes", "partly") and (doubt := doubt_from_text(tables, verdict.kind, signal)):
        return Verdict(verdict.kind, "unclear", f"{doubt[0].upper()}{doubt[1:]}.", TEXT_MAY_EXPLAIN)
    return verdict


def doubt_from_text(tables: Tables, kind: str, signal: str = "") -> str:
    """Why the text alone might explain a result. Empty if it cannot.

    `signal` names the rows of `beyond_text` to use, if they are not those of `kind`.
    """
    if (reading := reading_of(tables, kind)).finding == "leak":
        return f"the labels leak through {reading.leak}, {EXPLAINS}"
    return doubt_from_beyond_text(tables, signal or kind)


def doubt_from_beyond_text(tables: Tables, signal: str) -> str:
    """The same, from the experiment's own table `beyond_text` alone."""
    forms = [row for row in tables["beyond_text"].itertuples() if row.kind == signal]
    for row in forms:
        if row.without_low > CHANCE and not adds(row.gain, row.gain_low):
            return f"the labels of these {row.form}s leak through {row.leak} (AUROC {number(row.without)}), {EXPLAINS}"
    if any(adds(row.gain, row.gain_low) for row in forms):
        return ""
    gains = listed(interval(row.gain, row.gain_low, row.gain_high) for row in forms)
    found = f"the gain in AUROC is {gains}" if forms else "no model of the text could be tested"
    return f"too few statements: it takes more to show that this result goes beyond the text alone ({found})"


def too_few(what: str, rows: int, value: float, low: float, high: float) -> Ruling:
    """For an accuracy or an AUROC that is neither clear nor ruled out."""
    doubt = f"which neither shows nor rules out {USEFUL:.2f}"
    if high < USEFUL:
        doubt = f"and on under {FEWEST_ROWS} such an interval can be narrow by accident"
    needed = f"about {rows_needed(rows, low, high):,}"
    return (
        "unclear",
        f"Too few statements: {what} is {interval(value, low, high)} on {rows}, {doubt}; "
        f"{needed} test statements would be needed.",
        f"Too few test statements ({rows:,}); it would take {needed}.",
    )


def conclusions(experiment: Experiment, results: Mapping[str, StageResult]) -> Tables:
    """The tables `verdict`, `warnings` and `takeaway`, from the results of its stages and of those that it reads.

    The rules see the tables of its last stage by their names, and those of any other stage as `<stage>/<name>`.
    """
    last = experiment.stages[-1].name
    result = results[last]
    verdicts: list[Verdict] = []
    warnings: list[Caveat] = []
    takeaway: list[str] = []
    if result.status == "done":
        others = {stage: found.tables for stage, found in results.items() if stage != last}
        tables = result.tables | {
            f"{stage}/{name}": table for stage, own in others.items() for name, table in own.items()
        }
        warnings += [
            Caveat(row.kind, row.note, "undermines" if row.score in UNDERMINING_NOTES else "detail")
            for row in tables["scores"].itertuples()
            if row.note
        ]
        warnings += _inversions(result.tables)
        is_built_in = experiment.plugin is None
        if is_built_in and "reading" in result.tables:
            warnings += _leaks(result.tables["reading"])
        if (
            experiment.question
            and is_built_in
            and "probe" in experiment.needs
            and "probe/reading" not in tables
        ):
            verdicts += [Verdict(kind, "unclear", WITHOUT_CONTROLS) for kind in experiment.kinds]
        elif experiment.question:
            verdicts += experiment.load("verdict").verdicts(tables)
            if more_warnings := experiment.optional("verdict", "warnings"):
                warnings += [Caveat(*warning) for warning in more_warnings(tables)]
            if is_built_in and (sentences := experiment.optional("verdict", "takeaway")):
                takeaway += sentences(tables)
    elif experiment.question:
        verdicts += [Verdict(kind, "not_run", result.reason) for kind in experiment.kinds]
    elif result.status == "unsupported":
        warnings.append(Caveat("all", result.reason, "detail"))
    for warning in warnings:
        _require_one_of(VERDICT_KINDS, warning.kind, "A warning's kind")
    said = {(verdict.kind, verdict.reason) for verdict in verdicts}
    unsaid = [warning for warning in dict.fromkeys(warnings) if warning[:2] not in said]
    return {
        "verdict": pd.DataFrame(map(asdict, verdicts), columns=[f.name for f in fields(Verdict)], dtype=str),
        "warnings": pd.DataFrame(unsaid, columns=list(Caveat._fields), dtype=str),
        "takeaway": pd.DataFrame({"sentence": takeaway}, dtype=str),
    }


def _leaks(readings: pd.DataFrame) -> Iterator[Caveat]:
    """They are the sweep's warnings, since that is never switched off."""
    for row in readings.reindex(columns=["kind", "finding", "leak", "without", "without_low"]).itertuples():
        leak = f"leak through {row.leak}: the text alone has a test AUROC of {number(row.without)}"
        if row.finding == "leak":
            yield Caveat(
                row.kind, f"Trust no accuracy here until you mend the data. The labels {leak}.", "undermines"
            )
        elif is_clear(row.without, row.without_low):
            yield Caveat(row.kind, f"The labels partly {leak}.", "undermines")


def _inversions(tables: Tables) -> Iterator[Caveat]:
    """A warning for each AUROC whose interval lies wholly below chance, but for edited models, flagged text and Answers."""
    places: dict[str, list[str]] = {}
    for score in tables["scores"].itertuples():
        if score.score in AUROC_SCORES and score.high < CHANCE:
            places.setdefault(score.kind, []).append(f"{AUROC_SCORES[score.score]} ({score.value:.2f})")
    for name, table in tables.items():
        if "auroc_high" in table and name not in ("unedited", "outcomes", "signals"):
            for row in table[table["auroc_high"] < CHANCE].to_dict("records"):
                if row.get("flagged", 0) > MOSTLY_FLAGGED:
                    continue
                what = ", ".join(str(row[column]) for column in DESCRIBING if column in row) or name
                places.setdefault(row.get("kind", "all"), []).append(f"{what} ({row['auroc']:.2f})")
    for kind, found in places.items():
        yield Caveat(
            kind,
            f"The AUROC is clearly below chance for {listed(found)}: false statements rank above true ones. "
            "Check for reversed labels, and for related statements in different groups.",
        )


def _require_one_of(allowed: Sequence[str], value: str, what: str) -> None:
    if value not in allowed:
        raise InputError(f"{what} is {value!r}; allowed: {', '.join(allowed)}.")
