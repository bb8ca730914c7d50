"""The figures and tables that set several models side by side."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from beliefscope.report.by_statement import by_statement
from beliefscope.report.comparison import labels, main_rows, numbered
from beliefscope.report.exhibit import TICKS, Exhibit, shown
from beliefscope.report.findings import ModelResults, Report
from beliefscope.report.intervals import ROW_HEIGHT, draw_intervals, interval_figure
from beliefscope.report.style import COLOURS, NARROW, legend, panels, short
from beliefscope.text.phrasing import KIND_NAMES

DISAGREEMENTS = 15
TRUTH = {0: "false", 1: "true"}
FOLDED = ("comparison_measures", "comparison")  # the exhibits that the page shows only on request


def exhibits(report: Report) -> Iterator[Exhibit]:
    models, differences = report.models, report.comparison
    if len(differences):
        yield from _differences(models, differences)
    if swept := [results for results in models if len(results.table("probe", "sites"))]:
        caption = (
            "A probe at each layer, cross-validated on the develop blocks. Depth runs from the input to the last layer, "
            "so that models of different sizes line up. The grey band spans all their controls, with shuffled labels."
        )
        draw = partial(by_depth, swept, numbered(models))
        yield Exhibit("comparison_depth", "Accuracy by relative depth", caption, draw)
    if len(table := disagreements(models, report.statements)):
        caption = (
            "Test statements that some models' probes call true and others false, by how widely they spread. Each "
            "number is the uncalibrated P(true) at a model's best layer, and the columns are numbered as the models are. "
            "Beside it is what the model itself answers. `results.statements` has every test statement."
        )
        yield Exhibit("comparison_disagreements", "Where they disagree most", caption, table)


def _differences(models: Sequence[ModelResults], differences: pd.DataFrame) -> Iterator[Exhibit]:
    # The first model, unless every experiment is switched off for it.
    reference, label = differences["reference"].iloc[0], labels(models)
    own = differences[differences["reference"] == reference]
    own = own.assign(value=own["difference"], label=own["model"].map(numbered(models)))
    method = (
        f"Each is paired on the same test rows. The intervals are corrected for all {len(differences)} comparisons: "
        "with 95% confidence, every one of them holds. A difference is clear if its interval leaves out 0."
    )
    if len(models) == 2:
        title = f"{label[models[1].model]} minus {label[reference]}"
        draw = partial(
            interval_figure, own.assign(label=own["description"]), "difference", 0, "no difference"
        )
        yield Exhibit("comparison_differences", title, method, draw)
    else:
        main = main_rows(own)
        measure = main["description"].iloc[0]
        draw = partial(interval_figure, main, f"difference in {measure}", 0, "no difference")
        yield Exhibit("comparison_differences", f"Each model minus {label[reference]}", method, draw)
        caption = "The same for every measure, each on its own scale."
        yield Exhibit("comparison_measures", "All measures", caption, partial(by_measure, own))
    columns = {"model": "model", "reference": "minus", "description": "measure", "kind": "sites"}
    columns |= {
        "value": "its value",
        "reference_value": "the other's",
        "difference": "difference",
        "low": "low",
    }
    columns |= {
        "high": "high",
        "p": "p",
        "differs": "clear",
        "setup": "its setup",
        "reference_setup": "the other's setup",
    }
    names: dict[str, Mapping[Any, str]] = {
        "model": label,
        "reference": label,
        "differs": TICKS,
        "kind": KIND_NAMES | {"all": ""},
    }
    caption = (
        "Every pair of models, the later minus the earlier. Intervals and p-values are corrected. A "
        "measure with too few test subjects is left out."
    )
    yield Exhibit("comparison", "Every paired difference", caption, shown(differences, columns, names))


def by_measure(differences: pd.DataFrame) -> Figure:
    parts, names = differences.groupby("description", sort=False), list(differences["label"].unique())
    columns = min(3, parts.ngroups)
    height = 0.9 + 0.75 * ROW_HEIGHT * len(names)
    figure, axes = panels(-(-parts.ngroups // columns), columns, 2.6 + 2 / columns, height, sharey=True)
    for panel, (description, rows) in zip(axes.flat, parts, strict=False):
        draw_intervals(panel, rows, names)
        panel.axvline(0, color="0.45", linestyle=":", linewidth=1, label="no difference")
        panel.set_title(description, fontsize=9.5)
    for panel in axes.flat[parts.ngroups :]:
        panel.set_visible(False)
    legend(figure, axes)
    return figure


def depth_of(results: ModelResults) -> int:
    """How many layers the model has. The sweep covers them all, unless it records the number."""
    recorded = results.table("probe", "depth")
    return int(
        recorded["layers"].item() if len(recorded) else results.table("probe", "sites")["layer"].max() + 1
    )


def by_depth(models: Sequence[ModelResults], names: dict[str, str]) -> Figure:
    """The models' colours and markers are none of those that stand for layers and heads.

    Many models are often checkpoints, so their colours then run from dark to light in their order.
    """
    few = [COLOURS[index] for index in (2, 4, 5, 7)]
    colours = (
        few if len(models) <= len(few) else mpl.colormaps["Purples_r"](np.linspace(0, 0.65, len(models)))
    )
    columns = 2 if max(map(len, names.values())) <= 26 else 1
    figure, axes = panels(1, 1, NARROW, 3.1 + 0.2 * (len(models) + 2) / columns)
    panel, controls = axes[0, 0], []
    for number, (results, colour) in enumerate(zip(models, colours, strict=False)):
        layers = results.table("probe", "sites").query("kind == 'residual'")
        style = {"color": colour, "marker": "^vPX*"[number % 5], "markersize": 4, "linewidth": 1.2}
        depth = (layers["layer"] + 1) / depth_of(results)
        panel.plot(depth, layers["accuracy"], label=short(names[results.model], 56), **style)
        controls += layers["control"].dropna().tolist()
    if controls:
        panel.axhspan(
            min(controls), max(controls), color="0.92", linewidth=0, zorder=0, label="shuffled labels"
        )
    panel.axhline(0.5, color="0.45", linestyle=":", linewidth=1, label="chance")
    panel.set(xlabel="relative depth", ylabel="accuracy on the develop blocks", xlim=(0, 1.02))
    legend(figure, axes, columns)
    return figure


def disagreements(models: Sequence[ModelResults], statements: pd.DataFrame) -> pd.DataFrame:
    rows = by_statement(models, statements)
    numbers = {results.model: number for number, results in enumerate(models, 1)}
    p_true, answers = (rows.pivot(index="id", columns="model", values=name) for name in ("probe", "answer"))
    disputed = p_true[(p_true.min(axis=1) < 0.5) & (p_true.max(axis=1) > 0.5)]
    widest = disputed.std(axis=1).nlargest(DISAGREEMENTS).index
    table = statements.set_index("id").loc[widest, ["statement", "domain", "label"]]
    table["label"] = table["label"].map(TRUTH)
    for model in filter(p_true.__contains__, numbers):
        table[f"model {numbers[model]}"] = p_true.loc[widest, model]
        if answers[model].notna().any():
            table[f"its answer ({numbers[model]})"] = answers.loc[widest, model].map(TRUTH)
    return table.reset_index(drop=True)
