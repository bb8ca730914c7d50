"""The figures and tables of Accuracy."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from beliefscope.experiments.accuracy.params import BASELINE_NAMES
from beliefscope.experiments.display import headings, with_intervals
from beliefscope.experiments.format_exhibits import prompt_setup
from beliefscope.experiments.prompt_formats import PROMPT_NAMES
from beliefscope.report.exhibit import TICKS, Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.style import COLOURS, legend, panels
from beliefscope.stats.paired import Measure, accuracy, ranking
from beliefscope.text.phrasing import KIND_NAMES


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if (best := results.table("accuracy", "held_out")).empty:
        return
    columns = headings("site", "accuracy", "low", "high", "auroc", {"control": "shuffled labels"}, "rows")
    caption = (
        "Chosen and fitted on the develop blocks, and scored on the test blocks. The "
        "verdict is on the first of each kind."
    )
    yield Exhibit("held_out", "The best sites on unseen subjects", caption, shown(best, columns))
    if len(curve := results.table("accuracy", "learning_curve")):
        caption = (
            "Test accuracy at the best sites, with 95% intervals, of probes that were fitted to a share of the develop "
            "blocks' subjects. A curve that is still rising at its end calls for more statements."
        )
        yield Exhibit("learning_curve", "Would more data help?", caption, partial(learning_curve, curve))
        columns = headings(
            "site", {"statements": "training statements"}, "accuracy", {"gain": "gain over half as many"}
        )
        table = shown(with_intervals(curve, "gain"), columns)
        caption = "The gains are paired, on the same test statements."
        yield Exhibit(
            "accuracy_by_size", "Accuracy by training size", caption, table, "accuracy/learning_curve"
        )
    if len(beyond := results.table("accuracy", "beyond_likelihood")):
        columns = headings("kind", {"without": "AUROC without the probe", "gain": "gain with it"})
        caption = "On the test blocks. The text and its likelihood are fitted with and without the best site's logit."
        table = shown(with_intervals(beyond, "gain"), columns)
        yield Exhibit("beyond_likelihood", "What the probe adds to likelihood", caption, table)
    columns = headings("kind", {"observed": "best accuracy", "null_95": "by luck (95th percentile)"}, "p")
    caption = (
        "The best mass-mean accuracy of any site, cross-validated on the develop blocks, against the "
        "same maximum under shuffled labels."
    )
    yield Exhibit(
        "permutation", "Could it be luck?", caption, shown(results.table("accuracy", "permutation"), columns)
    )
    if len(paired := results.table("accuracy", "heads_against_layers")):
        caption = "The best head's test accuracy minus the best layer's, on the same statements."
        yield Exhibit("heads_against_layers", "Heads against layers", caption, paired)
    if len(baselines := results.table("accuracy", "baselines")):
        columns = headings("kind", "baseline", "accuracy", "low", "high", "auroc")
        columns |= headings({"lead": "probe's lead"}, "lead_low", "lead_high")
        caption = (
            "Other ways to get the label, on the same test statements. The lead is the best "
            "site's, in accuracy, and is paired."
        )
        table = shown(baselines, columns, {"baseline": BASELINE_NAMES})
        yield Exhibit("baselines", "Baselines", caption, table, "accuracy/baselines")
    if len(prompts := results.table("accuracy", "own_answer")):
        columns = headings("prompt", "answer_mass", {"says_true": "share called true"})
        columns |= headings("auroc", "threshold", "chosen")
        caption = (
            "On the develop blocks. The baseline takes the prompt with the highest AUROC, and says true where "
            "log P(True) − log P(False) is above its threshold."
        )
        table = shown(prompts, columns, {"prompt": PROMPT_NAMES, "chosen": TICKS})
        yield Exhibit("own_answer", "The model's own answer", caption, table, "accuracy/own_answer")
    columns = headings("kind", "domain", "accuracy", "low", "high", "rows")
    table = shown(results.table("accuracy", "domains"), columns)
    yield Exhibit(
        "accuracy_by_domain",
        "Accuracy by domain",
        "The best site, on the test blocks.",
        table,
        "accuracy/domains",
    )
    caption = "Test statements at the best sites. The axes were found on the develop blocks."
    yield Exhibit(
        "projections", "Projections", caption, partial(projections, results.table("accuracy", "projections"))
    )
    bands = results.table("accuracy", "bands")
    table = bands.pivot(index="band", columns="kind", values="sites").loc[bands["band"].unique()[::-1]]
    table = table.rename(columns=KIND_NAMES).rename_axis("accuracy").reset_index()
    caption = (
        "How many sites reach each accuracy from their first two principal components alone, "
        "cross-validated on the develop blocks."
    )
    yield Exhibit("principal_components", "Truth in the principal components", caption, table)


def learning_curve(curve: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 1, 4.6, 3.0)
    panel, sizes = axes[0][0], curve["statements"].unique()
    for colour, marker, (site, own) in zip(COLOURS, "os", curve.groupby("site", sort=False), strict=False):
        panel.plot(own["statements"], own["accuracy"], marker=marker, color=colour, label=site)
        panel.fill_between(own["statements"], own["low"], own["high"], color=colour, alpha=0.12, linewidth=0)
    panel.axhline(0.5, color="grey", linestyle=":", label="chance")
    panel.set(xscale="log", xlabel="training statements", ylabel="test accuracy")
    panel.set_xticks(sizes, [f"{size:,}" for size in sizes])
    panel.minorticks_off()
    legend(figure, axes)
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


def held_out(results: ModelResults, kind: str, rank: int = 0) -> pd.DataFrame:
    """The test predictions of the site that has this rank in the sweep."""
    rows = results.table("accuracy", "predictions")
    return rows[(rows["kind"] == kind) & (rows["rank"] == rank)]


def measures(results: ModelResults) -> Iterator[Measure]:
    if results.table("accuracy", "predictions").empty:
        return
    for kind in results.kinds:
        rows = held_out(results, kind)
        yield Measure("test_accuracy", "test accuracy", kind, rows, accuracy, rows["site"].iloc[0])
    if len(prompts := results.table("accuracy", "own_answer")):
        rows = results.table("accuracy", "baseline_predictions").query(
            "baseline == 'answer' and kind == 'residual'"
        )
        setup = prompt_setup(prompts.rename(columns={"prompt": "format"}))
        yield Measure("own_answer_auroc", "own-answer AUROC", "all", rows, ranking, setup, is_prompted=True)
