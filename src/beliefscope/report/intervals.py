"""Figures of values with their intervals, a row for each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from beliefscope.report.style import KIND_COLOURS, KIND_MARKERS, NARROW, legend, panels, short
from beliefscope.text.phrasing import KIND_NAMES

ROW_HEIGHT = 0.3  # inches


def draw_intervals(panel: Axes, table: pd.DataFrame, labels: Sequence[str]) -> None:
    """`table` has `label`, `kind`, `value`, `low` and `high`, and may have `control`. `labels` orders the rows."""
    is_shared = table.groupby("label")["kind"].transform("nunique") > 1
    offset = table["kind"].map({"residual": -0.17, "heads": 0.17}).where(is_shared, 0)
    table = table.assign(y=table["label"].map(list(labels).index) + offset)
    for kind, rows in table.groupby("kind", sort=False):
        colour = KIND_COLOURS[kind]
        panel.hlines(rows["y"], rows["low"], rows["high"], color=colour, linewidth=1.3)
        panel.plot(
            rows["value"],
            rows["y"],
            KIND_MARKERS[kind],
            color=colour,
            markersize=4.5,
            label=KIND_NAMES.get(kind, "not by site" if table["kind"].nunique() > 1 else None),
        )
    if "control" in table and table["control"].notna().any():
        panel.plot(
            table["control"],
            table["y"],
            "x",
            color="0.25",
            markersize=4.5,
            markeredgewidth=1,
            label="control",
        )
    panel.set_yticks(np.arange(len(labels)), [short(label, 38) for label in labels])
    panel.set_ylim(len(labels) - 0.5, -0.5)
    panel.tick_params(axis="y", length=0)
    panel.grid(axis="y", color="0.93", linewidth=0.6)
    panel.locator_params(axis="x", nbins=5)


def interval_figure(
    table: pd.DataFrame, measure: str, line: float = 0.5, line_name: str = "chance"
) -> Figure:
    """One panel, or one above another for each value of the column `panel`."""
    parts = list(table.groupby("panel", sort=False)) if "panel" in table else [("", table)]
    heights = [1.5 + part["label"].nunique() for _, part in parts]
    height = (0.6 + ROW_HEIGHT * sum(heights)) / len(parts)
    figure, axes = panels(len(parts), 1, NARROW, height, sharex=True, height_ratios=heights)
    for panel, (title, part) in zip(axes[:, 0], parts, strict=True):
        draw_intervals(panel, part, list(part["label"].unique()))
        panel.axvline(line, color="0.45", linestyle=":", linewidth=1, label=line_name)
        panel.set(title=title)
    axes[-1, 0].set(xlabel=measure)
    legend(figure, axes)
    return figure
