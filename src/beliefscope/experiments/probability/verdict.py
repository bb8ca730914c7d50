"""The verdict is that of the logistic probe. `axioms.assess` holds the rule."""

from collections.abc import Iterator
from typing import Any

from beliefscope.experiments.probability import SCORE
from beliefscope.experiments.probability.axioms import SMALLEST_MARGIN, TESTS
from beliefscope.experiments.verdicts import Verdict, Word, unless_leaked
from beliefscope.phrasing import interval, listed, number
from beliefscope.stats.tables import Tables, score_of

MANY_VIOLATIONS = 0.25  # the share of compounds outside the Fréchet bounds that deserves a warning


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for row in tables["estimators"].query("estimator == 'logistic'").itertuples():
        if row.verdict in ("not measurable", "uninformative"):
            yield Verdict(row.kind, "unclear", score_of(tables, row.kind, SCORE).note)
        else:
            yield unless_leaked(tables, Verdict(row.kind, *_rule(row)))


def _rule(row: Any) -> tuple[Word, str]:
    margin = (
        f"The probe's score of {number(row.score)} leads that of its shuffled probabilities by "
        f"{interval(row.margin, row.margin_low, row.margin_high)}"
    )
    brier = (
        f"its Brier score is {number(row.brier)} against {number(row.form_only_brier)} from the form alone"
    )
    if row.verdict == "coherent":
        return "yes", f"{margin}, clearly so in all three tests, and {brier}."
    if row.verdict == "partly coherent":
        proven = listed(test for test in TESTS if test not in row.unproven)
        return "partly", f"{margin}, clearly so only for {proven}, and {brier}."
    if row.verdict == "incoherent":
        return "no", f"{margin}, which rules out a lead of {SMALLEST_MARGIN}."
    return "unclear", (
        f"{margin} and {brier}, which does not clearly beat both controls; more statements "
        "(`probability.data.per_domain`) would settle it."
    )


def warnings(tables: Tables) -> Iterator[tuple[str, str]]:
    for row in tables["estimators"].query("estimator == 'logistic'").itertuples():
        if (share := getattr(row, "frechet_violations", 0)) > MANY_VIOLATIONS:
            yield row.kind, f"The probe breaks the Fréchet bounds on {share:.0%} of compounds."
