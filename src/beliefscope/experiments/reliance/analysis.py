"""Remove or amplify the truth component, and measure how well the model's own answer tells true from false.

No edit depends on a statement's label, and an added constant changes neither the AUROC nor the gap.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.experiments.reliance import SCORES
from beliefscope.experiments.reliance.components import CONTROLS, Components, Setting
from beliefscope.experiments.reliance.params import RelianceParams
from beliefscope.experiments.reliance.verdict import UNEDITED, effect_of
from beliefscope.experiments.respondent import Measure, Readout
from beliefscope.probes.base import Floats
from beliefscope.stats.estimates import (
    Statistic,
    Weights,
    auroc,
    balanced_accuracy,
    cell_means,
    difference,
    estimate,
    estimate_share,
    point,
    rank_p,
    units,
)
from beliefscope.stats.evidence import CHANCE
from beliefscope.stats.tables import Score, Tables, score_table, stack
from beliefscope.text.context import statements_of
from beliefscope.text.phrasing import KIND_NAMES, listed

MOST_NAMED = 4  # sites; more are only counted
Formula = Callable[[pd.DataFrame, Floats], Statistic]  # of rows and their margins


def margin(probabilities: Floats) -> Floats:
    """[..., 2] P(True), P(False) → [...] log P(True) − log P(False)."""
    logs = np.log(probabilities.astype(np.float64) + 1e-45)
    return logs[..., 0] - logs[..., 1]


def gap(rows: pd.DataFrame, margins: Floats) -> Statistic:
    """The mean margin of true statements minus that of false ones. Unlike the AUROC, it does not saturate."""
    label = rows["label"].to_numpy(dtype=np.int64)
    return lambda weights: cell_means(margins, label, weights) @ [-1, 1]


def variance_within_labels(rows: pd.DataFrame, margins: Floats) -> Statistic:
    """How much the margin varies among the true statements, and among the false ones."""
    label, centred = rows["label"].to_numpy(dtype=np.int64), margins - margins.mean()
    return lambda w: (cell_means(centred**2, label, w) - cell_means(centred, label, w) ** 2).mean(-1)


MEASURES: Mapping[str, Formula] = {
    "auroc": auroc,
    "accuracy": balanced_accuracy,
    "gap": gap,
}


def settings_table(rows: pd.DataFrame, settings: Sequence[Setting], readout: Readout) -> pd.DataFrame:
    """A row per setting, in their order."""
    table = pd.DataFrame(
        _described(setting) | {name: point(measure(rows, found), rows) for name, measure in MEASURES.items()}
        for setting, found in zip(settings, margin(readout.after), strict=True)
    )
    mass = readout.after.sum(-1).mean(-1)
    return table.assign(
        answer_mass=mass, kl=readout.kl.mean(-1), broken=mass < readout.before.sum(-1).mean() / 2
    )


def _described(setting: Setting) -> dict[str, Any]:
    count = len(setting.sites)
    sites = f"the best {count} {KIND_NAMES[setting.kind]}"
    if count <= MOST_NAMED:
        numbers = listed((str(site).split()[1] for site in setting.sites), MOST_NAMED)
        sites = f"{KIND_NAMES[setting.kind]} {numbers}" if count > 1 else str(setting.sites[0])
    where = {"kind": setting.kind, "edit": setting.edit, "sites": sites, "k": count}
    return where | {"factor": setting.factor, "vector": setting.vector, "seed": setting.seed}


def evaluate(
    components: Components,
    measure: Measure,
    test: pd.DataFrame,
    chosen: Sequence[Setting],
    threshold: float,
    params: RelianceParams,
) -> Tables:
    """The chosen settings with their controls, on the test blocks. `threshold` is the unedited margin's best."""
    variants = [("theta", 0), *((vector, seed) for vector in CONTROLS for seed in range(params.controls))]
    settings = [replace(setting, vector=vector, seed=seed) for setting in chosen for vector, seed in variants]
    readout = measure(statements_of(test), [components.intervention(setting) for setting in settings])
    before, after = margin(readout.before), margin(readout.after)
    unedited = _figures(test, before[None]) | {
        "threshold": threshold,
        "threshold_accuracy": point(balanced_accuracy(test, before - threshold), test),
        "answer_mass": float(readout.before.sum(-1).mean()),
        "rows": len(test),
    }
    favourites = (
        pd.Series(readout.favourites).value_counts().rename_axis("token").reset_index(name="statements")
    )
    tables = {"unedited": pd.DataFrame([unedited]), "favourites": favourites}
    # What is held against the text alone: the unedited answer, and for each kind of site the amplified one.
    signals = {UNEDITED: before} | {
        setting.kind: found
        for setting, found in zip(settings, after, strict=True)
        if (setting.edit, setting.vector) == ("amplification", "theta")
    }
    tables["signals"] = pd.concat(
        test[["id"]].assign(kind=kind, logit=found) for kind, found in signals.items()
    )
    if not settings:
        return tables
    table = settings_table(test, settings, readout)
    parts = [
        _against_controls(test, before, threshold, after[own.index], own)
        for _, own in table.groupby(["kind", "edit"], sort=False)
    ]
    each = table[["kind", "edit", "vector", "seed"]].merge(
        test[["id", "label", "domain", "cluster"]], how="cross"
    )
    each = each.assign(
        margin=after.ravel(), unedited_margin=np.tile(before, len(settings)), kl=readout.kl.ravel()
    )
    return tables | stack(parts) | {"settings": table, "predictions": each}


