"""The figure and tables of Reliance."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from beliefscope.experiments.format_exhibits import format_exhibits
from beliefscope.phrasing import KIND_NAMES, interval
from beliefscope.report.exhibit import TICKS, Exhibit, shown
from beliefscope.report.results import ModelResults
from beliefscope.report.style import COLOURS, legend, panels

VECTOR_NAMES = {"theta": "truth direction", "random": "random", "shuffled": "shuffled labels"}
MEASURE_NAMES = {"auroc": "AUROC", "accuracy": "accuracy", "gap": "gap"}
WHERE = {"edit": "edit", "sites": "at", "factor": "factor"}
COSTS = {"answer_mass": "answer mass", "kl": "KL"}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    unedited, outcomes = (results.table("reliance", name) for name in ("unedited", "outcomes"))
    if len(outcomes):
        caption = (
            "How well the model's own log P(True) − log P(False) tells true from false on the test blocks, with 95% "
            "intervals. The gap is its mean on true statements minus that on false ones. Removal sets the component "
            "along a direction to its mean, and amplification multiplies it. No edit knows a statement's label."
        )
        yield Exhibit(
            "reliance", "Removing and amplifying", caption, partial(figure_of, outcomes, unedited.iloc[0])
        )
        rows = pd.concat([unedited.assign(edit="none", factor=1.0, kl=0.0), outcomes], ignore_index=True)
        for name in MEASURE_NAMES:
            rows[name] = [
                interval(*found) for found in rows[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            ]
        caption = (
            f"On {unedited['rows'].item()} test statements. A control is the mean over several directions at right "
            "angles to the truth direction, each edited by as much. KL is the divergence from the unedited model."
        )
        table = shown(rows, WHERE | {"vector": "direction"} | MEASURE_NAMES | COSTS, {"vector": VECTOR_NAMES})
        yield Exhibit("reliance_outcomes", "The figures", caption, table)
        columns = {
            "effect": "effect",
            "effect_low": "low",
            "effect_high": "high",
            "control_effect": "controls",
        }
        columns |= {"lead": "lead", "lead_low": "lead low", "lead_high": "lead high", "p": "p"}
        caption = (
            "For removal, the effect is the share of the gap that is taken away. For amplification, it is the gain in "
            "accuracy. The lead over the controls is paired, and p is the effect's rank among them."
        )
        table = shown(results.table("reliance", "effects"), WHERE | columns)
        yield Exhibit("reliance_effects", "Against the controls", caption, table)
    yield from format_exhibits("reliance_formats", results.table("reliance", "formats"))
    if len(grid := results.table("reliance", "search")):
        caption = "On the tune blocks. A setting that loses over half the answer mass is never chosen."
        table = shown(grid, WHERE | MEASURE_NAMES | COSTS | {"chosen": "chosen"}, {"chosen": TICKS})
        yield Exhibit("reliance_search", "The search for sites and factor", caption, table)


def figure_of(outcomes: pd.DataFrame, unedited: pd.Series) -> Figure:
    edits = outcomes.drop_duplicates(["kind", "edit"]).sort_values("edit", ascending=False, kind="stable")
    place = {(row.kind, row.edit): index for index, row in enumerate(edits.itertuples())}
    figure, axes = panels(1, len(MEASURE_NAMES), 3.1, 1.2 + 0.55 * len(edits), sharey=True)
    for panel, (name, title) in zip(axes[0], MEASURE_NAMES.items(), strict=True):
        panel.axvspan(unedited[f"{name}_low"], unedited[f"{name}_high"], color="0.92", linewidth=0)
        panel.axvline(unedited[name], color="0.4", linestyle="--", linewidth=1, label="unedited")
        for offset, marker, colour, (vector, label) in zip(
            (-0.2, 0, 0.2), "oXs", COLOURS, VECTOR_NAMES.items(), strict=False
        ):
            own = outcomes[outcomes["vector"] == vector]
            y = [place[key] + offset for key in zip(own["kind"], own["edit"], strict=True)]
            panel.hlines(y, own[f"{name}_low"], own[f"{name}_high"], color=colour)
            panel.scatter(own[name], y, color=colour, marker=marker, s=24, label=label, zorder=3)
        panel.set(xlabel=f"{title} of the model's answer")
    axes[0, 0].set_yticks(range(len(place)), [f"{edit},\n{KIND_NAMES[kind]}" for kind, edit in place])
    axes[0, 0].invert_yaxis()
    legend(figure, axes)
    return figure
