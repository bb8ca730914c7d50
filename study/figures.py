"""The figures of docs/results.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from beliefscope.report.style import COLOURS, legend, panels, theme

MARKERS = "os^D"
TITLES = ("residual", "each layer's best head")


class Replication(NamedTuple):
    """Curves of GPT-2 large's accuracy by layer. Ours go by their condition."""

    authors: pd.DataFrame
    steps: Mapping[str, pd.DataFrame]
    padding: Mapping[str, pd.DataFrame]


def save(figure: Figure, file: Path) -> None:
    figure.savefig(file, dpi=110, metadata={"Software": None})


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
