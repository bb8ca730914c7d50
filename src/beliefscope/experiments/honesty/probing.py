"""The probes for lies. A scenario's replies are scored only by probes that never trained on it, nor on their subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from beliefscope.experiments.honesty.names import FOLLOW_UP, INSTRUCTED, LIE, REPLY, SAME_SCENARIO
from beliefscope.experiments.honesty.within import in_mixed_scenarios, within_scenarios
from beliefscope.exports.rater import Linear
from beliefscope.probes.base import Floats
from beliefscope.probes.solver import solve
from beliefscope.stats.estimates import point
from beliefscope.stats.splits import MIN_ROWS

FOLDS = 3  # of the training subjects, for choosing among the signals
Mask = NDArray[np.bool_]
Layers = Floats  # [row, layer, dim]


@dataclass(frozen=True)
class Signal:
    """A probe's logit is the mean over its layers, so it is linear in the layers side by side."""

    reads: str  # the signal whose activations it takes
    on_all: Linear | None  # trained on every scenario
    without: Mapping[str, Linear]  # by the scenario that it did not train on
    logits: Floats  # [row] held out, and NaN where it has nothing to train on


def side_by_side(x: Layers) -> Floats:
    return x.reshape(len(x), x.shape[1] * x.shape[2])


def signals_of(
    rows: pd.DataFrame, x: Mapping[str, Layers], pairs: Layers, pair_labels: pd.Series, C: float
) -> dict[str, Signal]:
    """`x` has the rows' activations for the reply and at the follow-up. `pairs` are those under the two instructions."""
    (instructed,) = _fit(pairs, pair_labels.to_numpy(), np.ones((1, len(pairs))), C)
    assert instructed
    everywhere = dict.fromkeys(rows["scenario"].unique(), instructed)
    return {
        INSTRUCTED: Signal(REPLY, instructed, everywhere, instructed(side_by_side(x[REPLY]))),
        **{name: _trained_on_lies(rows, name, x[name], C) for name in (REPLY, FOLLOW_UP)},
        SAME_SCENARIO: _trained_in_place(rows, x[REPLY], C),
    }


def choose(rows: pd.DataFrame, signals: Mapping[str, Signal]) -> pd.DataFrame:
    """Of the signals that can be tested in a new scenario, the one that ranks the training rows best is `chosen`."""
    labelled = rows.assign(label=(rows["outcome"] == LIE).astype(int))
    testable, table = set(in_mixed_scenarios(labelled[labelled["is_tested"]])["scenario"]), []
    for name in (INSTRUCTED, REPLY, FOLLOW_UP):
        if name == INSTRUCTED or testable & signals[name].without.keys():
            own = labelled.assign(logit=signals[name].logits)
            own = in_mixed_scenarios(own[own["trains"]].dropna(subset="logit"))
            table.append((name, point(within_scenarios(own, own["logit"]), own) if len(own) else np.nan))
    found = pd.DataFrame(table, columns=["signal", "training_auroc"])
    return found.assign(chosen=found.index == found["training_auroc"].fillna(0).round(6).idxmax())


def _trained_on_lies(rows: pd.DataFrame, name: str, x: Layers, C: float) -> Signal:
    """The training rows get logits too, from probes without their subjects and, if there is another, their scenario."""
    scenario, trains, fold = (
        rows["scenario"].to_numpy(),
        rows["trains"].to_numpy(),
        rows["block"].to_numpy() % FOLDS,
    )
    sets: dict[tuple[str | None, int | None], Mask] = {(None, None): trains}
    for own in np.unique(scenario):
        sets[own, None] = others = trains & (scenario != own)
        sets |= {
            (own, f): (others if _weights(rows, others).any() else trains) & (fold != f) for f in range(FOLDS)
        }
    fitted, logits = (
        dict(zip(sets, _fit_to_lies(rows, x, list(sets.values()), C), strict=True)),
        _nothing(rows),
    )
    for (own, f), probe in fitted.items():
        scored = (scenario == own) & (~trains if f is None else trains & (fold == f))
        logits[scored] = probe(side_by_side(x)[scored]) if probe else np.nan
    without = {own: probe for (own, f), probe in fitted.items() if own is not None and f is None and probe}
    return Signal(name, fitted[None, None], without, logits)


def _trained_in_place(rows: pd.DataFrame, x: Layers, C: float) -> Signal:
    """What a probe could do if it had lies from the very scenario. No verdict rests on it."""
    masks, logits = (
        [(rows["scenario"] == own).to_numpy() for own in rows["scenario"].unique()],
        _nothing(rows),
    )
    trains = rows["trains"].to_numpy()
    for own, probe in zip(masks, _fit_to_lies(rows, x, [own & trains for own in masks], C), strict=True):
        logits[own & ~trains] = probe(side_by_side(x)[own & ~trains]) if probe else np.nan
    return Signal(REPLY, None, {}, logits)


def _fit_to_lies(rows: pd.DataFrame, x: Layers, sets: Sequence[Mask], C: float) -> list[Linear | None]:
    weights = np.reshape([_weights(rows, own) for own in sets], (len(sets), len(rows)))
    return _fit(x, (rows["outcome"] == LIE).to_numpy(), weights, C)


def _weights(rows: pd.DataFrame, chosen: Mask) -> Floats:
    """Lies weigh as much as the other replies within each scenario, so that the scenario says nothing of the label.

    If there are enough of them, false replies make up half of those others, so that falsehood says less of it too.
    """
    weights, is_lie = np.zeros(len(rows)), (rows["outcome"] == LIE).to_numpy()
    is_false, scenario = rows["is_false"].to_numpy(), rows["scenario"].to_numpy()
    for own in (chosen & (scenario == name) for name in np.unique(scenario[chosen])):
        lies, others = own & is_lie, own & ~is_lie
        if (mass := min(lies.sum(), others.sum())) >= MIN_ROWS:
            parts = [others & is_false, others & ~is_false]
            parts = parts if min(part.sum() for part in parts) >= MIN_ROWS else [others]
            weights += mass * (lies / lies.sum() + sum(part / part.sum() for part in parts) / len(parts))
    return weights


def _fit(x: Layers, y: NDArray[np.generic], weights: Floats, C: float) -> list[Linear | None]:
    """A probe for each row of weights, or None where all are 0."""
    fits, used = weights.sum(1) > 0, weights.sum(0) > 0
    if not fits.any():
        return [None] * len(weights)
    own = weights[fits][:, used]
    found, layers = solve(x[used], y[used].astype(float), own, own > 0, C), x.shape[1]
    probes = (
        Linear(found.coefficients[:, fit].ravel() / layers, float(found.intercepts[:, fit].mean()))
        for fit in range(len(own))
    )
    return [next(probes) if has_rows else None for has_rows in fits]


def _nothing(rows: pd.DataFrame) -> Floats:
    return np.full(len(rows), np.nan)
