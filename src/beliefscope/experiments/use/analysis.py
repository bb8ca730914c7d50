"""Use (paper 1, 5.2): does pushing activations along θ change the model's answer, more than other pushes?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from beliefscope.experiments.respondent import Measure, unmeasurable
from beliefscope.experiments.use import SCORES
from beliefscope.experiments.use.effects import absolute_score, direction_score, measure_settings, specificity
from beliefscope.experiments.use.params import EFFECT_FLOOR, SteerParams, UseParams
from beliefscope.experiments.use.sample import steered_statements
from beliefscope.experiments.use.steering import Setting, Steering
from beliefscope.params.common import for_kind
from beliefscope.sites import Kind
from beliefscope.stats.estimates import (
    auroc_of,
    estimate,
    mean_of,
    rank_p,
    units,
)
from beliefscope.stats.evidence import CHANCE, SIGNIFICANCE
from beliefscope.stats.paired import mean_effect
from beliefscope.stats.tables import Score, Tables, score_table, stack


def chosen_settings(
    steering: Steering, grid: pd.DataFrame, kind: Kind, direction: str, params: SteerParams
) -> tuple[Setting, Setting] | None:
    """θ's setting and the random control's. None if the whole grid broke the model and nothing overrides."""
    here = grid[(grid["kind"] == kind) & (grid["direction"] == direction)]
    best = {
        row.vector: Setting(kind, row.k, row.alpha, row.vector) for row in here[here["chosen"]].itertuples()
    }
    alpha, k = for_kind(params.alpha, kind), for_kind(params.k, kind)
    if "theta" not in best and alpha is None:
        return None
    searched = best.get("theta", Setting(kind, int(here["k"].min()), np.nan))
    theta = Setting(kind, min(k or searched.k, len(steering.sites[kind])), float(alpha or searched.alpha))
    own_search = alpha is None and k is None and "random" in best
    return theta, best["random"] if own_search else replace(theta, vector="random")


def controls(theta: Setting, random_control: Setting, params: SteerParams) -> list[Setting]:
    return [
        *(replace(random_control, seed=seed) for seed in range(params.specificity_seeds)),
        *(replace(theta, vector="random", seed=seed) for seed in range(params.random_directions)),
        *(replace(theta, vector="shuffled", seed=seed) for seed in range(params.random_directions)),
        replace(theta, vector="unembedding"),
        replace(theta, vector="projected"),
    ]


def evaluate(
    steering: Steering,
    measure: Measure,
    rows: pd.DataFrame,
    grid: pd.DataFrame,
    use: UseParams,
    params: SteerParams,
) -> Tables:
    """The chosen or overridden settings with their controls, on the test blocks."""
    parts = []
    for direction, statements in steered_statements(rows, "test", params.statements).items():
        chosen = (chosen_settings(steering, grid, kind, direction, params) for kind in steering.sites)
        pairs = [pair for pair in chosen if pair]
        settings = [each for theta, control in pairs for each in (theta, *controls(theta, control, params))]
        if settings:
            part = measure_settings(steering, measure, statements, direction, settings)
            parts.append(part | {"steering": pd.DataFrame(_summary(part, *pair, params) for pair in pairs)})
    tables = stack(parts)
    scores = [score for kind in steering.sites for score in _scores(steering, tables, kind, use, params)]
    if tables:
        tables["plot"] = tables["settings"].groupby("vector", as_index=False)["effect"].mean()
    return tables | {"scores": score_table(scores)}


def _rows_of(table: pd.DataFrame, setting: Setting, seeds: int = 1) -> pd.DataFrame:
    """The table's rows for this setting, under the first `seeds` seeds."""
    same = [table[name] == getattr(setting, name) for name in ("kind", "k", "alpha", "vector")]
    return table[np.all(same, axis=0) & (table["seed"] < seeds)]


