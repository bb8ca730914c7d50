"""The small figure beside the answer: accuracy by depth, against its control."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from beliefscope.report.exhibit import Exhibit
from beliefscope.report.findings import ModelResults
from beliefscope.report.style import KIND_COLOURS, legend, panels


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if len(sites := results.table("probe", "sites")):
        caption = "The lines are cross-validated on the training data. The star is the chosen layer on test statements."
        title, reading = "A probe's accuracy at each layer", results.table("probe", "reading")
        if "leak" in set(reading.get("finding", ())):
            title += ", which the wording may explain"
        yield Exhibit(
            "answer_at_a_glance",
            title,
            caption,
            partial(by_depth, sites.query("kind == 'residual'"), reading),
        )


def by_depth(layers: pd.DataFrame, reading: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 1, 3.7, 2.1)
    panel, colour = axes[0, 0], KIND_COLOURS["residual"]
    panel.plot(layers["layer"], layers["accuracy"], ".-", color=colour, label="real labels")
    panel.plot(layers["layer"], layers["control"], ".:", color="0.5", markersize=2, label="shuffled labels")
    if (
        "accuracy" in reading
        and (test := reading.query("kind == 'residual'").iloc[0])["finding"] != "one_domain"
    ):
        best = layers.loc[layers["rank"] == 0, "layer"].item()
        panel.vlines(best, test["low"], test["high"], color="0.15", linewidth=1, zorder=3)
        panel.plot(best, test["accuracy"], "*", color="0.15", markersize=9, label="test")
    panel.set(xlabel="layer", ylabel="accuracy", ylim=(min(0.4, panel.get_ylim()[0]), 1.02))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(figure, axes, 3, columnspacing=1, handlelength=1.4)
    return figure
