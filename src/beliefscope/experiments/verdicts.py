"""Verdicts, warnings, and the rules that several experiments share. Each experiment's own are in its `verdict` module."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, get_args

from beliefscope.errors import InputError
from beliefscope.sites import KINDS
from beliefscope.stats.evidence import CHANCE, FEWEST_ROWS, USEFUL, adds, rows_needed
from beliefscope.stats.tables import Score, Tables
from beliefscope.text.phrasing import Severity, interval, listed, number

Word = Literal["yes", "partly", "no", "unclear", "not_run"]
Ruling = (
    tuple[Word, str, str] | tuple[Word, str, str, str]
)  # a verdict, its reason, its gist and perhaps its sentence
# The rows of a table that have one of the given values in each of these columns. The kind of site is implied.
Rows = Mapping[str, Any]
VERDICT_KINDS = (*KINDS, "all")
MOSTLY_FLAGGED = 0.8  # the share of some kind of text on which the detector gives a reason not to trust it
EXPLAINS = "which would explain this result too; remove the leak first"
TEXT_MAY_EXPLAIN = "The wording of the statements alone might explain this result."


@dataclass(frozen=True)
class Verdict:
    kind: str  # of site: "residual", "heads", or "all" for one verdict on both
    verdict: Word
    reason: str  # one sentence, with the figures that decided it
    gist: str = ""  # the same in one plain line, for the first screen; by default the reason
    sentence: str = (
        ""  # what it means, without figures, for the opening; by default, as the experiment declares
    )
    _: KW_ONLY
    criterion: str = ""  # a key of the experiment's `more_questions`; by default it answers the main question
    site: str = ""  # the site that the gist names, if it names one
    evidence: str = ""  # the result table that it rests on; by default, the experiment's
    rows: Rows | None = None  # and the rows of that table; by default, all

    def __post_init__(self) -> None:
        require_kind(self.kind, "A verdict's")
        _require_one_of(get_args(Word), self.verdict, "A verdict")


class Caveat(NamedTuple):
    """A warning. A plain tuple of the first two fields will do."""

    kind: str
    warning: str
    severity: Severity = "limits"
    topic: str = ""  # the same for warnings that differ only in their sites, figures and examples
    evidence: str = ""  # as for a verdict
    rows: Rows | None = None


def stated(score: Score) -> str:
    return interval(score.value, score.low, score.high)


def stated_in(row: Any, column: str) -> str:
    """A row's figure with its interval: `<column>_low` to `<column>_high`, or `low` to `high` for its main figure."""
    prefix = f"{column}_" if hasattr(row, f"{column}_low") else ""
    return interval(getattr(row, column), getattr(row, f"{prefix}low"), getattr(row, f"{prefix}high"))


def scored_kinds(tables: Tables) -> Iterable[str]:
    return tables["scores"]["kind"].unique()


def reading_of(tables: Tables, kind: str) -> Any:
    """The sweep's row on whether its best site of this kind reads truth, or only the text. See probe/reading.py."""
    return next(row for row in tables["probe/reading"].itertuples() if row.kind == kind)


def unless_leaked(tables: Tables, verdict: Verdict, signal: str = "") -> Verdict:
    """A probe that reads a leak passes the later experiments too, and that says nothing about truth."""
    if verdict.verdict in ("yes", "partly") and (doubt := doubt_from_text(tables, verdict.kind, signal)):
        evidence = "probe/reading" if reading_of(tables, verdict.kind).finding == "leak" else "beyond_text"
        reason, rows = (
            f"{doubt[0].upper()}{doubt[1:]}.",
            {"kind": signal} if signal and "/" not in evidence else None,
        )
        return Verdict(verdict.kind, "unclear", reason, TEXT_MAY_EXPLAIN, evidence=evidence, rows=rows)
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
    gains = listed(stated_in(row, "gain") for row in forms)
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


def require_kind(kind: str, whose: str) -> None:
    _require_one_of(VERDICT_KINDS, kind, f"{whose} kind")


def _require_one_of(allowed: Sequence[str], value: str, what: str) -> None:
    if value not in allowed:
        raise InputError(f"{what} is {value!r}; allowed: {', '.join(allowed)}.")