def _summary(part: Tables, theta: Setting, random_control: Setting, params: SteerParams) -> dict[str, object]:
    """One half of a row of the paper's Table 2, with what we add."""
    means = part["settings"]
    row = _rows_of(means, theta).iloc[0].drop(["vector", "seed"]).to_dict()
    random_controls = _rows_of(means, random_control, params.specificity_seeds)
    each = _rows_of(part["predictions"], theta)
    _, low, high = mean_of(each, each["effect"])
    projected_rows = _rows_of(part["predictions"], replace(theta, vector="projected"))
    projected = mean_of(projected_rows, projected_rows["effect"])
    random, shuffled = (
        _rows_of(means, replace(theta, vector=vector), params.random_directions)["effect"]
        for vector in ("random", "shuffled")
    )
    return row | {
        "low": low,
        "high": high,
        "normalised_high": mean_of(each, each["effect_normalised"]).high,
        "specificity": specificity(
            row["effect"], row["strength"], random_controls["effect"], random_controls["strength"].iloc[0]
        ),
        "control_k": random_control.k,
        "control_alpha": random_control.alpha,
        "control_effect": random_controls["effect"].mean(),
        "random_effect": random.mean(),
        "p": rank_p(row["effect"], random),
        "shuffled_effect": shuffled.mean(),
        "shuffled_p": rank_p(row["effect"], shuffled),
        "unembedding_effect": _rows_of(means, replace(theta, vector="unembedding"))["effect"].mean(),
        "projected_effect": projected.value,
        "projected_low": projected.low,
        "projected_high": projected.high,
        "projected_p": rank_p(projected.value, random),
        "overridden": any(for_kind(value, theta.kind) is not None for value in (params.alpha, params.k)),
        "statements": len(each),
    }


def _scores(
    steering: Steering, tables: Tables, kind: Kind, use: UseParams, params: SteerParams
) -> list[Score]:
    both = tables["steering"].query("kind == @kind") if tables else pd.DataFrame()
    if len(both) < 2:
        reason = (
            "Every setting of the grid lost over half the answer mass, so it needs smaller `use.lengths`."
        )
        return [Score(kind, name, note=reason) for name in SCORES]
    each = tables["predictions"].query("kind == @kind and vector == 'theta'")
    effect = estimate(mean_effect(each), units(each))
    asked = for_kind(params.k, kind)
    note = f"K = {asked} was capped at {both['k'].max()} sites." if asked and asked > both["k"].max() else ""
    unsteered, fault = both["unsteered_mass"].mean(), ""
    if unsteered < use.min_answer_mass:
        fault = unmeasurable(unsteered, tables["favourites"].groupby("token")["statements"].sum())
    elif both["broken"].any():
        fault = "This setting breaks the model: it loses over half the answer mass, so its E means little."
    margin = np.log(each["unsteered_p_true"] + 1e-45) - np.log(each["unsteered_p_false"] + 1e-45)
    test = steering.test_projections(kind)
    extras = [
        Score(kind, "effect", *effect, control=both["random_effect"].mean(), note=note),
        Score(kind, "answer_mass", both["answer_mass"].mean(), control=unsteered),
        Score(kind, "own_auroc", *auroc_of(each, margin), control=CHANCE),
        Score(kind, "direction_auroc", *auroc_of(test, test["projection"]), control=CHANCE),
    ]
    if fault:
        return [Score(kind, name, note=fault) for name in SCORES[:2]] + extras
    doubts = []
    if ((both["effect"] < EFFECT_FLOOR) & (both["specificity"] > 1)).any():
        doubts.append(
            f"In a direction where E is under {EFFECT_FLOOR}, specificity only compares the settings' strengths."
        )
    if params.random_directions < (fewest := round(1 / SIGNIFICANCE) - 1):
        doubts.append(f"With under {fewest} random directions, p cannot reach {SIGNIFICANCE}.")
    value, low, high, chance = map(absolute_score, (*effect, both["random_effect"]))
    return [
        Score(kind, "use_absolute", value, low, high, chance, note),
        Score(
            kind, "use_direction", direction_score(both["specificity"]), control=0.5, note=" ".join(doubts)
        ),
        *extras,
    ]
