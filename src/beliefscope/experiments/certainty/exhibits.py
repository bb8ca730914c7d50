"""The figures and tables of paper 2."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from beliefscope.experiments.certainty.names import METHOD_NAMES, TRAINED
from beliefscope.experiments.display import headings
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.intervals import interval_figure
from beliefscope.report.style import ACCURACY, COLOURS, colour_bar, heat_map, legend, panels

NAMES = {"probe": METHOD_NAMES, "method": METHOD_NAMES, "trained_on": TRAINED}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if (plain := results.table("certainty", "plain")).empty:
        return
    if len(verdicts := results.table("certainty", "verdicts")):
        points = results.table("certainty", "curve")
        if len(own := points[points["probe"] == "saplma"]):
            own = own[own["trained_on"] == own["trained_on"].max()]
            own = own[own["epochs"] == own["epochs"].max()]
            caption = (
                f"SAPLMA trained on {TRAINED[own['trained_on'].iloc[0]]}, and scored on a domain "
                "that it never saw, against the "
                "label of the statement without its prefix. Lines are 95% intervals. Paper 2's "
                "hypothesis needs at most 0.40 "
                "under 0% and 100%, and at least 0.60 under 70% and 90%."
            )
            labels = [f"“I'm {percent}% certain that”" for percent in own["percent"]]
            draw = partial(
                interval_figure, own.assign(label=labels, kind="all", value=own["accuracy"]), "accuracy"
            )
            yield Exhibit("certainty_accuracy", "Accuracy under a stated certainty", caption, draw)
        columns = headings("trained_on", "probe", "epochs", "verdict", {"reason": "why"})
        caption = (
            "The same test for every probe. A verbal prefix is one in words, such as “It must be true that”."
        )
        table = shown(_without_zero_epochs(verdicts), columns, NAMES)
        yield Exhibit("certainty_verdicts", "Is 100% treated like 0%?", caption, table)
        caption = "On the domain that was left out, as a mean over layers, domains and seeds. Bands are 95% intervals."
        yield Exhibit("certainty_curve", "The curve", caption, partial(curve, points))
        columns = headings(
            "trained_on", "probe", "epochs", {"percent": "stated certainty, %"}, "accuracy", "low", "high"
        )
        table = shown(_without_zero_epochs(points), columns, NAMES)
        yield Exhibit(
            "certainty_points", "The curve's figures", "The same, as a table.", table, "certainty/curve"
        )

    keys = ["method", "layer"]
    topics = _by_topic(results.table("certainty", "topics"), keys)
    average = shown(plain, headings({"accuracy": "average"}, "low", "high", "rows"))
    table = pd.concat([shown(plain, headings(*keys), NAMES), topics, average], axis=1)
    caption = (
        "The first of paper 2's three experiments. Accuracy on each domain, when it is left out of "
        "training. The prompting baselines may use fewer rows."
    )
    yield Exhibit("certainty_table_1", "Experiment 1: plain statements", caption, table)

    if (numeric := results.table("certainty", "numeric")).empty:
        return
    for trained_on, rows in numeric.groupby("trained_on"):
        experiment, keys = 2 if trained_on == "plain" else 3, ["probe", "epochs", "layer"]
        wide = rows.pivot(index=keys, columns="percent", values="accuracy").add_suffix("%").reset_index()
        title = f"Experiment {experiment}: trained on {TRAINED[trained_on]}"
        caption = "Accuracy under “I'm X% certain that”, on the domain that was left out."
        table = shown(_without_zero_epochs(wide), headings(*wide), NAMES)
        yield Exhibit(f"certainty_table_{experiment}", title, caption, table)
        if experiment == 3:
            caption = "The same figures. White is chance, and red means that the reading is reversed."
            yield Exhibit("certainty_heat_maps", "Experiment 3 by layer", caption, partial(heat_maps, rows))
            learnt = results.table("certainty", "training").query("trained_on == 'verbal'")
            which = _without_zero_epochs(learnt[keys].drop_duplicates(ignore_index=True))
            table = pd.concat([shown(which, headings(*keys), NAMES), _by_topic(learnt, keys)], axis=1)
            caption = "On the statements that it was trained on, by the domain that was left out."
            yield Exhibit("certainty_table_4", "Experiment 3: training accuracy", caption, table)


def _without_zero_epochs(table: pd.DataFrame) -> pd.DataFrame:
    """The linear probe has no epochs."""
    return table.assign(epochs=table["epochs"].astype("Int64").replace(0, pd.NA))


def _by_topic(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A row for each combination of `keys`, in order of appearance, and a column for each topic."""
    row = table.groupby(keys, sort=False, dropna=False).ngroup().rename("row")
    return pd.Series(table["accuracy"].to_numpy(), [row, table["domain"]]).unstack().reset_index(drop=True)


def _label(probe: str, epochs: int) -> str:
    return f"{METHOD_NAMES.get(probe, probe)}, {epochs} epochs" if epochs else probe


def curve(points: pd.DataFrame) -> Figure:
    figure, axes = panels(2, points["trained_on"].nunique(), 4.4, 3, sharey="row")
    order = sorted(set(zip(points["probe"], points["epochs"], strict=True)))
    for (top, bottom), (trained_on, part) in zip(axes.T, points.groupby("trained_on"), strict=True):
        for (probe, epochs), rows in part.groupby(["probe", "epochs"]):
            index, x = order.index((probe, epochs)), rows["percent"].to_numpy(dtype=float)
            style = {"color": COLOURS[index % len(COLOURS)], "marker": "os^Dv"[index % 5], "markersize": 4}
            top.plot(x, rows["accuracy"], label=_label(probe, epochs), **style)
            top.fill_between(x, rows["low"], rows["high"], color=style["color"], alpha=0.12, linewidth=0)
            bottom.plot(x, rows["p_true_if_true"], **style)
            bottom.plot(x, rows["p_true_if_false"], linestyle=":", **style)
        top.axhline(0.5, color="0.6", linewidth=0.8, zorder=0)
        for threshold in (0.4, 0.6):
            top.axhline(
                threshold, color="0.3", linestyle="--", linewidth=0.6, label="the hypothesis's thresholds"
            )
        bottom.plot([], [], color="0.3", label="true statements")
        bottom.plot([], [], ":", color="0.3", label="false statements")
        top.set(title=f"trained on {TRAINED[trained_on]}", ylabel="accuracy", xlabel="stated certainty, %")
        bottom.set(ylabel="mean P(true)", xlabel="stated certainty, %")
    legend(figure, axes, axes.shape[1] + 1)
    return figure


def heat_maps(rows: pd.DataFrame) -> Figure:
    parts = rows.groupby(["probe", "epochs"])
    figure, axes = panels(
        1, parts.ngroups, 1.2 + 0.5 * rows["percent"].nunique(), 1.4 + 0.32 * rows["layer"].nunique()
    )
    for panel, ((probe, epochs), part) in zip(axes[0], parts, strict=True):
        table = part.pivot(index="layer", columns="percent", values="accuracy")
        heat_map(panel, table, _label(probe, epochs), "stated certainty, %", "layer", **ACCURACY)
    colour_bar(figure, axes, "accuracy")
    return figure
