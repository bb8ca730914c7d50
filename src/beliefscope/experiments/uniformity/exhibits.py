"""The figures of Uniformity."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from beliefscope.experiments.display import headings
from beliefscope.experiments.uniformity.params import OTHERS
from beliefscope.experiments.verdicts import stated_in
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.intervals import interval_figure
from beliefscope.report.style import ACCURACY, colour_bar, heat_map, panels
from beliefscope.stats.paired import Measure, accuracy_by
from beliefscope.text.phrasing import KIND_NAMES, listed, number


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if len(unseen := results.table("uniformity", "unseen_domains")):
        caption = "On each domain's test blocks, with 95% intervals. The other domains chose the site and trained the probe."
        draw = partial(
            interval_figure, unseen.assign(label=unseen["domain"], value=unseen["accuracy"]), "test accuracy"
        )
        yield Exhibit("uniformity_accuracy", "Accuracy on a domain that the probe never saw", caption, draw)
        columns = headings("site", "domain", "accuracy", "low", "high", "rows")
        means = listed(
            f"{stated_in(results.score(kind, 'leave_one_domain_out'), 'value')} in {KIND_NAMES[kind]}"
            for kind in unseen["kind"].unique()
        )
        caption = f"The same, with each domain's site. The mean is {means}. This table decides the verdict."
        table = shown(unseen, columns)
        yield Exhibit("unseen_domains", "Unseen domains", caption, table, "uniformity/unseen_domains")
    if len(cells := results.table("uniformity", "matrix")):
        caption = (
            "Accuracy on the test blocks. White is chance. The last row has its own site for each domain."
        )
        yield Exhibit("domain_matrix", "From one domain to another", caption, partial(matrix, cells))
    if len(pairs := results.table("uniformity", "cosines")):
        caption = (
            "The cosines between the domains' mass-mean directions, from all their statements. * is "
            "above the 95th percentile under shuffled labels."
        )
        yield Exhibit("cosines", "Do the directions agree?", caption, partial(cosines, pairs))


def matrix(cells: pd.DataFrame) -> Figure:
    width, height = 2.8 + 0.38 * cells["domain"].nunique(), 1.8 + 0.26 * cells["trained_on"].nunique()
    figure, axes = panels(1, cells["kind"].nunique(), width, height)
    for panel, (_, rows) in zip(axes[0], cells.groupby("kind", sort=False), strict=True):
        site = rows.sort_values("trained_on")["site"].iloc[0]  # that of the probe trained on all
        table = rows.pivot(index="trained_on", columns="domain", values="accuracy")
        table = table.loc[sorted(table.index, key=lambda name: (name.startswith("all"), name))]
        heat_map(panel, table, site, "tested on", "trained on", **ACCURACY)
    colour_bar(figure, axes, "accuracy")
    return figure


def cosines(pairs: pd.DataFrame) -> Figure:
    count = pairs["domain"].nunique()
    figure, axes = panels(1, pairs["kind"].nunique(), 2 + 0.46 * count, 1.8 + 0.28 * count)
    for panel, (kind, rows) in zip(axes[0], pairs.groupby("kind", sort=False), strict=True):
        stars = ((rows["cosine"] > rows["chance"]) & (rows["domain"] != rows["other"])).map(
            {True: "*", False: ""}
        )
        table = rows.assign(text=rows["cosine"].map(number) + stars).pivot(index="domain", columns="other")
        colours = {"cmap": "RdBu", "vmin": -1, "vmax": 1, "texts": table["text"]}
        heat_map(panel, table["cosine"], f"best of the {KIND_NAMES[kind]}", "domain", "domain", **colours)
    colour_bar(figure, axes, "cosine")
    return figure


def measures(results: ModelResults) -> Iterator[Measure]:
    if len(rows := results.table("uniformity", "predictions")):
        for kind, own in rows[rows["trained_on"] == OTHERS].groupby("kind", sort=False):
            yield Measure("unseen_accuracy", "accuracy on an unseen domain", kind, own, accuracy_by("domain"))
