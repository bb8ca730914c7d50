"""Try a search's settings on a few statements first, and spend the other statements on those that can still win."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from beliefscope.experiments.respondent import Measure, Readout
from beliefscope.probes.base import Floats
from beliefscope.sites import Intervention
from beliefscope.text.context import statements_of

CONFIDENCE = 0.995  # one-sided
SOUND_MASS = 0.75  # of the unsteered answer mass. A setting with less may yet turn out to break the model
Flags = NDArray[np.bool_]


def raced(
    measure: Measure,
    rows: pd.DataFrame,
    interventions: Sequence[Intervention],
    first_look: int | None,
    hopeless: Callable[[pd.DataFrame, Readout], Flags],
) -> Readout:
    """What `measure` gives, with NaN on the later statements for the interventions that were hopeless on the first.

    With fewer than twice `first_look` statements, everything is measured.
    """
    if not first_look or len(rows) < 2 * first_look:
        return measure(statements_of(rows), interventions)
    shuffled = rows.reset_index(drop=True).sample(frac=1, random_state=0)
    # The domains take turns, since a setting may work on only one of them.
    turn = shuffled.groupby(list(shuffled.filter(["label", "domain"]))).cumcount()
    shuffled = shuffled.iloc[turn.argsort(kind="stable")]
    is_early = (
        shuffled.groupby("label").cumcount().sort_index() < first_look / rows["label"].nunique()
    ).to_numpy()
    early = measure(statements_of(rows[is_early]), interventions)
    alive = np.flatnonzero(~hopeless(rows[is_early], early)).tolist()
    late = measure(statements_of(rows[~is_early]), [interventions[index] for index in alive])

    order = np.argsort(np.argsort(~is_early, kind="stable"))

    def joined(first: Floats, second: Floats) -> Floats:
        filled = np.full((len(first), *second.shape[1:]), np.nan, dtype=second.dtype)
        filled[alive] = second
        return np.concatenate([first, filled], axis=1)[:, order]

    favourites = [*early.favourites, *late.favourites]
    return Readout(
        np.concatenate([early.before, late.before])[order],
        joined(early.after, late.after),
        joined(early.kl, late.kl),
        [favourites[index] for index in order],
    )


def clearly_positive(values: Floats) -> Flags:
    """By a t test over the last axis, which is the statements."""
    count = values.shape[-1]
    return values.mean(-1) > stats.t.ppf(CONFIDENCE, count - 1) * values.std(-1, ddof=1) / np.sqrt(count)


def clearly_behind(merits: Floats, groups: Sequence[Hashable], may_lead: Flags) -> Flags:
    """Which settings trail the best of their group. `merits` is [setting, statement]."""
    is_behind = np.zeros(len(merits), dtype=bool)
    for group in set(groups):
        is_own = np.array([own == group for own in groups])
        if len(leaders := merits[is_own & may_lead]):
            is_behind[is_own] = clearly_positive(leaders[leaders.mean(1).argmax()] - merits[is_own])
    return is_behind


def is_sound(readout: Readout) -> Flags:
    return readout.after.sum(-1).mean(-1) > SOUND_MASS * readout.before.sum(-1).mean()