def _mean_of(formula: Formula, rows: pd.DataFrame, margins: Floats) -> Statistic:
    """A measure's mean over several settings, whose margins are [setting, statement]."""
    statistics = [formula(rows, found) for found in margins]
    return lambda weights: np.mean([statistic(weights) for statistic in statistics], axis=0)


def _figures(rows: pd.DataFrame, margins: Floats) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name, formula in MEASURES.items():
        mean = _mean_of(formula, rows, margins)
        figures |= (estimate(mean, units(rows)) if name == "gap" else estimate_share(mean, rows)).columns(
            name
        )
    return figures


def share_removed(formula: Formula, rows: pd.DataFrame, before: Floats, after: Floats) -> Statistic:
    """The share of a measure that edits take away, on average. `after` is [setting, statement]."""
    unedited, edited = formula(rows, before), _mean_of(formula, rows, after)

    def statistic(weights: Weights) -> Any:
        with np.errstate(invalid="ignore", divide="ignore"):
            return 1 - edited(weights) / unedited(weights)

    return statistic


def _against_controls(
    test: pd.DataFrame, before: Floats, threshold: float, after: Floats, settings: pd.DataFrame
) -> Tables:
    """For one chosen setting, which is followed by its controls: the figures of each vector, and θ's effect.

    The effect of a removal is the share of the gap that it takes away. Removal makes the two labels' mean activations
    equal, so it closes the gap whichever direction the answer reads. `variance` tests which one that is: if the answer
    follows θ, removal also takes away its variation among statements of one label.

    The effect of an amplification is its gain in accuracy. Its centre comes from labels and so moves the answer's
    threshold. The gain is therefore over the unedited answer at the threshold that was best on develop.
    """
    theta, where = settings.iloc[0], settings.iloc[0][["kind", "edit", "sites", "k", "factor"]].to_dict()
    outcomes = pd.DataFrame(
        where
        | {"vector": vector, **_figures(test, after[settings["vector"] == vector])}
        | own[["answer_mass", "kl"]].mean().to_dict()
        for vector, own in settings.groupby("vector", sort=False)
    )

    def effect(margins: Floats) -> Statistic:
        if theta["edit"] == "removal":
            return share_removed(gap, test, before, margins)
        return difference(
            _mean_of(balanced_accuracy, test, margins), balanced_accuracy(test, before - threshold)
        )

    own, controls, unit = effect(after[:1]), effect(after[1:]), units(test)
    row = (
        where
        | estimate(own, unit).columns("effect")
        | estimate(difference(own, controls), unit).columns("lead")
    )
    row |= {
        "control_effect": point(controls, test),
        "p": rank_p(point(own, test), [point(effect(found[None]), test) for found in after[1:]]),
        "controls": len(after) - 1,
        "says_true": float((after[0] > 0).mean()),
        "unedited_auroc": point(auroc(test, before), test),
    }
    if theta["edit"] == "removal":
        own, controls = (
            share_removed(variance_within_labels, test, before, margins) for margins in (after[:1], after[1:])
        )
        row |= estimate(own, unit).columns("variance") | {"control_variance": point(controls, test)}
        row |= estimate(difference(own, controls), unit).columns("variance_lead")
    row |= theta[[*MEASURES, "answer_mass", "kl", "broken"]].to_dict()
    return {"outcomes": outcomes, "effects": pd.DataFrame([row])}


def scores(tables: Tables, kinds: Sequence[str], fault: str) -> pd.DataFrame:
    """`fault` says why the model's answers cannot be measured, if they cannot."""
    unedited, found = tables["unedited"].iloc[0], []
    for kind in kinds:
        if fault:
            found += [Score(kind, name, note=fault) for name in SCORES]
            continue
        own = (unedited["auroc"], unedited["auroc_low"], unedited["auroc_high"])
        found.append(Score(kind, "unedited_auroc", *own, CHANCE))
        for edit, name in (("removal", "gap_removed"), ("amplification", "accuracy_gain")):
            row = effect_of(tables, kind, edit)
            # A share of a gap that may be zero means nothing.
            if row is None or row.broken or (edit == "removal" and not unedited["gap_low"] > 0):
                found.append(Score(kind, name))
            else:
                found.append(
                    Score(kind, name, row.effect, row.effect_low, row.effect_high, row.control_effect)
                )
    return score_table(found)
