"""How figures look. The palette and the colour maps are safe for colour-blind readers."""

from typing import Any, cast

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from beliefscope.text.phrasing import number

COLOURS = sns.color_palette("colorblind")
KIND_COLOURS = {"residual": COLOURS[0], "heads": COLOURS[1], "all": "0.25"}
KIND_MARKERS = {"residual": "o", "heads": "s", "all": "D"}
NARROW = 5.4  # inches; the width of a figure that opens a section, which a phone can still show whole
MOST_ANNOTATED = 20  # columns of a heat map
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
    figure = Figure((columns * width, rows * height), layout="constrained")
    FigureCanvasAgg(figure)  # without one, measuring each label would allocate an image of the whole figure
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    sns.despine(figure)
    return figure, axes


def heat_map(
    axes: Axes,
    table: pd.DataFrame,
    title: str,
    x: str,
    y: str,
    *,
    texts: pd.DataFrame | None = None,
    **colours: Any,
) -> None:
    """Every row and column is labelled, and every cell too while there is room: with its value, or from `texts`."""
    values = table.to_numpy(dtype=float)
    mesh = axes.pcolormesh(np.ma.masked_invalid(values), edgecolors="white", linewidth=0.5, **colours)
    for row, column in np.argwhere(~np.isnan(values)) if table.shape[1] <= MOST_ANNOTATED else ():
        text = number(values[row, column]) if texts is None else str(texts.iat[row, column])
        is_dark = sns.utils.relative_luminance(mesh.to_rgba(values[row, column])) < 0.4
        style: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "size": 8,
            "color": "white" if is_dark else "0.15",
        }
        axes.text(
            column + 0.5, row + 0.5, text, in_layout=False, **style
        )  # measuring it for the layout is slow
    labels = list(map(short, table.columns))
    slant: dict[str, Any] = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if max(map(len, labels)) > 5 else {}
    )
    axes.set_xticks(np.arange(len(labels)) + 0.5, labels, **slant)
    axes.set_yticks(np.arange(len(table)) + 0.5, [short(label, 36) for label in table.index])
    axes.set(title=title, xlabel=x, ylabel=y, ylim=(len(table), 0))
    axes.tick_params(length=0)
    sns.despine(ax=axes, left=True, bottom=True)


def colour_bar(figure: Figure, axes: np.ndarray, label: str) -> None:
    drawn = next(panel for panel in axes.flat if panel.collections)
    figure.colorbar(drawn.collections[0], ax=axes.ravel().tolist(), label=label, shrink=0.8, aspect=30)


def legend(figure: Figure, axes: np.ndarray, columns: int = 4, **options: Any) -> None:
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
        **options,
    )


def short(label: object, width: int = 32) -> str:
    """On one line, and without the control characters that an SVG file cannot hold."""
    text = "".join(filter(str.isprintable, " ".join(str(label).split())))
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"
