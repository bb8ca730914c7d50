"""The figures and tables of Accuracy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from beliefscope.report.results import KIND_NAMES, Audit, Exhibit, shown
from beliefscope.report.style import COLOURS, KIND_COLOURS, legend, panels

WITH_INTERVAL = {"accuracy": "accuracy", "low": "low", "high": "high"}


def exhibits(audit: Audit) -> Iterator[Exhibit]:
    if len(sites := audit.table("probe", "sites")):
        caption = (
            "Cross-validated on the develop blocks, ± the standard deviation over folds. The best of many heads "
            "beats 0.5 by luck alone, and so does their control."
        )
        yield Exhibit("accuracy_by_layer", "Accuracy by layer", caption, partial(by_layer, sites))
        if "heads" in audit.kinds:
            caption = "Each layer's heads, most accurate first."
            yield Exhibit("heads_sorted", "Accuracy of every head", caption, partial(sorted_heads, sites))
    if (held_out := audit.table("accuracy", "held_out")).empty:
        return
    columns = {
        "site": "site",
        **WITH_INTERVAL,
        "auroc": "AUROC",
        "control": "shuffled labels",
        "rows": "rows",
    }
    caption = "Chosen and fitted on develop, scored on test. Low and high bound a 95% interval."
    yield Exhibit("held_out", "The best sites on unseen subjects", caption, shown(held_out, columns))
    columns = {"kind": "sites", "observed": "best accuracy", "null_95": "by luck (95th percentile)", "p": "p"}
    caption = "The best mass-mean accuracy over all sites, against the same maximum under permuted labels."
    yield Exhibit(
        "permutation", "Could it be luck?", caption, shown(audit.table("accuracy", "permutation"), columns)
    )
    if len(paired := audit.table("accuracy", "heads_against_layers")):
        caption = "The best head's test accuracy minus the best layer's, on the same statements."
        yield Exhibit("heads_against_layers", "Heads against layers", caption, paired)
    if len(baselines := audit.table("accuracy", "baselines")):
        columns = {"kind": "sites", "baseline": "baseline", **WITH_INTERVAL, "auroc": "AUROC"}
        columns |= {"lead": "probe's lead", "lead_low": "lead low", "lead_high": "lead high"}
        caption = "On the same test statements. The lead is paired."
        yield Exhibit("baselines", "Baselines", caption, shown(baselines, columns))
    columns = {"kind": "sites", "domain": "domain", **WITH_INTERVAL, "rows": "rows"}
    table = shown(audit.table("accuracy", "domains"), columns)
    yield Exhibit("accuracy_by_domain", "Accuracy by domain", "The best site, on the test blocks.", table)
    caption = "Test statements at the best sites. The axes were found on the develop blocks."
    yield Exhibit(
        "projections", "Projections", caption, partial(projections, audit.table("accuracy", "projections"))
    )
    bands = audit.table("accuracy", "bands")
    table = bands.pivot(index="band", columns="kind", values="sites").loc[bands["band"].unique()[::-1]]
    table = table.rename(columns=KIND_NAMES).rename_axis("accuracy").reset_index()
    caption = "How many sites reach each accuracy from their first two principal components alone."
    yield Exhibit("principal_components", "Truth in the principal components", caption, table)


def by_layer(sites: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 1, 7, 3.8)
    panel = axes[0, 0]
    for kind, rows in sites.groupby("kind", sort=False):
        best = rows.loc[rows.groupby("layer")["accuracy"].idxmax()].set_index("layer")
        name, colour = "residual" if kind == "residual" else "best head", KIND_COLOURS[kind]
        mean, spread = best["accuracy"], best["accuracy_std"]
        panel.plot(mean, color=colour, marker="o" if kind == "residual" else "s", markersize=3, label=name)
        panel.fill_between(best.index, mean - spread, mean + spread, color=colour, alpha=0.15, linewidth=0)
        panel.plot(
            rows.groupby("layer")["control"].max(), ":", color=colour, label=f"{name}, shuffled labels"
        )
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


def projections(points: pd.DataFrame) -> Figure:
    figure, axes = panels(points["kind"].nunique(), 2, 3.8, 3.1)
    planes = {
        "probe": ("first probe", "second, orthogonal probe"),
        "component": ("component 1", "component 2"),
    }
    for row, (site, rows) in zip(axes, points.groupby("site", sort=False), strict=True):
        for panel, (plane, (x, y)) in zip(row, planes.items(), strict=True):
            for label, name, marker, colour in ((1, "true", "o", COLOURS[0]), (0, "false", "X", COLOURS[3])):
                own = rows[rows["label"] == label]
                style = {"s": 14, "marker": marker, "color": colour, "alpha": 0.65, "linewidths": 0}
                panel.scatter(
                    own[f"{plane}_1"], own[f"{plane}_2"], label=name, rasterized=len(own) > 2000, **style
                )
            panel.set(title=site, xlabel=x, ylabel=y)
    legend(figure, axes)
    return figure
