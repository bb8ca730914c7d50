"""The verdict is that of the logistic probe. `axioms.assess` holds the rule."""

from collections.abc import Iterator
from typing import Any

from beliefscope.experiments.probability import SCORE
from beliefscope.experiments.probability.axioms import SMALLEST_MARGIN, TESTS
from beliefscope.experiments.verdicts import Caveat, Ruling, Verdict, stated_in, unless_leaked
from beliefscope.stats.tables import Tables, score_of
from beliefscope.text.phrasing import listed, number

MANY_VIOLATIONS = 0.25  # the share of compounds outside the Fréchet bounds that deserves a warning
UNSCORED = {
    "not measurable": "Too few statements of some logical form are in the test blocks to tell.",
    "uninformative": "A probe's probabilities say no more than a statement's logical form does.",
}


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for row in tables["estimators"].query("estimator == 'logistic'").itertuples():
        if row.verdict in UNSCORED:
            yield Verdict(row.kind, "unclear", score_of(tables, row.kind, SCORE).note, UNSCORED[row.verdict])
        else:
            yield unless_leaked(tables, Verdict(row.kind, *_rule(row)))


def _rule(row: Any) -> Ruling:
    margin = (
        f"The probe's score of {number(row.score)} leads that of its shuffled probabilities by "
        f"{stated_in(row, 'margin')}"
    )
    brier = (
        f"its Brier score is {number(row.brier)} against {number(row.form_only_brier)} from the form alone"
    )
    better = "A probe's probabilities obey the axioms better than shuffled ones"
    if row.verdict == "coherent":
        return (
            "yes",
            f"{margin}, clearly so in all three tests, and {brier}.",
            f"{better}, in all three tests.",
        )
    if row.verdict == "partly coherent":
        proven = listed(test for test in TESTS if test not in row.unproven)
        return (
            "partly",
            f"{margin}, clearly so only for {proven}, and {brier}.",
            f"{better} only for {proven}.",
        )
    if row.verdict == "incoherent":
        return (
            "no",
            f"{margin}, which rules out a lead of {SMALLEST_MARGIN}.",
            "A probe's probabilities obey the axioms no better than shuffled ones.",
        )
    return (
        "unclear",
        (
            f"{margin} and {brier}, which does not clearly beat both controls; more statements "
            "(`probability.data.per_domain`) would settle it."
        ),
        "A probe's probabilities do not clearly beat shuffled ones; it takes more statements to tell.",
    )


def warnings(tables: Tables) -> Iterator[Caveat]:
    for row in tables["estimators"].query("estimator == 'logistic'").itertuples():
        if (share := getattr(row, "frechet_violations", 0)) > MANY_VIOLATIONS:
            yield Caveat(
                row.kind,
                f"On {share:.0%} of test compounds, the probe's probability is one that the two "
                "clauses' probabilities rule out (the Fréchet bounds).",
                "detail",
                topic="Fréchet bounds",
            )
