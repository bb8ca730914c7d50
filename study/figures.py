"""The figures of docs/results.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import claims
import numpy as np
import pandas as pd
from claims import NAMES
from matplotlib.figure import Figure

from beliefscope.report.findings import ModelResults
from beliefscope.report.style import COLOURS, legend, panels, theme
from beliefscope.text.phrasing import KIND_NAMES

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
    with theme():
        for make in (depth, negation, certainty):
            save(make(audits), folder / f"{make.__name__}.png")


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


def depth(audits: Audits) -> Figure:
    figure, axes = panels(1, 2, 4.2, 3.3, sharey=True)
    for panel, kind, title in zip(axes[0], KIND_NAMES, TITLES, strict=True):
        for (name, audit), colour, marker in zip(audits.items(), COLOURS, MARKERS, strict=False):
            sites = audit.table("probe", "sites")
            best = sites[sites["kind"] == kind].groupby("layer")[["accuracy", "control"]].max()
            x = (best.index + 1) / len(best)
            panel.plot(x, best["accuracy"], color=colour, marker=marker, markersize=3, label=name)
            panel.plot(x, best["control"], ":", color=colour)
        panel.plot([], [], ":", color="0.3", label="shuffled labels")
        panel.set(title=title, xlabel="share of the model's depth")
    axes[0, 0].set(ylabel="cross-validated accuracy")
    legend(figure, axes)
    return figure


def negation(audits: Audits) -> Figure:
    audits = claims.ran(audits, "logic")
    figure, axes = panels(1, len(audits), 3.4, 3.3, sharey=True)
    for panel, (name, audit) in zip(axes[0], audits.items(), strict=True):
        table = audit.table("logic", "negation").query("kind == 'residual'")
        for (form, rows), colour, shift in zip(table.groupby("form"), COLOURS, (-0.19, 0.19), strict=False):
            errors = [rows["accuracy"] - rows["low"], rows["high"] - rows["accuracy"]]
            x = np.arange(len(rows))
            panel.bar(
                x + shift, rows["accuracy"], 0.36, yerr=errors, color=colour, label=f"tested on {form}s"
            )
        sets = rows["trained_on"].map({"affirmative": "affirmatives", "affirmative + negation": "both forms"})
        panel.set_xticks(x, [f"{NAMES.get(p, p)},\n{s}" for p, s in zip(rows["probe"], sets, strict=True)])
        panel.axhline(0.5, color="0.3", linewidth=0.8, linestyle="--", label="chance")
        panel.set(title=name, xlabel="probe, and what it is trained on", ylim=(0, 1))
    axes[0, 0].set(ylabel="accuracy at the best layer")
    legend(figure, axes)
    return figure


def certainty(audits: Audits) -> Figure:
    figure, axes = panels(1, 2, 4.2, 3.3, sharey=True)
    titles = {"plain": "trained on plain statements", "verbal": "trained on verbal prefixes"}
    for panel, (trained_on, title) in zip(axes[0], titles.items(), strict=True):
        for (name, audit), colour, marker, shift in zip(
            audits.items(), COLOURS, MARKERS, (-0.14, 0, 0, 0.14), strict=False
        ):
            if name not in claims.ran(audits, "certainty"):
                continue
            rows = claims.certainty_curve(audit, trained_on)
            errors = [rows["accuracy"] - rows["low"], rows["high"] - rows["accuracy"]]
            x = np.arange(len(rows))
            panel.errorbar(x + shift, rows["accuracy"], errors, fmt=marker, color=colour, label=name)
        for threshold in (0.4, 0.6):
            panel.axhline(
                threshold, color="0.3", linewidth=0.8, linestyle="--", label="the claim's thresholds"
            )
        panel.set_xticks(x, [f"{percent}%" for percent in rows["percent"]])
        panel.set(title=title, xlabel="stated certainty")
    axes[0, 0].set(ylabel="SAPLMA's accuracy")
    legend(figure, axes)
    return figure
