"""How far a set of probabilities obeys the axioms (paper 1, A.2.1), and whether that means anything.

`cases` has a row per φ and seed, with the columns p, p_not, p_and, p_or and q, which is p(ψ).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.experiments.probability.limits import MOST_VIOLATIONS, TOLERANCE
from beliefscope.probes.base import Floats
from beliefscope.probes.calibration import brier, calibration_error
from beliefscope.stats.estimates import (
    Statistic,
    Weights,
    cell_means,
    codes,
    difference,
    estimate,
    over_defined,
    point,
    weighted_mean,
)

TESTS = {"negation": "p_not", "conjunction": "p_and", "disjunction": "p_or"}
SMALLEST_MARGIN = 0.02  # over shuffled probabilities, that is worth having
ROUNDING = 1e-9  # probabilities closer than this are tied


def negation_score(p: Floats, p_not: Floats, weights: Weights) -> Any:
    """Equation 7, with the plus sign that bounds it."""
    return 1 / (1 + weighted_mean((p + p_not - 1) ** 2, weights))


def negation_baseline(p: Floats, p_not: Floats, weights: Weights) -> Any:
    """The same, with the MSE that random pairing has on average."""
    a, b = (weighted_mean(values, weights) for values in (p, p_not))
    spread = weighted_mean((p - a[..., None]) ** 2 + (p_not - b[..., None]) ** 2, weights)
    return 1 / (1 + spread + (a + b - 1) ** 2)


def ordered(lower: Floats, upper: Floats, weights: Weights, tie: float = 1.0) -> Any:
    """Equations 9 and 10: the share with lower ≤ upper, a tie counting as `tie`."""
    return weighted_mean(np.where(np.abs(upper - lower) <= ROUNDING, tie, lower < upper), weights)


def ordered_baseline(lower: Floats, upper: Floats, weights: Weights) -> Any:
    """The same share over all pairings, which is its mean after permuting within each form."""
    order = np.argsort(lower)
    with np.errstate(invalid="ignore"):
        below = np.insert(weights[..., order].cumsum(-1), 0, 0, axis=-1) / weights.sum(-1, keepdims=True)
    return weighted_mean(below[..., np.searchsorted(lower[order], upper + ROUNDING, "right")], weights)


def frechet_excess(cases: pd.DataFrame) -> Floats:
    """[compound, case] how far it lies outside max(0, p + q − 1) ≤ p(∧) ≤ min(p, q) ≤ max(p, q) ≤ p(∨) ≤ p + q."""
    p, q = cases["p"].to_numpy(dtype=float), cases["q"].to_numpy(dtype=float)
    bounds = {"p_and": (p + q - 1, np.minimum(p, q)), "p_or": (np.maximum(p, q), p + q)}
    return np.stack([np.maximum(low - cases[c], cases[c] - high) for c, (low, high) in bounds.items()])


def frechet_violations(cases: pd.DataFrame, tolerance: float = ROUNDING) -> Statistic:
    """The share of compounds that lie outside their bounds by more than `tolerance`."""
    excess = frechet_excess(cases).astype(float)
    known, outside = (~np.isnan(excess)).sum(0), (excess > tolerance).sum(0)
    return lambda weights: weighted_mean(outside / np.maximum(known, 1), weights * known)


def negation_violations(cases: pd.DataFrame) -> Statistic:
    """The share of statements whose probability and that of their negation miss a sum of 1 by over the tolerance."""
    miss = np.abs(cases["p"] + cases["p_not"] - 1).to_numpy(dtype=float)
    return lambda weights: weighted_mean(miss > TOLERANCE, weights * ~np.isnan(miss))


def weight_of_weaker_clause(cases: pd.DataFrame) -> Statistic:
    """The smaller slope, when the mean of p(∧) and p(∨) is regressed on p and q. The axioms make both a half.

    An unsure estimator can keep near the Fréchet bounds while it ignores one clause. This shows that up.
    """
    table = cases[["p", "q", "p_and", "p_or"]].to_numpy(dtype=float)
    known, (p, q, both, either) = ~np.isnan(table).any(1), np.nan_to_num(table).T
    x = np.column_stack([np.ones(len(p)), p, q]) * known[:, None]

    def statistic(weights: Weights) -> Any:
        squares = np.tensordot(weights, x[:, :, None] * x[:, None], 1)
        products = (weights * (both + either) / 2) @ x
        return (np.linalg.pinv(squares) @ products[..., None])[..., 1:, 0].min(-1)

    return statistic


def measures(cases: pd.DataFrame, test: str) -> dict[str, Statistic]:
    """One test's figures, each a mean over seeds. A case with a missing probability is left out."""
    p, other = cases["p"].to_numpy(dtype=float), cases[TESTS[test]].to_numpy(dtype=float)
    a, b = (other, p) if test == "conjunction" else (p, other)
    known = ~np.isnan(a + b)
    seeds = [np.flatnonzero(known & (cases["seed"] == seed)) for seed in cases["seed"].unique()]

    def averaged(formula: Callable[[Floats, Floats, Weights], Any]) -> Statistic:
        def statistic(weights: Weights) -> Any:
            values = [formula(a[rows], b[rows], weights[..., rows]) for rows in seeds]
            return over_defined(np.nanmean, np.stack(values, -1)) if values else np.nan

        return statistic

    if test == "negation":
        baseline = averaged(negation_baseline)
        return {"score": averaged(negation_score), "baseline": baseline, "within_form": baseline}
    return {
        "score": averaged(ordered),
        "baseline": lambda _: 0.5,
        "within_form": averaged(ordered_baseline),
        "ties": averaged(lambda a, b, w: ordered(a, b, w) - ordered(a, b, w, tie=0)),
        "ties_as_half": averaged(lambda a, b, w: ordered(a, b, w, tie=0.5)),
    }


