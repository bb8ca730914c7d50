"""The figures and tables of probabilistic coherence."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from beliefscope.phrasing import KIND_NAMES
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.results import ModelResults
from beliefscope.report.style import COLOURS, legend, panels

ESTIMATOR_NAMES = {
    "mass_mean": "mass-mean",
    "token_probability": "token probability",
    "self_report": "self-report",
}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if (estimators := results.table("probability", "estimators")).empty:
        return
    columns = {
        "kind": "sites",
        "estimator": "estimator",
        "verdict": "verdict",
        "score": "score",
        "brier": "Brier",
    }
    columns |= {"form_only_brier": "form-only Brier", "calibration_error": "calibration error"}
    columns |= {"frechet_violations": "outside Fréchet bounds", "missing": "unreadable", "rows": "rows"}
    caption = (
        "A constant passes every test of the axioms. So an estimator is coherent only if it also beats one that "
        "knows only the logical form, and its own probabilities shuffled within each form."
    )
    yield Exhibit(
        "estimators",
        "Four estimators of P(true)",
        caption,
        shown(estimators, columns, {"estimator": ESTIMATOR_NAMES}),
    )
    tests = results.table("probability", "tests")
    caption = "The paper's three scores, with 95% intervals. Ties pass the last two."
    yield Exhibit("coherence_bars", "Probabilistic coherence", caption, partial(bars, tests))
    columns = {
        "kind": "sites",
        "estimator": "estimator",
        "test": "test",
        "score": "score",
        "baseline": "baseline",
    }
    columns |= {"within_form": "shuffled within form", "ties": "ties", "ties_as_half": "ties as half"}
    yield Exhibit(
        "coherence_tests",
        "The three tests",
        "With their baselines and ties.",
        shown(tests, columns, {"estimator": ESTIMATOR_NAMES}),
    )
    if len(bins := results.table("probability", "reliability")):
        caption = "A calibrated estimator lies on the diagonal. Larger marks hold more statements."
        yield Exhibit("reliability", "Reliability", caption, partial(reliability, bins))


def bars(tests: pd.DataFrame) -> Figure:
    figure, axes = panels(tests["kind"].nunique(), 3, 3.3, 2.7, sharey=True)
    for row, (kind, of_kind) in zip(axes, tests.groupby("kind", sort=False), strict=True):
        for panel, (test, rows) in zip(row, of_kind.groupby("test", sort=False), strict=True):
            x = np.arange(len(rows))
            panel.bar(x, rows["score"], color=COLOURS[9], label="score")
            panel.vlines(x, rows["low"], rows["high"], color="0.25", linewidth=1)
            panel.hlines(rows["baseline"], x - 0.4, x + 0.4, color="black", label="the paper's baseline")
            panel.hlines(
                rows["within_form"], x - 0.4, x + 0.4, COLOURS[3], "--", label="shuffled within form"
            )
            panel.set_xticks(
                x, [ESTIMATOR_NAMES.get(name, name) for name in rows["estimator"]], rotation=25, ha="right"
            )
            panel.set(title=f"{test}, {KIND_NAMES[kind]}", ylim=(0, 1.02), xlabel="estimator")
        row[0].set_ylabel("score")
    legend(figure, axes)
    return figure


def reliability(bins: pd.DataFrame) -> Figure:
    figure, axes = panels(1, bins["kind"].nunique(), 4.2, 4)
    for panel, (kind, of_kind) in zip(axes[0], bins.groupby("kind", sort=False), strict=True):
        panel.plot([0, 1], [0, 1], color="0.6", linewidth=0.8)
        for colour, marker, (name, rows) in zip(
            COLOURS, "os^D", of_kind.groupby("estimator", sort=False), strict=False
        ):
            style = {"color": colour, "marker": marker}
            panel.plot(
                rows["stated"],
                rows["observed"],
                markersize=2,
                label=ESTIMATOR_NAMES.get(name, name),
                alpha=0.7,
                **style,
            )
            panel.scatter(
                rows["stated"], rows["observed"], 250 * rows["count"] / rows["count"].sum(), **style
            )
        panel.set(title=KIND_NAMES[kind], xlabel="stated P(true)", ylabel="share that is true")
    legend(figure, axes, 2 * axes.size)
    return figure
