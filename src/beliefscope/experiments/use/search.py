"""The search for K and α, on the tune blocks."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from beliefscope.experiments.respondent import Measure
from beliefscope.experiments.use.effects import measure_settings
from beliefscope.experiments.use.params import EFFECT_FLOOR, UseParams
from beliefscope.experiments.use.sample import steered_statements
from beliefscope.experiments.use.steering import Setting, Steering
from beliefscope.params.common import for_kind
from beliefscope.sites import Kind
from beliefscope.stats.tables import Score, Tables, score_table, stack
from beliefscope.text.phrasing import KIND_NAMES


def search(steering: Steering, measure: Measure, rows: pd.DataFrame, params: UseParams) -> Tables:
    """The grid for θ and for one random direction, widened while θ's best setting lies on its edge."""
    parts = []
    for direction, statements in steered_statements(rows, "tune", params.statements).items():
        tables: Tables = {}
        pending = [setting for kind in steering.sites for setting in steering.grid(kind)]
        for _ in range(1 + params.widen):
            settings = pending + [replace(setting, vector="random") for setting in pending]
            found = measure_settings(steering, measure, statements, direction, settings, params.first_look)
            tables = stack([tables, found]) | {"favourites": found["favourites"]}
            grid = tables["settings"] = with_choice(tables["settings"])
            pending = [more for kind in steering.sites for more in beyond_edge(steering, grid, kind, params)]
            if not pending:
                break
        grid["on_edge"] = grid["chosen"] & grid["kind"].isin([setting.kind for setting in pending])
        parts.append(tables)
    tables = stack(parts)
    theta = tables["settings"].query("vector == 'theta'")
    effects = theta[theta["chosen"]].groupby("kind")["effect"].mean()
    scores = score_table(Score(kind, "tune_effect", effects.get(kind, np.nan)) for kind in steering.sites)
    plot = theta[["strength", "effect", "alpha", "k", "direction"]].assign(
        sites=theta["kind"].map(KIND_NAMES), blocks="tune"
    )
    return tables | {"scores": scores, "plot": plot}


def with_choice(grid: pd.DataFrame) -> pd.DataFrame:
    """For each kind and vector, the setting with the highest E / S is `chosen`, unless it breaks the model."""
    is_complete = grid["statements"] == grid["statements"].max()
    eligible = grid[
        is_complete & ~grid["broken"] & ((grid["vector"] == "theta") | (grid["effect"] >= EFFECT_FLOOR))
    ]
    best = (
        (eligible["effect"] / eligible["strength"]).groupby([eligible["kind"], eligible["vector"]]).idxmax()
    )
    return grid.assign(chosen=grid.index.isin(best))


def safe_choices(grid: pd.DataFrame) -> pd.DataFrame:
    """The `direction`, `kind` and `k` that an export offers, by their highest E / S. Dropped settings come last.

    Users choose their own α. A large push may work only by disturbing the model, while a small one at the same sites
    goes the other way. So the effect must be positive at every α up to the best.
    """
    theta = grid[(grid["vector"] == "theta") & ~grid["broken"]].sort_values("alpha", kind="stable")
    theta, keys = theta.assign(merit=theta["effect"] / theta["strength"]), ["direction", "kind", "k"]
    is_safe = (
        theta.assign(least=theta[["effect", "effect_normalised"]].min(axis=1)).groupby(keys)["least"].cummin()
        > 0
    )
    ranked = theta[is_safe].sort_values(["statements", "merit"], ascending=False, kind="stable")
    return ranked.drop_duplicates(keys)[keys]


def beyond_edge(steering: Steering, grid: pd.DataFrame, kind: Kind, params: UseParams) -> list[Setting]:
    """The settings that would put θ's best inside the grid, by doubling or halving α and K.

    An α that breaks the model is never the best, so the grid stops there. An axis that the params fix stays as it is.
    """
    tried = grid[(grid["kind"] == kind) & (grid["vector"] == "theta")]
    ks, alphas = set(tried["k"]), set(tried["alpha"])
    widens_alpha, widens_k = params.alpha is None, len(for_kind(params.k, kind)) > 1
    if not tried["chosen"].any():
        if widens_alpha:
            alphas.add(min(alphas) / 2)
    elif (best := tried[tried["chosen"]].iloc[0])["effect"] > 0:
        if widens_alpha and best["alpha"] == tried["alpha"].max():
            alphas.add(best["alpha"] * 2)
        if widens_alpha and best["alpha"] == tried["alpha"].min():
            alphas.add(best["alpha"] / 2)
        if widens_k and best["k"] == tried["k"].max():
            ks.add(min(best["k"] * 2, len(steering.sites[kind])))
        if widens_k and best["k"] == tried["k"].min():
            ks.add(max(best["k"] // 2, 1))
    done = set(zip(tried["k"], tried["alpha"], strict=True))
    return [
        Setting(kind, int(k), float(a)) for k, a in product(sorted(ks), sorted(alphas)) if (k, a) not in done
    ]
