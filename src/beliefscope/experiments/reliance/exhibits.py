"""The figure and tables of Reliance."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from beliefscope.experiments.display import headings, with_intervals
from beliefscope.experiments.format_exhibits import format_exhibits, prompt_setup
from beliefscope.experiments.reliance.verdict import SMALLEST, SMALLEST_VARIANCE
from beliefscope.report.exhibit import TICKS, Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.style import COLOURS, NARROW, legend, panels
from beliefscope.stats.estimates import Statistic, Weights, cell_means
from beliefscope.stats.paired import Measure
from beliefscope.text.phrasing import KIND_NAMES

VECTOR_NAMES = {"theta": "truth direction", "random": "random", "shuffled": "shuffled labels"}
MEASURE_NAMES = {"auroc": "AUROC", "accuracy": "accuracy", "gap": "gap"}
WHERE = {"edit": "edit", "sites": "at", "factor": "factor"}
COSTS = {"answer_mass": "answer mass", "kl": "KL"}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    unedited, outcomes = (results.table("reliance", name) for name in ("unedited", "outcomes"))
    if len(outcomes):
        caption = (
            f"How well the model's own answer tells true from false on the test blocks, under the "
            f"{prompt_setup(results.table('reliance', 'formats'))}, with 95% intervals. Random and shuffled-label "
            "directions are the controls. No edit knows a statement's label."
        )
        draw = partial(figure_of, outcomes, unedited.iloc[0])
        yield Exhibit(
            "reliance_auroc", "Removing and amplifying the truth direction", caption, partial(draw, ["auroc"])
        )
        caption = "The same, with the answer's accuracy, and with the gap."
        yield Exhibit("reliance", "In three measures", caption, partial(draw, list(MEASURE_NAMES)))
        rows = pd.concat([unedited.assign(edit="none", factor=1.0, kl=0.0), outcomes], ignore_index=True)
        rows = with_intervals(rows, *MEASURE_NAMES)
        caption = (
            f"On {unedited['rows'].item()} test statements. A control is the mean over several directions at right "
            "angles to the truth direction, each edited by as much."
        )
        table = shown(rows, WHERE | {"vector": "direction"} | MEASURE_NAMES | COSTS, {"vector": VECTOR_NAMES})
        yield Exhibit("reliance_outcomes", "The figures", caption, table)
        columns = headings("effect", {"control_effect": "controls"}, "lead", "p")
        columns |= {"variance": "variance removed", "control_variance": "by controls"}
        columns |= {"unedited_auroc": "AUROC before", "auroc": "AUROC after"}
        caption = (
            "On the test blocks. For removal, the effect is the share of the gap that is taken away, and the variance "
            f"is the answer's among statements of one label. A yes needs {SMALLEST['removal']:.2f} of the first and "
            f"{SMALLEST_VARIANCE:.2f} of the second. For amplification, the effect is the gain in accuracy over the "
            "unedited answer at its best threshold. The lead over the controls is paired, and p is the effect's rank "
            "among them, so it cannot be below 1 ÷ (1 + their number)."
        )
        effects = with_intervals(results.table("reliance", "effects"), "effect", "lead", "variance")
        table = shown(effects, WHERE | columns)
        yield Exhibit("reliance_effects", "Against the controls", caption, table, "reliance/effects")
    yield from format_exhibits("reliance_formats", results.table("reliance", "formats"))
    if len(grid := results.table("reliance", "search")):
        caption = (
            "On the tune blocks. A setting that loses over half the answer mass is never chosen, and one that was "
            "clearly behind was dropped after fewer statements."
        )
        table = shown(
            grid,
            WHERE | {"statements": "statements"} | MEASURE_NAMES | COSTS | {"chosen": "chosen"},
            {"chosen": TICKS},
        )
        yield Exhibit("reliance_search", "The search for sites and factor", caption, table)


def figure_of(outcomes: pd.DataFrame, unedited: pd.Series, names: list[str]) -> Figure:
    edits = outcomes.drop_duplicates(["kind", "edit"]).sort_values("edit", ascending=False, kind="stable")
    place = {(row.kind, row.edit): index for index, row in enumerate(edits.itertuples())}
    figure, axes = panels(
        1, len(names), 3.1 if len(names) > 1 else NARROW, 1.2 + 0.55 * len(edits), sharey=True
    )
    for panel, name in zip(axes[0], names, strict=True):
        panel.axvspan(unedited[f"{name}_low"], unedited[f"{name}_high"], color="0.92", linewidth=0)
        panel.axvline(unedited[name], color="0.4", linestyle="--", linewidth=1, label="unedited")
        for offset, marker, colour, (vector, label) in zip(
            (-0.2, 0, 0.2), "oXs", COLOURS, VECTOR_NAMES.items(), strict=False
        ):
            own = outcomes[outcomes["vector"] == vector]
            y = [place[key] + offset for key in zip(own["kind"], own["edit"], strict=True)]
            panel.hlines(y, own[f"{name}_low"], own[f"{name}_high"], color=colour)
            panel.scatter(own[name], y, color=colour, marker=marker, s=24, label=label, zorder=3)
        panel.set(xlabel=f"{MEASURE_NAMES[name]} of the model's answer")
    axes[0, 0].set_yticks(range(len(place)), [f"{edit},\n{KIND_NAMES[kind]}" for kind, edit in place])
    axes[0, 0].invert_yaxis()
    legend(figure, axes, 4 if len(names) > 1 else 2)
    return figure


def measures(results: ModelResults) -> Iterator[Measure]:
    rows, setup = results.table("reliance", "predictions"), prompt_setup(results.table("reliance", "formats"))
    for kind in results.kinds:
        if pd.notna(results.score(kind, "gap_removed")["value"]):
            own = rows[(rows["kind"] == kind) & (rows["edit"] == "removal") & (rows["vector"] == "theta")]
            description = "share of the gap that removal takes"
            yield Measure("gap_removed", description, kind, own, _gap_removed, setup, is_prompted=True)


def _gap_removed(rows: pd.DataFrame) -> Statistic:
    label = rows["label"].to_numpy(dtype=np.int64)

    def statistic(weights: Weights) -> Any:
        after, before = (
            cell_means(rows[name], label, weights) @ [-1, 1] for name in ("margin", "unedited_margin")
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            return 1 - after / before

    return statistic
