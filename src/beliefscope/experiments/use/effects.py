"""The quantities of paper 1, 5.2, and their measurement for a list of settings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from beliefscope.experiments.racing import Flags, clearly_behind, clearly_positive, is_sound, raced
from beliefscope.experiments.respondent import Measure, Readout
from beliefscope.experiments.use.params import EFFECT_FLOOR
from beliefscope.experiments.use.steering import Setting, Steering
from beliefscope.probes.base import Floats
from beliefscope.stats.tables import Tables

SETTING = ["kind", "direction", "k", "alpha", "vector", "seed"]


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
    steering: Steering,
    measure: Measure,
    rows: pd.DataFrame,
    direction: str,
    settings: Sequence[Setting],
    first_look: int | None = None,
) -> Tables:
    """A row per setting and statement, and their means per setting. A search gives `first_look`."""
    settings = list(dict.fromkeys(settings))
    strengths = np.array([strength(s.alpha, s.k, steering.width_ratio(s.kind)) for s in settings])
    readout = raced(
        measure,
        rows,
        [steering.intervention(s, direction) for s in settings],
        first_look,
        lambda _, early: _hopeless(settings, strengths, early, direction),
    )
    values, before, after = _values(readout, direction), readout.before, readout.after
    probabilities = {"p_true": after[..., 0], "p_false": after[..., 1]}
    probabilities |= {"unsteered_p_true": before[:, 0], "unsteered_p_false": before[:, 1]}
    columns = values | {name: own.astype(np.float64) for name, own in probabilities.items()}
    keys = pd.DataFrame({**asdict(setting), "direction": direction} for setting in settings)[SETTING]
    each = keys.merge(rows[["id", "label", "domain", "cluster"]], how="cross").assign(
        **{name: np.broadcast_to(v, readout.kl.shape).ravel() for name, v in columns.items()}
    )
    if first_look:
        each = each.dropna(subset="effect", ignore_index=True)
    grouped = each.groupby(SETTING, sort=False)
    means = grouped[list(values)].mean().assign(statements=grouped.size()).reset_index()
    means = means.merge(keys.assign(strength=strengths), on=SETTING)
    means["broken"] = means["answer_mass"] < means["unsteered_mass"] / 2
    tokens = pd.DataFrame(Counter(readout.favourites).most_common(), columns=["token", "statements"])
    return {"settings": means, "predictions": each, "favourites": tokens.assign(direction=direction)}


def _values(readout: Readout, direction: str) -> dict[str, Any]:
    wrong, right = (0, 1) if direction == "to_true" else (1, 0)
    before, after = readout.before.astype(np.float64), readout.after.astype(np.float64)
    lead_before, lead_after = (p[..., wrong] - p[..., right] for p in (before, after))
    mass_before, mass_after = before.sum(-1), after.sum(-1)
    return {
        "effect": lead_after - lead_before,  # E, equation 3
        "effect_normalised": lead_after / (mass_after + 1e-45) - lead_before / (mass_before + 1e-45),
        "flipped": (lead_after > 0) & (lead_before <= 0),
        "answer_mass": mass_after,
        "unsteered_mass": mass_before,
        "kl": readout.kl,
    }


def _hopeless(settings: Sequence[Setting], strengths: Floats, readout: Readout, direction: str) -> Flags:
    """θ is also kept while the sign of its effect is in doubt, since an export offers its sites by that sign."""
    values, is_theta = _values(readout, direction), np.array([s.vector == "theta" for s in settings])
    effect, normalised = values["effect"], values["effect_normalised"]
    may_lead = is_sound(readout) & (is_theta | clearly_positive(effect - EFFECT_FLOOR))
    least = np.minimum(effect, normalised)
    has_clear_sign = clearly_positive(least) | clearly_positive(-effect) | clearly_positive(-normalised)
    is_behind = clearly_behind(effect / strengths[:, None], [(s.kind, s.vector) for s in settings], may_lead)
    return is_behind & (has_clear_sign | ~is_theta)
