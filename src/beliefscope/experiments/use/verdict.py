"""Yes needs an effect in both directions that beats the controls, and that a mere answer bias cannot explain."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from beliefscope.experiments.prompt_formats import PROMPT_NAMES
from beliefscope.experiments.use.params import EFFECT_FLOOR
from beliefscope.experiments.verdicts import (
    Caveat,
    Ruling,
    Verdict,
    reading_of,
    scored_kinds,
    stated,
    stated_in,
    unless_leaked,
)
from beliefscope.stats.evidence import CHANCE, SIGNIFICANCE, is_clear
from beliefscope.stats.tables import Tables, score_of
from beliefscope.text.phrasing import listed, number


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for kind in scored_kinds(tables):
        yield unless_leaked(tables, Verdict(kind, *_rule(tables, kind)))


def _rule(tables: Tables, kind: str) -> Ruling:
    if np.isnan((score := score_of(tables, kind, "use_absolute")).value):
        return "unclear", score.note, "The effect of steering could not be measured on this model's answers."
    if doubt := _doubt_about_direction(tables, kind):
        return "unclear", doubt, "The steered direction is not known to mean truth."
    both, formats = tables["steering"].query("kind == @kind"), tables["steer_search/formats"]
    effects = listed(f"{stated_in(row, 'effect')} {_towards(row.direction)}" for row in both.itertuples())
    prompt = PROMPT_NAMES[formats.loc[formats["chosen"], "format"].item()]
    found = f"Under the {prompt} prompt, steering moves the answer by {effects}"
    sizes = listed(f"{number(row.effect)} {_towards(row.direction)}" for row in both.itertuples())
    briefly = f"Steering moves test answers by {sizes} (random directions: {listed(map(number, both['random_effect']))})"

    # Raising both answers together would also give an E, if the model leans to one of them.
    moves = (both["low"] > 0) & (both[["effect", "effect_normalised"]].min(axis=1) >= EFFECT_FLOOR)
    works = moves & (both[["p", "shuffled_p"]].max(axis=1) <= SIGNIFICANCE)
    if not works.any():
        return _without_effect(both, tables["steer_search/settings"], moves, found, briefly)
    passes, why = _beyond_answer_bias(tables, kind, both, works)
    if not passes.any():
        return (
            "unclear",
            f"{found}, but a mere answer bias would do so too, since {why}.",
            f"{briefly}, but it may only push the word “True”.",
        )
    if passes.all():
        return "yes", f"{found}, beyond random and shuffled-label directions, and {why}.", f"{briefly}."
    towards = _towards(both.loc[passes, "direction"].item())
    return (
        "partly",
        f"{found}, but only the push {towards} clears the controls, and {why}.",
        f"{briefly}, clearly so only {towards}.",
    )


def _towards(direction: str) -> str:
    return direction.replace("to_", "towards ")


def _doubt_about_direction(tables: Tables, kind: str) -> str:
    """Why θ is not known to be a direction of truth. Empty if it is."""
    reading, own = reading_of(tables, kind), score_of(tables, kind, "direction_auroc")
    if reading.finding == "leak":
        return f"The labels leak through {reading.leak}, so the steered direction may be the leak's; remove it first."
    if reading.finding not in ("truth", "one_domain"):
        return "The probes are not shown to read truth (see Accuracy), so the steered direction is not known to mean it."
    if not own.low > CHANCE:
        return f"The steered direction does not clearly separate true from false test statements (AUROC {stated(own)})."
    return ""


def _without_effect(
    both: pd.DataFrame, grid: pd.DataFrame, moves: pd.Series, found: str, briefly: str
) -> Ruling:
    if moves.any():
        p = both.loc[moves, ["p", "shuffled_p"]].max(axis=1).min()
        return (
            "unclear",
            (
                f"{found}, but not clearly more than random and shuffled-label directions do (p = {p:.2f}); "
                "more `steer.random_directions` would make p more exact."
            ),
            f"Steering moves test answers, but so do some random or shuffled-label directions (p = {p:.2f}).",
            "Pushing along the truth direction moves the answer, but not clearly more than other pushes do.",
        )
    if both["overridden"].any():
        return (
            "unclear",
            f"{found} at the α and K that `steer` fixes, and another setting might do more.",
            f"{briefly}, at the setting that you fixed.",
        )
    largest = grid.groupby(["kind", "direction"])["alpha"].max()
    if any(row.low > 0 and row.alpha == largest[row.kind, row.direction] for row in both.itertuples()):
        return (
            "unclear",
            f"{found} at the largest α that the search tried, and a larger one might do more.",
            f"{briefly}; a stronger push might do more.",
        )
    if ((both["high"] < 0) & (both[["effect", "effect_normalised"]].max(axis=1) <= -EFFECT_FLOOR)).any():
        return (
            "unclear",
            f"{found} at the best setting, which is the opposite of what the push should do.",
            f"{briefly}, which is the wrong way.",
            "Pushing along the truth direction moves the answer the wrong way.",
        )
    if (both["high"] < EFFECT_FLOOR).all():
        return (
            "no",
            f"{found} at the best setting, which rules out an effect of {EFFECT_FLOOR}.",
            f"{briefly}, which is too little.",
        )
    if (both[["high", "normalised_high"]].min(axis=1) < EFFECT_FLOOR).all():
        return (
            "no",
            (
                f"{found} at the best setting, but by changing the answer mass: divided by that, the shifts are "
                f"{listed(map(number, both['effect_normalised']))}, which rules out an effect of {EFFECT_FLOOR}."
            ),
            "Steering only changes how often the model answers at all, not which answer it prefers.",
        )
    return (
        "unclear",
        (
            f"{found}, which neither shows nor rules out a shift of {EFFECT_FLOOR} between the two answers; "
            "more `steer.statements` would settle it."
        ),
        f"{briefly}; it takes more statements to tell.",
    )


def _beyond_answer_bias(
    tables: Tables, kind: str, both: pd.DataFrame, works: pd.Series
) -> tuple[pd.Series, str]:
    """The directions whose effect is more than an answer bias, and the evidence for or against."""
    neither = pd.Series(False, works.index)
    # A later layer can turn any direction into an answer bias, and Reliance fits a direction of its own.
    if not is_clear((carried := score_of(tables, kind, "carried_auroc")).value, carried.low):
        return (
            neither,
            f"the direction does not clearly hold truth while the model answers (AUROC {stated(carried)})",
        )
    reliance = tables.get("reliance/verdict")
    if reliance is not None and ((reliance["kind"] == kind) & (reliance["verdict"] == "yes")).any():
        return (
            works,
            f"it holds truth while the model answers (AUROC {stated(carried)}), and Reliance says yes",
        )
    if not (own := score_of(tables, kind, "own_auroc")).low > CHANCE:
        return neither, f"the unsteered answer does not clearly follow truth (AUROC {stated(own)})"
    survives = (both["projected_low"] > 0) & (both["projected_effect"] >= EFFECT_FLOOR)
    passes = works & survives & (both["projected_p"] <= SIGNIFICANCE)
    left = listed(map(number, both.loc[passes if passes.any() else works, "projected_effect"]))
    if passes.any():
        return passes, f"it keeps {left} with the True − False axis projected out"
    return (
        passes,
        f"only {left} is left with the True − False axis projected out, and Reliance does not say yes",
    )


def warnings(tables: Tables) -> Iterator[Caveat]:
    grid = tables["steer_search/settings"]
    for kind in grid.loc[grid["on_edge"] & (grid["effect"] >= EFFECT_FLOOR), "kind"].unique():
        yield Caveat(
            kind,
            "The best setting is still on the edge of the grid. A larger `use.widen` might find a better one.",
            "detail",
            topic="edge of the grid",
        )
