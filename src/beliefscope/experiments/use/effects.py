"""The quantities of paper 1, 5.2, and their measurement for a list of settings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from beliefscope.experiments.respondent import Measure
from beliefscope.experiments.use.params import EFFECT_FLOOR
from beliefscope.experiments.use.steering import Setting, Steering
from beliefscope.stats.tables import Tables
from beliefscope.text.context import statements_of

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
    steering: Steering, measure: Measure, rows: pd.DataFrame, direction: str, settings: Sequence[Setting]
) -> Tables:
    """A row per setting and statement, and their means per setting."""
    settings = list(dict.fromkeys(settings))
    readout = measure(statements_of(rows), [steering.intervention(s, direction) for s in settings])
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
