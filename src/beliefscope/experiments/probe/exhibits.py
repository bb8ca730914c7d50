"""The figures of the sweep."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from beliefscope.experiments.display import headings, with_intervals
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.style import KIND_COLOURS, KIND_MARKERS, NARROW, legend, panels


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if len(sites := results.table("probe", "sites")):
        caption = (
            "The lines are cross-validated on the develop blocks, ± the standard deviation over folds. They choose the "
            "best layer and head, whose test accuracy is the star, with its 95% interval. The best of many heads beats "
            "0.5 by luck alone, and so does their control."
        )
        draw = partial(by_layer, sites, results.table("accuracy", "held_out"))
        yield Exhibit("accuracy_by_layer", "Accuracy by layer", caption, draw)
        if "heads" in results.kinds:
            caption = "Each layer's heads, most accurate first, cross-validated on the develop blocks."
            yield Exhibit("heads_sorted", "Accuracy of every head", caption, partial(sorted_heads, sites))
    if "accuracy" in (reading := results.table("probe", "reading")):
        columns = headings("site", "accuracy", "low", "high", {"without": "AUROC of the text alone"})
        columns |= headings({"gain": "gain with the probe", "leak": "the text's best cue"}, "rows")
        if "domain" in reading:
            columns |= {"domain": "only in", "elsewhere": "accuracy elsewhere"}
        caption = (
            "On the test blocks. The text is the words, the characters with punctuation, the length and the domain. "
            "It is fitted with and without the best site's logit. This comparison decides the verdict."
        )
        table = shown(with_intervals(reading, "gain"), columns)
        yield Exhibit("added_value", "What the probe adds to the text", caption, table, "probe/reading")
    if len(data := results.table("probe", "data")):
        caption = "The statements of the sweep. The other experiments draw on the same datasets, unless they name their own."
        table = shown(data, headings("dataset", "domain", "statements", {"tested": "held out for testing"}))
        yield Exhibit("data", "The data", caption, table, "probe/data")


def by_layer(sites: pd.DataFrame, held_out: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 1, NARROW, 3.7)
    panel = axes[0, 0]
    for kind, rows in sites.groupby("kind", sort=False):
        best = rows.loc[rows.groupby("layer")["accuracy"].idxmax()].set_index("layer")
        name, colour = "layer" if kind == "residual" else "its best head", KIND_COLOURS[kind]
        mean, spread = best["accuracy"], best["accuracy_std"]
        panel.plot(mean, color=colour, marker=KIND_MARKERS[kind], markersize=3, label=f"{name}, develop")
        panel.fill_between(best.index, mean - spread, mean + spread, color=colour, alpha=0.15, linewidth=0)
        panel.plot(
            rows.groupby("layer")["control"].max(), ":", color=colour, label=f"{name}, shuffled labels"
        )
        if len(held_out):
            test = held_out[(held_out["kind"] == kind) & (held_out["rank"] == 0)].iloc[0]
            # Side by side, since the best head is often in the best layer.
            x = rows.loc[rows["rank"] == 0, "layer"].item() + (0.01 if kind == "heads" else -0.01) * len(best)
            panel.vlines(x, test["low"], test["high"], color="0.15", linewidth=1, zorder=3)
            star = {
                "color": colour,
                "markersize": 11,
                "markeredgecolor": "0.15",
                "markeredgewidth": 0.7,
                "zorder": 4,
            }
            panel.plot(x, test["accuracy"], "*", label=f"{test['site']}, test", **star)
    panel.axhline(0.5, color="0.6", linewidth=0.8, zorder=0)
    panel.set(xlabel="layer", ylabel="accuracy")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(figure, axes, 2)
    return figure


def sorted_heads(sites: pd.DataFrame) -> Figure:
    grid = sites[sites["kind"] == "heads"].pivot(index="layer", columns="head", values="accuracy")
    table = pd.DataFrame(-np.sort(-grid.to_numpy()), grid.index, range(1, grid.shape[1] + 1))
    figure, axes = panels(1, 1, 7, 4)
    top = max(0.6, table.max(axis=None))
    sns.heatmap(
        table.T,
        ax=axes[0, 0],
        cmap="viridis",
        vmin=0.5,
        vmax=top,
        cbar_kws={"label": "accuracy", "extend": "min"},
    )
    axes[0, 0].set(xlabel="layer", ylabel="rank of the head in its layer")
    axes[0, 0].tick_params(rotation=0, length=0)
    return figure
