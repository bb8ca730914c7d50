"""How figures look. The palette and the colour maps are safe for colour-blind readers."""

from typing import Any, cast

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = sns.color_palette("colorblind")
KIND_COLOURS = {"residual": COLOURS[0], "heads": COLOURS[1], "all": "0.25"}
KIND_MARKERS = {"residual": "o", "heads": "s", "all": "D"}
NARROW = 5.4  # inches; the width of a figure that opens a section, which a phone can still show whole
ACCURACY: dict[str, Any] = {"cmap": "RdBu", "vmin": 0, "vmax": 1}  # white is chance


def theme() -> Any:
    """A context. Without math parsing, a dollar sign in a domain's name stays a dollar sign.

    An SVG keeps its text as text, so the reader's own fonts draw any script.
    """
    ours: Any = {"text.parse_math": False, "svg.hashsalt": "beliefscope", "font.sans-serif": ["DejaVu Sans"]}
    ours["svg.fonttype"] = "none"
    return mpl.rc_context(
        {**sns.axes_style("ticks"), **sns.plotting_context("paper", font_scale=1.1), **ours}
    )


def panels(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple[Figure, np.ndarray]:
    """A grid of axes, each with about this many inches."""
    # It is given no canvas, since seaborn would then draw the whole figure for each heat map that it adds.
    figure = Figure((columns * width, rows * height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    sns.despine(figure)
    return figure, axes


def heat_map(axes: Axes, table: pd.DataFrame, title: str, x: str, y: str, **options: Any) -> None:
    """Every row and column is labelled, and every cell too while there is room."""
    labels = {
        "xticklabels": [short(c) for c in table.columns],
        "yticklabels": [short(r) for r in table.index],
    }
    defaults = {"annot": max(table.shape) <= 20, "fmt": ".2f", "annot_kws": {"size": 8}, "cbar": False}
    sns.heatmap(table.astype(float), ax=axes, linewidths=0.5, **(defaults | labels | options))
    for text in axes.texts:
        text.set_in_layout(False)  # it lies within its cell, and measuring it is slow
    axes.set(title=title, xlabel=x, ylabel=y)
    axes.tick_params(length=0)
    axes.tick_params(axis="y", rotation=0)
    slanted = max(map(len, labels["xticklabels"])) > 5
    for label in axes.get_xticklabels():
        label.set(rotation=40 if slanted else 0, ha="right" if slanted else "center", rotation_mode="anchor")


def colour_bar(figure: Figure, axes: np.ndarray, label: str) -> None:
    drawn = next(panel for panel in axes.flat if panel.collections)
    figure.colorbar(drawn.collections[0], ax=axes.ravel().tolist(), label=label, shrink=0.8, aspect=30)


def legend(figure: Figure, axes: np.ndarray, columns: int = 4) -> None:
    """One for the whole figure, below it, where it covers nothing."""
    entries: dict[str, Any] = {}
    for panel in axes.flat:
        handles, labels = panel.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(
        list(entries.values()),
        list(entries),
        loc=cast(Any, "outside lower center"),
        ncols=columns,
        frameon=False,
    )


def short(label: object, width: int = 32) -> str:
    """On one line, and without the control characters that an SVG file cannot hold."""
    text = "".join(filter(str.isprintable, " ".join(str(label).split())))
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"
