"""Use (paper 1, 5.2): does pushing activations along θ change the model's answer, more than other pushes?"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from beliefscope.experiments.use import SCORES
from beliefscope.experiments.use.params import EFFECT_FLOOR, SteerParams, UseParams
from beliefscope.experiments.use.sample import steered_statements
from beliefscope.experiments.use.steering import Setting, Steering
from beliefscope.experiments.verdicts import SIGNIFICANCE
from beliefscope.params.common import for_kind
from beliefscope.probes.base import Floats
from beliefscope.sites import Intervention, Kind
from beliefscope.stats.directions import SHUFFLES
from beliefscope.stats.estimates import cell_means, codes, estimate, rank_p, weighted_mean
from beliefscope.stats.tables import Score, Tables, score_table, stack

SETTING = ["kind", "direction", "k", "alpha", "vector", "seed"]


@dataclass(frozen=True)
class Readout:
    before: Floats  # [statement, 2] P(True), P(False)
    after: Floats  # [intervention, statement, 2]
    kl: Floats  # [intervention, statement]
    favourites: Sequence[str]  # [statement] the likeliest next token, unsteered


Measure = Callable[[Sequence[str], Sequence[Intervention]], Readout]


def strength(alpha: float, k: int, width_ratio: float) -> float:
    """S, equation 4."""
    return float(np.sqrt(abs(alpha) * k * width_ratio))


def specificity(effect: float, s: float, random_effects: ArrayLike, random_s: float) -> float:
    """Equation 3, averaged over the random directions."""
    return float(
        np.mean((max(effect, EFFECT_FLOOR) / s) / (np.maximum(random_effects, EFFECT_FLOOR) / random_s))
    )


def absolute_score(effects: Any) -> float:
    return float(expit(2.5 * np.mean(effects)))


def direction_score(specificities: Any) -> float:
    return float(expit(0.15 * (np.mean(specificities) - 1)))


def measure_settings(
    steering: Steering, measure: Measure, rows: pd.DataFrame, direction: str, settings: Sequence[Setting]
) -> Tables:
    """A row per setting and statement, and their means per setting."""
    settings = list(dict.fromkeys(settings))
    readout = measure(rows["statement"].tolist(), [steering.intervention(s, direction) for s in settings])
    wrong, right = (0, 1) if direction == "to_true" else (1, 0)
    before, after = readout.before.astype(np.float64), readout.after.astype(np.float64)
    lead_before, lead_after = (p[..., wrong] - p[..., right] for p in (before, after))
    mass_before, mass_after = before.sum(-1), after.sum(-1)
    values = {
        "effect": lead_after - lead_before,  # E, equation 3
        "effect_normalised": lead_after / (mass_after + 1e-45) - lead_before / (mass_before + 1e-45),
        "flipped": (lead_after > 0) & (lead_before <= 0),
        "answer_mass": mass_after,
        "unsteered_mass": mass_before,
        "kl": readout.kl,
    }
    probabilities = {"p_true": after[..., 0], "p_false": after[..., 1]}
    probabilities |= {"unsteered_p_true": before[:, 0], "unsteered_p_false": before[:, 1]}
    keys = pd.DataFrame({**asdict(setting), "direction": direction} for setting in settings)[SETTING]
    each = keys.merge(rows[["id", "label", "domain", "cluster"]], how="cross").assign(
        **{name: np.broadcast_to(v, readout.kl.shape).ravel() for name, v in (values | probabilities).items()}
    )
    means = each.groupby(SETTING, sort=False)[list(values)].mean().reset_index()
    means["strength"] = [strength(s.alpha, s.k, steering.width_ratio(s.kind)) for s in settings]
    means["broken"] = means["answer_mass"] < means["unsteered_mass"] / 2
    tokens = pd.DataFrame(Counter(readout.favourites).most_common(), columns=["token", "statements"])
    return {"settings": means, "predictions": each, "favourites": tokens.assign(direction=direction)}


def search(steering: Steering, measure: Measure, rows: pd.DataFrame, params: UseParams) -> Tables:
    """The grid on the tune blocks, for θ and for one random direction. The best setting has the highest E / S."""
    grid = [setting for kind in steering.sites for setting in steering.grid(kind)]
    random_controls = [replace(setting, vector="random") for setting in grid]
    statements = steered_statements(rows, "tune", params.statements)
    tables = stack(
        measure_settings(steering, measure, part, name, grid + random_controls)
        for name, part in statements.items()
    )
    table = tables["settings"]
    eligible = table[~table["broken"] & ((table["vector"] == "theta") | (table["effect"] >= EFFECT_FLOOR))]
    merit = eligible["effect"] / eligible["strength"]
    best = merit.groupby([eligible[column] for column in ("kind", "direction", "vector")]).idxmax()
    table["chosen"] = table.index.isin(best)
    theta = table[(table["vector"] == "theta") & table["chosen"]].groupby("kind")["effect"].mean()
    scores = score_table(Score(kind, "tune_effect", theta.get(kind, np.nan)) for kind in steering.sites)
    return tables | {"scores": scores, "plot": table.loc[table["vector"] == "theta", ["strength", "effect"]]}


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
        *(replace(theta, vector="shuffled", seed=seed) for seed in range(SHUFFLES)),
        *([replace(theta, vector="unembedding")] if theta.kind == "residual" else []),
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
    scores = [score for kind in steering.sites for score in _scores(tables, kind, use, params)]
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
    effects = each["effect"].to_numpy()
    _, low, high = estimate(lambda weights: weighted_mean(effects, weights), codes(each, "cluster"))
    random = _rows_of(means, replace(theta, vector="random"), params.random_directions)["effect"]
    return row | {
        "low": low,
        "high": high,
        "specificity": specificity(
            row["effect"], row["strength"], random_controls["effect"], random_controls["strength"].iloc[0]
        ),
        "control_k": random_control.k,
        "control_alpha": random_control.alpha,
        "control_effect": random_controls["effect"].mean(),
        "random_effect": random.mean(),
        "p": rank_p(row["effect"], random),
        "shuffled_effect": _rows_of(means, replace(theta, vector="shuffled"), SHUFFLES)["effect"].mean(),
        "unembedding_effect": _rows_of(means, replace(theta, vector="unembedding"))["effect"].mean(),
        "statements": len(each),
    }


def _scores(tables: Tables, kind: Kind, use: UseParams, params: SteerParams) -> list[Score]:
    both = tables["steering"].query("kind == @kind") if tables else pd.DataFrame()
    if len(both) < 2:
        reason = "Every setting of the grid lost over half the answer mass. Try smaller `use.lengths`."
        return [Score(kind, name, note=reason) for name in SCORES]
    each = tables["predictions"].query("kind == @kind and vector == 'theta'")
    values, directions = each["effect"].to_numpy(), codes(each, "direction")
    effect = estimate(
        lambda weights: cell_means(values, directions, weights).mean(-1), codes(each, "cluster")
    )
    asked = for_kind(params.k, kind)
    note = f"K = {asked} was capped at {both['k'].max()} sites." if asked and asked > both["k"].max() else ""
    unsteered, fault = both["unsteered_mass"].mean(), ""
    if unsteered < use.min_answer_mass:
        preferred = tables["favourites"].groupby("token")["statements"].sum().nlargest(3).index
        fault = (
            f"Not measurable: the answers hold only {unsteered:.3f} of the unsteered probability. "
            f"The model prefers {', '.join(map(repr, preferred))}."
        )
    elif both["broken"].any():
        fault = "This setting breaks the model: it loses over half the answer mass, so its E means little."
    extras = [
        Score(kind, "effect", *effect, control=both["random_effect"].mean(), note=f"{fault} {note}".strip()),
        Score(kind, "answer_mass", both["answer_mass"].mean(), control=unsteered),
    ]
    if fault:
        return [Score(kind, name, note=f"{fault} {note}".strip()) for name in SCORES[:2]] + extras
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