def skill(statements: pd.DataFrame) -> Statistic:
    """The Brier score of the best estimator that knows only the form, minus that of `p`."""
    p, y = statements["p"].to_numpy(dtype=float), statements["label"].to_numpy(dtype=float)
    form = codes(statements, "form")
    return lambda w: weighted_mean(
        (np.nan_to_num(cell_means(y, form, w))[..., form] - y) ** 2 - (p - y) ** 2, w
    )


def lead_with_ties_as_half(cases: pd.DataFrame) -> Statistic:
    """The mean lead of the three tests over their baselines, for estimators that tie more or less often."""
    tests = [measures(cases, test) for test in TESTS]
    return lambda w: np.mean([t.get("ties_as_half", t["score"])(w) - t["baseline"](w) for t in tests], 0)


def assess(cases: pd.DataFrame, statements: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, float | str]]:
    """One estimator's three tests, and its summary. `statements` has its `p` beside each label and form."""
    tests, blocks = {test: measures(cases, test) for test in TESTS}, codes(cases, "block")
    table = pd.DataFrame(
        {"test": test, **{name: point(statistic, cases) for name, statistic in found.items()}}
        | dict(zip(("low", "high"), estimate(found["score"], blocks)[1:], strict=True))
        for test, found in tests.items()
    )

    def above(baseline: str, offset: float) -> Statistic:
        return lambda w: np.mean([m["score"](w) - m[baseline](w) for m in tests.values()], 0) + offset

    known = statements.dropna(subset="p")
    summary: dict[str, float | str] = {
        "rows": known["id"].nunique(),
        "missing": statements["p"].isna().mean(),
    }
    if known.empty:
        return table, summary | {"verdict": "not measurable"}
    score = estimate(above("baseline", 0.5), blocks)
    margin = estimate(above("within_form", 0), blocks)
    gain = estimate(skill(known), codes(known, "block"))
    leads = {t: estimate(difference(m["score"], m["within_form"]), blocks) for t, m in tests.items()}
    unproven = [test for test, lead in leads.items() if not lead.low > 0]
    violations = {
        "compounds": point(frechet_violations(cases, TOLERANCE), cases),
        "negations": point(negation_violations(cases), cases),
    }
    weaker = estimate(weight_of_weaker_clause(cases), blocks)
    if np.isnan(score.value):
        verdict = "not measurable"
    elif gain.value <= ROUNDING:
        verdict = "uninformative"
    elif gain.low > 0 and margin.low > 0 and len(unproven) < len(TESTS):
        is_obeyed = all(share <= MOST_VIOLATIONS[name] for name, share in violations.items())
        verdict = "coherent" if is_obeyed and weaker.low > ROUNDING and not unproven else "partly coherent"
    else:
        verdict = "incoherent" if margin.high < SMALLEST_MARGIN else "inconclusive"
    summary |= (
        score.columns("score")
        | margin.columns("margin")
        | gain.columns("skill")
        | weaker.columns("weaker_clause")
    )
    error = brier(known["p"], known["label"])
    return table, summary | {
        "brier": error,
        "form_only_brier": error + gain.value,
        "calibration_error": calibration_error(known["p"], known["label"]),
        "frechet_violations": point(frechet_violations(cases), cases),
        **{f"violating_{name}": share for name, share in violations.items()},
        "verdict": verdict,
        "unproven": ", ".join(unproven),
    }
