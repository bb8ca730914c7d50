"""The figures and tables of probabilistic coherence."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from beliefscope.experiments.display import headings, with_intervals
from beliefscope.experiments.probability.limits import MOST_VIOLATIONS, TOLERANCE
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.intervals import interval_figure
from beliefscope.report.style import COLOURS, legend, panels
from beliefscope.stats.paired import Measure, brier_score
from beliefscope.text.phrasing import KIND_NAMES

ESTIMATOR_NAMES = {
    "mass_mean": "mass-mean",
    "token_probability": "token probability",
    "self_report": "self-report",
}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if (estimators := results.table("probability", "estimators")).empty:
        return
    tests = results.table("probability", "tests")
    if len(own := tests[tests["estimator"] == "logistic"]):
        caption = (
            "How well the calibrated logistic probe obeys each axiom on the test blocks, where 1 is always. Lines are 95% "
            "intervals. The control shuffles its probabilities within each form: even a constant obeys the axioms, so only "
            "the lead over that counts."
        )
        points = own.assign(label=own["test"], value=own["score"], control=own["within_form"])
        draw = partial(interval_figure, points, "score", 1, "always obeyed")
        yield Exhibit("coherence_probe", "The three axioms", caption, draw)
    columns = headings("kind", "estimator", "verdict", "score", {"margin": "lead over shuffled"}, "brier")
    columns |= headings(
        {"form_only_brier": "form-only Brier", "skill": "lead over that"}, "calibration_error"
    )
    columns |= headings(
        "violating_negations", "violating_compounds", {"weaker_clause": "weight of the weaker clause"}
    )
    columns |= {
        "frechet_violations": "outside Fréchet bounds at all",
        "missing": "unreadable",
        "rows": "rows",
    }
    caption = (
        "On the test blocks. A constant passes every test of the axioms. So an estimator is "
        "coherent only if it also beats one that "
        "knows only the logical form, and its own probabilities shuffled within each form. It must also have few "
        f"violations: at most {MOST_VIOLATIONS['negations']:.2f} of negations may miss a sum of 1, and "
        f"{MOST_VIOLATIONS['compounds']:.2f} of compounds their Fréchet bounds, by more than {TOLERANCE}. "
        "A compound must clearly follow both its clauses."
    )
    table = shown(
        with_intervals(estimators, "margin", "skill", "weaker_clause"),
        columns,
        {"estimator": ESTIMATOR_NAMES},
    )
    yield Exhibit("estimators", "Four estimators of P(true)", caption, table, "probability/estimators")
    caption = (
        "Paper 1's three scores on the test blocks, with 95% intervals. Its baseline pairs the "
        "statements at random. Ties pass the last two."
    )
    yield Exhibit("coherence_bars", "Probabilistic coherence", caption, partial(bars, tests))
    columns = headings("kind", "estimator", "test", "score", "baseline")
    columns |= headings({"within_form": "shuffled within form"}, "ties", "ties_as_half")
    yield Exhibit(
        "coherence_tests",
        "The three tests",
        "The same figures. Ties is the share of cases with equal probabilities, and the last "
        "column counts each as half a pass.",
        shown(tests, columns, {"estimator": ESTIMATOR_NAMES}),
    )
    if len(bins := results.table("probability", "reliability")):
        caption = "On the test blocks. A calibrated estimator lies on the diagonal. Larger marks hold more statements."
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
            x, y, style = rows["stated"], rows["observed"], {"color": colour, "marker": marker}
            panel.plot(x, y, markersize=2, label=ESTIMATOR_NAMES.get(name, name), alpha=0.7, **style)
            panel.scatter(x, y, 250 * rows["count"] / rows["count"].sum(), **style)
        panel.set(title=KIND_NAMES[kind], xlabel="stated P(true)", ylabel="share that is true")
    legend(figure, axes, 2 * axes.size)
    return figure


def measures(results: ModelResults) -> Iterator[Measure]:
    if len(rows := results.table("probability", "predictions")):
        tested = rows[(rows["estimator"] == "logistic") & rows["for_test"]]
        for kind, own in tested.groupby("kind", sort=False):
            yield Measure("brier", "Brier score (lower is better)", kind, own, brier_score)
