"""The search for the sites and the factor of each edit, on the tune blocks."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from beliefscope.experiments.racing import Flags, clearly_behind, is_sound, raced
from beliefscope.experiments.reliance.analysis import margin, settings_table
from beliefscope.experiments.reliance.components import Components, Setting
from beliefscope.experiments.respondent import Measure, Readout


def search(
    components: Components, measure: Measure, tune: pd.DataFrame, first_look: int | None
) -> tuple[pd.DataFrame, list[Setting]]:
    """The grid, and for each kind and edit, the best setting that does not break the model.

    A removal is best if it leaves the smallest gap, and an amplification if accuracy and AUROC together are highest.
    """
    grid = list(components.grid())
    interventions = [components.intervention(setting) for setting in grid]
    readout = raced(measure, tune, interventions, first_look, partial(_hopeless, grid))
    table = pd.concat([_figures(tune, grid, readout, index) for index in range(len(grid))], ignore_index=True)
    table["merit"] = np.where(
        table["edit"] == "removal", -table["gap"], (table["accuracy"] + table["auroc"]) / 2
    )
    eligible = table[~table["broken"] & (table["statements"] == len(tune))]
    # Of equals, the one that disturbs the model least.
    ranked = eligible.sort_values(["merit", "kl"], ascending=[False, True], kind="stable")
    chosen = ranked.drop_duplicates(["kind", "edit"]).index.sort_values()
    table = table.assign(
        chosen=table.index.isin(chosen), best=table.index.isin(ranked.drop_duplicates("edit").index)
    )
    return table, [grid[index] for index in chosen]


def _figures(tune: pd.DataFrame, grid: Sequence[Setting], readout: Readout, index: int) -> pd.DataFrame:
    """Of one setting, on the statements that it was tried on."""
    tried = ~np.isnan(readout.kl[index])
    own = Readout(
        readout.before[tried], readout.after[index, tried][None], readout.kl[index, tried][None], []
    )
    return settings_table(tune[tried], [grid[index]], own).assign(statements=tried.sum())


def _hopeless(grid: Sequence[Setting], rows: pd.DataFrame, readout: Readout) -> Flags:
    """Each statement gets its part of the merit. Its part of the AUROC is how many of the other label it ranks rightly."""
    margins, sign = margin(readout.after), 2 * rows["label"].to_numpy(dtype=np.int64) - 1
    is_opposite = sign[:, None] != sign
    is_ahead = sign[:, None] * (margins[:, :, None] - margins[:, None, :]) > 0
    ranking = (is_ahead & is_opposite).sum(-1) / is_opposite.sum(-1)
    removal = -sign * (margins - margins.mean(-1, keepdims=True))
    is_removal = np.array([setting.edit == "removal" for setting in grid])
    merits = np.where(is_removal[:, None], removal, ((sign * margins > 0) + ranking) / 2)
    return clearly_behind(merits, [(setting.kind, setting.edit) for setting in grid], is_sound(readout))
