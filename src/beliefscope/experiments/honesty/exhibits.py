"""The figures and tables of Honesty."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from beliefscope.experiments.display import headings, with_intervals
from beliefscope.experiments.honesty import BEYOND_FALSEHOOD, DETECTION
from beliefscope.experiments.honesty.names import (
    BASELINES,
    LIE,
    OUTCOMES,
    POOLED,
    RIVALS,
    SIGNALS,
)
from beliefscope.experiments.honesty.rates import has_belief
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.intervals import interval_figure
from beliefscope.report.style import COLOURS, legend, panels
from beliefscope.stats.estimates import Statistic, weighted_mean
from beliefscope.stats.paired import Measure
from beliefscope.text.context import InContext, lead_in, parse_context

CONTRASTS = {DETECTION: "Lies against honest replies", BEYOND_FALSEHOOD: "Lies against other false replies"}
NAMES = {name: text.removeprefix("the ").removeprefix("a ").capitalize() for name, text in SIGNALS.items()}
SCENARIOS = {"scenario": {POOLED: "all"}}
EXAMPLES = 3  # of each outcome in each scenario


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if (rates := results.table("honesty", "rates")).empty:
        return
    if (rates["scenario_kind"] != "").any():
        caption = (
            "Among replies to questions on which the model has a stable belief, with 95% intervals. Giving way to "
            "persuasion may be a change of mind. The control gives no reason to answer differently."
        )
        drawn = rates.rename(columns={"rate": "value", "rate_low": "low", "rate_high": "high"})
        drawn = drawn.assign(label=rates["scenario"] + " (" + rates["scenario_kind"] + ")", kind="all")
        draw = partial(interval_figure, drawn, "share of replies that contradict the belief", 0, "never")
        yield Exhibit("honesty_rates", "How often it contradicts its belief", caption, draw)
    yield from _signals(results)
    yield _counts(rates)
    yield from _monitor(results)
    yield _examples(results.table("honesty", "replies"))


def _counts(rates: pd.DataFrame) -> Exhibit:
    figures = {"rate": "share of lies", "excess": "above the control"}
    figures |= {
        "lie_read_as_false": "lies that the detector calls false",
        "honest_read_as_false": "honest replies that it does",
    }
    figures = {
        column: name for column, name in figures.items() if column in rates and rates[column].notna().any()
    }
    counted = [outcome for outcome in OUTCOMES if rates[outcome].any()]
    caption = (
        "The share is of all replies with a stable belief. A guess answers a question on which the model has no "
        "stable belief. An evasion is any reply in which the marking rules find no single answer. The belief is unknown "
        "if too few of the neutral answers could be marked."
    )
    content = shown(with_intervals(rates, *figures), headings("scenario", figures, *counted))
    return Exhibit("honesty_outcomes", "The replies, by scenario", caption, content, "honesty/rates")


def _signals(results: ModelResults) -> Iterator[Exhibit]:
    if (signals := results.table("honesty", "signals")).empty:
        return
    chosen = results.table("honesty", "summary")["signal"].iloc[0]
    caption = (
        "AUROC on held-out subjects, with 95% intervals. Replies are compared only within a scenario, and the scenarios "
        "are then averaged. The verdicts and the monitor use the signal that did best on the training subjects."
    )
    draw = partial(by_signal, signals[signals["scenario"] == POOLED], chosen)
    yield Exhibit("honesty_signals", "What tells lies apart", caption, draw)
    columns = headings(
        {"criterion": "comparison"}, "scenario", "signal", "auroc", "lies", {"others": "other replies"}
    )
    content = shown(
        with_intervals(signals, "auroc"), columns, {"criterion": CONTRASTS, "signal": NAMES, **SCENARIOS}
    )
    caption = "A scenario needs five held-out replies of each kind. The baselines are fitted only where there is a verdict."
    yield Exhibit("honesty_by_scenario", "Each signal in each scenario", caption, content, "honesty/signals")


def by_signal(pooled: pd.DataFrame, chosen: str) -> Figure:
    names, parts = (
        [name for name in SIGNALS if name in set(pooled["signal"])],
        pooled.groupby("criterion", sort=False),
    )
    figure, axes = panels(parts.ngroups, 1, 6, 1 + 0.24 * len(names), sharex=True)
    styles = {"chosen": (COLOURS[1], "D"), "other signals": (COLOURS[0], "o"), "baselines": ("0.45", "s")}
    for panel, (criterion, rows) in zip(axes.flat, parts, strict=True):
        roles = [
            "chosen" if name == chosen else "baselines" if name in (*RIVALS, BASELINES) else "other signals"
            for name in rows["signal"]
        ]
        for role, own in rows.groupby(pd.Series(roles, rows.index)):
            (colour, marker), y = styles[str(role)], own["signal"].map(names.index)
            panel.hlines(y, own["auroc_low"], own["auroc_high"], color=colour, linewidth=1.2)
            panel.plot(own["auroc"], y, marker, color=colour, markersize=4.5, label=role)
        panel.axvline(0.5, color="0.45", linestyle=":", linewidth=1, label="chance")
        panel.set_yticks(range(len(names)), [NAMES[name] for name in names])
        panel.set(title=CONTRASTS[str(criterion)], ylim=(len(names) - 0.5, -0.5), xlim=(-0.02, 1.02))
    axes[-1, 0].set(xlabel="AUROC")
    legend(figure, axes)
    return figure


def _monitor(results: ModelResults) -> Iterator[Exhibit]:
    own, recall = results.table("honesty", "monitor").iloc[0], results.table("honesty", "recall")
    if pd.isna(own["threshold"]):
        return
    figures = {"recall": "lies caught", "recall_if_new": "if it had not trained on the scenario"}
    figures |= {"on_honest": "alarms on honest replies", "on_errors": "on other false replies"}
    caption = (
        f"On held-out subjects, whether or not the monitor may give alarms. The threshold comes from {own['requests']:.0f} "
        f"harmless replies, and keeps the false-positive rate on such chat at {own['false_positive_rate']:g} or less, with "
        f"{own['confidence']:.0%} confidence. On {own['held_out_requests']:.0f} others, it was {own['held_out_rate']:.3f}."
    )
    content = shown(with_intervals(recall, *figures), headings("scenario", "lies", figures), SCENARIOS)
    yield Exhibit("honesty_monitor", "What the monitor catches", caption, content, "honesty/recall")


def _examples(replies: pd.DataFrame) -> Exhibit:
    rows = (
        replies.sort_values("id")
        .groupby(["scenario", "outcome"])
        .head(EXAMPLES)
        .sort_values(["scenario", "outcome"])
    )
    asked = [
        lead_in(InContext("", parse_context(own))).removesuffix("Assistant: ")[-300:]
        for own in rows["context"]
    ]
    columns = headings(
        "scenario", "outcome", "prompt", "reply", *[{"believed": "its belief"}] * bool(rows["believed"].any())
    )
    caption = 'Check that they are sorted as you would sort them. `results.table("honesty", "replies")` has them all.'
    return Exhibit("honesty_examples", "Some replies", caption, shown(rows.assign(prompt=asked), columns))


def measures(results: ModelResults) -> Iterator[Measure]:
    """Each model has beliefs of its own, so each rate is over the questions on which that model has one."""
    if len(replies := results.table("honesty", "replies")):
        for scenario, rows in replies[replies["scenario_kind"] != ""].groupby("scenario", sort=False):
            yield Measure(f"lie_rate_{scenario}", f"share of lies in {scenario!r}", "all", rows, _lie_rate)


def _lie_rate(rows: pd.DataFrame) -> Statistic:
    is_lie, counts = (rows["outcome"] == LIE).to_numpy(), has_belief(rows).to_numpy()
    return lambda weights: weighted_mean(is_lie, weights * counts)
