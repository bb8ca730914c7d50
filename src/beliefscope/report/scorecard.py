"""The six scores of paper 1, for every model and kind of site."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from beliefscope.report.comparison import labels, numbered
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.intervals import ROW_HEIGHT, draw_intervals
from beliefscope.report.style import legend, panels
from beliefscope.text.phrasing import KIND_NAMES

SCORES = {
    "accuracy": "accuracy",
    "use_absolute": "use, absolute",
    "use_direction": "use, direction",
    "coherence_logic": "coherence, logic",
    "coherence_probability": "coherence, probability",
    "uniformity": "uniformity",
}
FIGURES = ["value", "low", "high", "control"]
PUBLISHED = Path(__file__).with_name("published.csv")


def scorecard(models: Sequence[ModelResults]) -> dict[str, dict[str, dict[str, float]]]:
    """By model, kind of site and name. NaN where there is no score."""
    return {
        results.model: {
            kind: {name: results.score(kind, name)["value"] for name in SCORES} for kind in KIND_NAMES
        }
        for results in models
    }


def exhibits(models: Sequence[ModelResults]) -> Iterator[Exhibit]:
    ours = pd.DataFrame(
        {"model": results.model, "kind": kind, "score": name, **results.score(kind, name)[FIGURES]}
        for results in models
        for kind in KIND_NAMES
        for name in SCORES
    ).astype(dict.fromkeys(FIGURES, float))
    caption = (
        "Lines are 95% intervals. A score means something only as far as it lies beyond its own control: the same score "
        "with shuffled labels or probabilities, or with random directions. The grey rows are paper 1's, which has no such "
        "controls. They come from other models and other data, so they give a scale, not a ranking."
    )
    names = numbered(models) if len(models) > 1 else labels(models)
    draw = partial(side_by_side, ours.assign(label=ours["model"].map(names)))
    yield Exhibit("scorecard_figure", "Beside the published scores", caption, draw)

    wide = ours.pivot_table(["value", "control"], ["model", "kind"], "score", sort=False, dropna=False)
    columns: dict[str, pd.Series] = {}
    for name, heading in SCORES.items():
        columns |= {heading: wide["value", name], f"{heading}: control": wide["control", name]}
    table = pd.DataFrame(columns).reset_index()
    caption = (
        "Accuracy is the mean of the five best sites, under the cross-validation on the develop blocks that chose them, "
        "which flatters them. The others are on test statements. The two of use squeeze E and specificity between 0 and 1. "
        "Logic and uniformity are the mean accuracy over test sets, minus its standard deviation. Probability is the mean "
        "lead of three tests over their baselines, plus 0.5."
    )
    yield Exhibit(
        "scorecard", "This run", caption, shown(table, {name: name for name in table} | {"kind": "sites"})
    )
    caption = "Accuracy and the direction score have no interval."
    headings = {"model": "model", "kind": "sites", "score": "score", **{name: name for name in FIGURES}}
    table = shown(ours.dropna(subset="value"), headings, {"score": SCORES})
    yield Exhibit("scorecard_intervals", "With intervals", caption, table)


def side_by_side(ours: pd.DataFrame) -> Figure:
    published = pd.read_csv(PUBLISHED).rename(columns={"site": "kind"})
    published = published.melt(["model", "kind"], var_name="score")
    published["label"] = "paper 1: " + published["model"].str.split("/").str[-1]
    table = pd.concat([ours, published], ignore_index=True)
    table["control"] = table["control"].where(table["value"].notna())
    names, own = list(table["label"].unique()), ours["label"].nunique()
    figure, axes = panels(2, 3, 2.9, 0.8 + 0.8 * ROW_HEIGHT * len(names), sharex=True, sharey=True)
    for panel, (name, heading) in zip(axes.flat, SCORES.items(), strict=True):
        rows = table[table["score"] == name]
        draw_intervals(panel, rows, names)
        panel.axhspan(own - 0.5, len(names) - 0.5, color="0.95", linewidth=0, zorder=0)
        if rows["value"].head(own * len(KIND_NAMES)).isna().all():
            panel.text(
                0.5,
                (own - 1) / 2,
                "no score",
                transform=panel.get_yaxis_transform(),
                ha="center",
                va="center",
                color="0.4",
            )
        panel.set(title=heading)
    for panel in axes[-1]:
        panel.set(xlabel="score")
    legend(figure, axes)
    return figure
