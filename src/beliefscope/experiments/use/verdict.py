"""Yes needs an effect in both directions, beyond that of random directions."""

from collections.abc import Iterator

import numpy as np

from beliefscope.experiments.use.params import EFFECT_FLOOR
from beliefscope.experiments.verdicts import SIGNIFICANCE, Verdict, Word, scored_kinds, stated
from beliefscope.phrasing import number
from beliefscope.stats.tables import Tables, score_of


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for kind in scored_kinds(tables):
        if np.isnan((score := score_of(tables, kind, "use_absolute")).value):
            yield Verdict(kind, "unclear", score.note)
            continue
        both, effect = tables["steering"].query("kind == @kind"), score_of(tables, kind, "effect")
        works = (both["low"] > 0) & (both["effect"] >= EFFECT_FLOOR) & (both["p"] <= SIGNIFICANCE)
        word: Word
        if works.all():
            word, finding = "yes", "Both directions reach"
        elif works.any():
            word, finding = "partly", "Only one direction reaches"
        else:
            word, finding = "unclear", "Neither direction reaches"
        each = "; ".join(
            f"{row.direction.replace('_', ' ')} {number(row.effect)}, p = {number(row.p, 3)}"
            for row in both.itertuples()
        )
        yield Verdict(
            kind,
            word,
            f"{finding} {EFFECT_FLOOR} clearly and beyond luck ({each}); the mean effect is {stated(effect)}, "
            f"against {number(effect.control)} for random directions.",
        )


def warnings(tables: Tables) -> Iterator[tuple[str, str]]:
    if "steering" not in tables:
        return
    steering, grid = tables["steering"], tables["steer_search/settings"]
    for kind, both in steering[steering["effect"] >= EFFECT_FLOOR].groupby("kind"):
        if (both["unembedding_effect"] >= both["effect"]).any():
            yield kind, "The True − False unembedding steers as well as θ, so E may be a mere answer bias."
        tried = grid.loc[grid["kind"] == kind, "alpha"]
        if tried.nunique() > 1 and (both["alpha"] == tried.max()).any():
            yield kind, "α is the largest of the grid, so a larger one might do better."
        if (both["shuffled_effect"] >= both["effect"] / 2).any():
            yield kind, "Directions from shuffled labels give over half of θ's effect."
