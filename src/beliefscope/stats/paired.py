"""Differences between two results on the same test rows, and between models."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from beliefscope.stats.estimates import (
    UNKNOWN,
    Estimate,
    Statistic,
    auroc,
    balanced_accuracy,
    cell_means,
    codes,
    estimate,
    over_test_sets,
    point,
    resampled,
    units,
    weighted_mean,
)
from beliefscope.stats.evidence import SIGNIFICANCE

Formula = Callable[[pd.DataFrame], Statistic]
FEWEST_UNITS = 8  # groups or blocks; with fewer, a standard error is too often small by luck
DIGITS = 6  # two passes of one model can differ beyond these, by rounding alone
COLUMNS = [
    *("model", "reference", "criterion", "measure", "kind", "value", "reference_value", "difference"),
    *("low", "high", "p", "differs", "rows", "description", "setup", "reference_setup", "is_prompted"),
]


@dataclass(frozen=True)
class Measure:
    """One figure of one model, with the test rows behind it, so that it can be resampled beside another model's."""

    name: str
    description: str
    kind: str  # of site, or "all"
    rows: pd.DataFrame  # with `id` and `cluster`, and `block` if there are compounds
    formula: Formula
    setup: str = ""  # what was chosen for this model, such as its site or its prompt
    is_prompted: bool = False  # whether it is of the model's own answer, with the prompt as its setup


def accuracy(rows: pd.DataFrame) -> Statistic:
    return balanced_accuracy(rows, rows["logit"])


def ranking(rows: pd.DataFrame) -> Statistic:
    return auroc(rows, rows["logit"])


def accuracy_by(column: str) -> Formula:
    """The mean of the balanced accuracies of the test sets that this column defines."""
    return lambda rows: over_test_sets(rows, [column])


def brier_score(rows: pd.DataFrame, column: str = "p") -> Statistic:
    error = np.square(rows[column] - rows["label"]).to_numpy(dtype=float)
    return lambda weights: weighted_mean(error, weights)


def mean_effect(rows: pd.DataFrame, column: str = "effect") -> Statistic:
    """Steering's E, with its two directions weighing the same."""
    values, directions = rows[column].to_numpy(), codes(rows, "direction")
    return lambda weights: cell_means(values, directions, weights).mean(-1)


def paired(a: pd.DataFrame, b: pd.DataFrame, formula: Formula) -> Estimate:
    """`a` minus `b`, with an uncorrected 95% interval. Their groups are resampled in both at once."""
    if a.empty or b.empty:
        return UNKNOWN
    if set(a["id"]) != set(b["id"]):
        raise ValueError("The two sides were not tested on the same statements.")
    first, second = formula(a), formula(b)
    return estimate(
        lambda weights: first(weights[..., : len(a)]) - second(weights[..., len(a) :]),
        units(pd.concat([a, b])),
    )


def compare(measures: Mapping[str, Mapping[str, Iterable[Measure]]]) -> pd.DataFrame:
    """From measures by model and criterion, a row for each measure and each pair of models: the later minus the earlier.

    Intervals and p-values are corrected for the number of rows (Bonferroni). That reaches tails which 1,000 resamples
    cannot show, so they come from the bootstrap's standard error and a t distribution.
    """
    shared: dict[tuple[str, str, str], dict[str, Measure]] = {}
    for model, criteria in measures.items():
        for criterion, own in criteria.items():
            for measure in own:
                shared.setdefault((criterion, measure.name, measure.kind), {})[model] = measure
    pairs = [
        {"criterion": criterion, "measure": name, "kind": kind, **pair}
        for (criterion, name, kind), by_model in shared.items()
        if len(by_model) > 1
        for pair in _pairs(by_model)
    ]
    if not pairs:
        return pd.DataFrame(columns=COLUMNS)
    table = pd.DataFrame(pairs)
    difference, error, freedom = table[["difference", "error", "freedom"]].to_numpy(dtype=float).T
    # If every unit differs alike the error is 0, yet no test on n units can give a p below the sign test's 2 ÷ 2ⁿ.
    largest_t = -special.stdtrit(freedom, np.maximum(0.5 ** (freedom + 1), 1e-100))
    error = np.maximum(error, np.abs(difference) / largest_t)
    half_width = special.stdtrit(freedom, 1 - SIGNIFICANCE / 2 / len(table)) * error
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(difference == 0, 0, np.abs(difference) / error)
    p = np.minimum(1, 2 * special.stdtr(freedom, -t) * len(table))
    table = table.assign(
        low=difference - half_width, high=difference + half_width, p=p, differs=p < SIGNIFICANCE
    )
    place = {model: number for number, model in enumerate(measures)}
    return table.sort_values(
        "reference", key=lambda names: names.map(place), kind="stable", ignore_index=True
    )[COLUMNS]


def _pairs(by_model: Mapping[str, Measure]) -> Iterator[dict[str, Any]]:
    """On the rows that all these models were tested on, which within one run are all of them."""
    ids = set.intersection(*(set(measure.rows["id"]) for measure in by_model.values()))
    found, count = {}, 0
    for model, measure in by_model.items():
        rows = measure.rows[measure.rows["id"].isin(ids)]
        count = int(units(rows).max()) + 1 if ids else 0
        if count >= FEWEST_UNITS and np.isfinite(value := point(statistic := measure.formula(rows), rows)):
            found[model] = value, resampled(statistic, units(rows))
    for reference, model in combinations(found, 2):
        (before, before_draws), (after, after_draws) = found[reference], found[model]
        draws = (after_draws - before_draws).round(DIGITS)
        if np.isfinite(draws).mean() > 0.5:
            yield {
                "model": model,
                "reference": reference,
                "value": after,
                "reference_value": before,
                "difference": round(after - before, DIGITS),
                "error": draws[np.isfinite(draws)].std(ddof=1) * np.sqrt(count / (count - 1)),
                "freedom": count - 1,
                "rows": len(ids),
                "description": by_model[model].description,
                "setup": by_model[model].setup,
                "reference_setup": by_model[reference].setup,
                "is_prompted": by_model[model].is_prompted,
            }
