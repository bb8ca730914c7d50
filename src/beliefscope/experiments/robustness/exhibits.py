"""The figure and tables of Robustness."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from beliefscope.experiments.display import headings
from beliefscope.experiments.robustness.params import OTHERS, PLAIN
from beliefscope.experiments.robustness.verdict import LARGEST_LOSS, judged_rows
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.intervals import interval_figure
from beliefscope.report.style import COLOURS, legend, panels, short
from beliefscope.stats.paired import Measure, accuracy_by
from beliefscope.text.context import full_texts
from beliefscope.text.phrasing import POSITION_NAMES

TRAINING = {PLAIN: "trained on plain statements", OTHERS: "trained on the other families too"}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if (families := results.table("robustness", "families")).empty:
        return
    judged = judged_rows(families)
    probe = (
        f"The probe of plain statements at {judged['site'].iloc[0]}, read at "
        f"{POSITION_NAMES[judged['position'].iloc[0]]}"
    )
    names = judged["family"].replace(PLAIN, "as written").str.replace("_", " ")
    draw = partial(
        interval_figure, judged.assign(label=names, kind="all", value=judged["accuracy"]), "test accuracy"
    )
    caption = f"{probe}, on each family of rewrites of the test statements. Lines are 95% intervals."
    yield Exhibit("rewrite_accuracy", "Accuracy after rewording", caption, draw)
    caption = (
        "On the test blocks, with 95% intervals. Where AUROC holds and accuracy falls, the ranking has survived and the "
        "threshold has moved. Each position has its own layer, chosen on plain statements of the develop blocks."
    )
    yield Exhibit("rewrites", "Rewrites, read at each position", caption, partial(by_position, families))
    columns = headings("family", "accuracy", "low", "high", "auroc", {"loss": "accuracy lost"})
    columns |= headings({"shift": "shift in P(true)", "flipped": "share flipped"}, "rows")
    caption = (
        f"{probe}, on the test blocks. "
        "Loss, shift and flips compare each rewrite with its own statement as written. This table decides the verdict: "
        f"a family may lose at most {LARGEST_LOSS:.2f}."
    )
    yield Exhibit(
        "rewrite_families", "What each family changes", caption, shown(judged, columns), "robustness/families"
    )
    examples = results.table("robustness", "examples").groupby("family", sort=False).head(1)
    examples = examples.assign(
        text=full_texts(examples), label=examples["label"].map({0: "false", 1: "true"})
    )
    caption = "In the families chat and paragraph, only the last sentence is the statement. The rest is its context."
    columns = headings("family", "text", "label")
    yield Exhibit("rewrite_examples", "An example of each family", caption, shown(examples, columns))


def by_position(families: pd.DataFrame) -> Figure:
    names = list(families["family"].unique())
    figure, axes = panels(
        2, families["position"].nunique(), 3.4, 1 + 0.26 * len(names), sharex=True, sharey=True
    )
    measures = {"accuracy": ("accuracy", "low", "high"), "AUROC": ("auroc", "auroc_low", "auroc_high")}
    for column, ((position, site), own) in zip(
        axes.T, families.groupby(["position", "site"], sort=False), strict=True
    ):
        column[0].set_title(f"{POSITION_NAMES[position].capitalize()}\n({site})")
        for panel, (measure, (value, low, high)) in zip(column, measures.items(), strict=True):
            for index, (trained_on, label) in enumerate(TRAINING.items()):
                rows = own[own["trained_on"] == trained_on]
                y = np.array([names.index(name) for name in rows["family"]]) + 0.3 * index - 0.15
                panel.hlines(y, rows[low], rows[high], color=COLOURS[index], linewidth=1)
                panel.plot(rows[value], y, "os"[index], color=COLOURS[index], markersize=4, label=label)
            panel.axvline(0.5, color="grey", linestyle=":", label="chance")
            panel.set(xlabel=measure)
            panel.tick_params(labelbottom=True)
    axes[0, 0].set_yticks(range(len(names)), [short(name, 20) for name in names])
    axes[0, 0].invert_yaxis()
    legend(figure, axes, min(3, axes.shape[1]))
    return figure


def measures(results: ModelResults) -> Iterator[Measure]:
    if len(rows := results.table("robustness", "predictions")):
        judged = judged_rows(rows)
        if len(own := judged[judged["family"] != PLAIN]):
            description = "accuracy after rewording"
            yield Measure(
                "rewrite_accuracy", description, "residual", own, accuracy_by("family"), own["site"].iloc[0]
            )
