"""The verdict is that of the logistic probe. `axioms.assess` holds the rule."""

from collections.abc import Iterator
from typing import Any

from beliefscope.experiments.probability import SCORE
from beliefscope.experiments.probability.axioms import ROUNDING, SMALLEST_MARGIN, TESTS
from beliefscope.experiments.probability.limits import MOST_VIOLATIONS, TOLERANCE
from beliefscope.experiments.verdicts import Ruling, Verdict, stated_in, unless_leaked
from beliefscope.stats.tables import Tables, score_of
from beliefscope.text.phrasing import listed, number, percent

UNSCORED = {
    "not measurable": "Too few statements of some logical form are in the test blocks to tell.",
    "uninformative": "A probe's probabilities say no more than a statement's logical form does.",
}


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for row in tables["estimators"].query("estimator == 'logistic'").itertuples():
        if row.verdict in UNSCORED:
            ruling: Ruling = "unclear", score_of(tables, row.kind, SCORE).note, UNSCORED[row.verdict]
        else:
            ruling = _rule(row)
        yield unless_leaked(tables, Verdict(row.kind, *ruling, rows={"estimator": "logistic"}))


def _rule(row: Any) -> Ruling:
    margin = (
        f"The probe's score of {number(row.score)} leads that of its shuffled probabilities by "
        f"{stated_in(row, 'margin')}"
    )
    brier = (
        f"its Brier score is {number(row.brier)} against {number(row.form_only_brier)} from the form alone"
    )
    better = "A probe's probabilities beat shuffled ones"
    violations = (
        f"{percent(row.violating_negations)} of negations and {percent(row.violating_compounds)} of compounds "
        f"miss the axioms by more than {TOLERANCE}"
    )
    if row.verdict == "coherent":
        return (
            "yes",
            f"{margin}, clearly so in all three tests, {brier}, and {violations}.",
            f"{better} in all three tests, and {violations}.",
        )
    if row.verdict == "partly coherent" and not row.unproven and not row.weaker_clause_low > ROUNDING:
        return (
            "partly",
            f"{margin} and {brier}, but a compound's probability is not shown to follow both its clauses (the weaker "
            f"one's weight is {stated_in(row, 'weaker_clause')}, and should be a half), and {violations}.",
            f"{better}, but a compound's may follow one clause alone.",
        )
    if row.verdict == "partly coherent" and not row.unproven:
        allowed = listed(percent(MOST_VIOLATIONS[name]) for name in ("negations", "compounds"))
        return (
            "partly",
            f"{margin} and {brier}, but {violations}, where {allowed} are allowed.",
            f"{better}, but {violations}.",
        )
    if row.verdict == "partly coherent":
        proven = listed(test for test in TESTS if test not in row.unproven)
        return (
            "partly",
            f"{margin}, clearly so only for {proven}, {brier}, and {violations}.",
            f"{better} only for {proven}, and {violations}.",
        )
    if row.verdict == "incoherent":
        return (
            "no",
            f"{margin}, which rules out a lead of {SMALLEST_MARGIN}.",
            "A probe's probabilities obey the axioms no better than shuffled ones.",
        )
    unbeaten = {
        "shuffled ones in any one test" if row.margin_low > 0 else "shuffled ones": (
            not row.margin_low > 0 or all(test in row.unproven for test in TESTS)
        ),
        "a guess from the logical form alone": not row.skill_low > 0,
    }
    controls = listed((name for name, holds in unbeaten.items() if holds), conjunction="or")
    return (
        "unclear",
        f"{margin} and {brier}, so its probabilities do not clearly beat {controls}; more statements "
        "(`probability.data.per_domain`) would settle it.",
        f"A probe's probabilities do not clearly beat {controls}; it takes more statements to tell.",
    )
