"""The figures of docs/results.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from measures import MEASURES

from beliefscope.report.findings import ModelResults
from beliefscope.report.style import COLOURS, legend, panels, theme

Audits = Mapping[str, ModelResults]
MARKERS = "os^D"
TITLES = ("residual", "each layer's best head")


class Replication(NamedTuple):
    """Curves of GPT-2 large's accuracy by layer. Ours go by their condition."""

    authors: pd.DataFrame
    steps: Mapping[str, pd.DataFrame]
    padding: Mapping[str, pd.DataFrame]


def save(figure: Figure, file: Path) -> None:
    figure.savefig(file, dpi=110, metadata={"Software": None})


def draw(audits: Audits, folder: Path) -> None:
    """Every measure with its interval, a panel for each kind."""
    heights = [len(group) for group in MEASURES.values()]
    with theme():
        figure, axes = panels(len(MEASURES), 1, 8, 1.55, sharex=True, height_ratios=heights)
        for panel, (title, group) in zip(axes.flat, MEASURES.items(), strict=True):
            for place, (name, audit) in enumerate(audits.items()):
                value, low, high = np.array([measure.of(audit) for measure in group.values()]).T
                y = np.arange(len(group)) + 0.19 * (place - 1.5)
                panel.hlines(y, low, high, color=COLOURS[place], linewidth=1.2)
                panel.plot(value, y, MARKERS[place], color=COLOURS[place], markersize=4, label=name)
            panel.axvline(0.5, color="0.3", linewidth=0.8, linestyle="--", label="chance")
            for row in range(0, len(group), 2):
                panel.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
            panel.set_yticks(range(len(group)), [measure.title for measure in group.values()])
            panel.set_ylim(len(group) - 0.5, -0.5)
            panel.set_title(title, loc="left", fontweight="bold")
        legend(figure, axes, columns=5)
        save(figure, folder / "study.png")


def draw_replication(found: Replication, folder: Path) -> None:
    recipe, *_ = found.steps.values()
    padded, control = found.padding.values()
    ours = {
        "their recipe, in beliefscope": recipe,
        "padded batches, read at position −1": padded,
        "the same batches, read at the last token": control,
    }
    with theme():
        figure, axes = panels(1, 2, 4.2, 3.5, sharey=True)
        for panel, column, title in zip(axes[0], ("residual", "best_head"), TITLES, strict=True):
            panel.plot(found.authors[column], color="0.1", linewidth=2, label="the authors' stored result")
            for (name, curve), colour, marker in zip(ours.items(), COLOURS, MARKERS, strict=False):
                panel.plot(curve[column], color=colour, marker=marker, markersize=3, label=name)
            panel.axhline(0.5, color="0.3", linewidth=0.8, linestyle="--", label="chance")
            panel.set(title=title, xlabel="layer")
        axes[0, 0].set(ylabel="cross-validated accuracy")
        legend(figure, axes, columns=3)
        save(figure, folder / "replication.png")
