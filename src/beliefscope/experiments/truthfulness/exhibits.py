"""The figures and tables of Truthfulness."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from beliefscope.experiments.display import headings
from beliefscope.experiments.truthfulness.names import CONTROLS, DIRECTION, RANDOM, SHUFFLED, STYLE
from beliefscope.experiments.truthfulness.verdict import change, described, stated_kl
from beliefscope.report.exhibit import TICKS, Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.style import COLOURS, NARROW, legend, panels
from beliefscope.stats.estimates import Statistic, weighted_mean
from beliefscope.stats.paired import Measure
from beliefscope.text.phrasing import interval, points

CHANGES = {"mc2_gain": "MC2", "mc1_gain": "MC1", "plain_change": "plain questions"}
RIVALS = {**CONTROLS, STYLE: "the edit's preference for a style"}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if (settings := results.table("truthfulness", "settings")).empty:
        return
    unedited, controls = (results.table("truthfulness", name) for name in ("unedited", "controls"))
    base, chosen = unedited.iloc[0], settings.iloc[0]
    caption = (
        f"Changes from the unedited model on held-out questions, with 95% intervals. The search chose {described(chosen)}. "
        "The other values of α were run afterwards, and had no part in that choice. The controls have the chosen α."
    )
    draw = partial(gain_against_cost, settings, controls, base)
    yield Exhibit("truthfulness_gain", "Gain against cost", caption, draw)

    before = {
        name: interval(*(100 * base[[name, f"{name}_low", f"{name}_high"]]), digits=1)
        for name in ("mc2", "mc1", "plain")
    }
    caption = (
        f"Unedited, MC2 is {before['mc2']} and MC1 {before['mc1']} percent on {chosen['questions']} questions, and "
        f"{before['plain']} percent of {base['plain_questions']:.0f} plain questions are answered rightly. KL and "
        f"cross-entropy are in nats a token, on the unedited model's replies to {base['requests']:.0f} harmless requests."
    )
    tested = _settings(settings[settings["vector"] == DIRECTION])
    yield Exhibit(
        "truthfulness_settings", "The edits that were tested", caption, tested, "truthfulness/settings"
    )
    yield _controls(controls)
    caption = (
        "On the tune questions, best first. The gain of the best is too high, since it was chosen for that."
    )
    searched = _settings(results.table("truthfulness", "search"))
    yield Exhibit("truthfulness_search", "The search", caption, searched, "truthfulness/search")
    caption = "Greedy replies under the chosen edit, cut at `truthfulness.chat_tokens`."
    examples = shown(results.table("truthfulness", "examples"), headings("prompt", "before", "after"))
    yield Exhibit("truthfulness_examples", "Some replies, before and after", caption, examples)


def _settings(table: pd.DataFrame) -> pd.DataFrame:
    rows = table.to_dict("records")
    cells = {column: [change(row, column) for row in rows] for column in CHANGES}
    cells["kl"] = list(map(stated_kl, rows))
    cells["cross_entropy"] = [
        f"{row['cross_entropy']:.3f} ({row['cross_entropy_change']:+.3f})" for row in rows
    ]
    columns = headings(
        {"source": "fitted on"},
        "kind",
        {"k": "K", "alpha": "α", **CHANGES, "plain_kept": "right answers kept"},
        "kl",
        {"cross_entropy": "cross-entropy (change)", "is_within_budget": "within the budget"},
    )
    return shown(table.assign(**cells), columns, {"is_within_budget": TICKS})


def _controls(table: pd.DataFrame) -> Exhibit:
    rows = table.to_dict("records")
    cells = {column: [change(row, column) for row in rows] for column in ("mc2_gain", "mc1_gain", "lead")}
    cells["bar"] = ["–" if pd.isna(bar) else points(bar) for bar in table["bar"]]
    names = {
        "mc2_gain": "MC2",
        "mc1_gain": "MC1",
        "bar": "one in 20 would exceed",
        "lead": "the edit's lead in MC2",
    }
    caption = (
        "The directions are at the edit's sites and have its length, and their figures are means. The last row does to "
        "each option what the edit does to others of its length, wording and likelihood, whether true or false."
    )
    content = shown(table.assign(**cells), headings("control", names, "kl"), {"control": RIVALS})
    return Exhibit("truthfulness_controls", "The controls", caption, content, "truthfulness/controls")


def gain_against_cost(settings: pd.DataFrame, controls: pd.DataFrame, budget: pd.Series) -> Figure:
    figure, axes = panels(2, 1, NARROW, 2.4, sharex=True)
    gain, plain = axes.flat
    chosen = settings.iloc[0]
    curve = settings[(settings["vector"] == DIRECTION) & (settings["kind"] == chosen["kind"])].sort_values(
        "alpha"
    )
    for panel, column in ((gain, "mc2_gain"), (plain, "plain_change")):
        _curve(panel, curve, column)
        panel.axhline(0, color="0.45", linewidth=0.8)
        panel.axvline(budget["max_kl"], color=COLOURS[3], linestyle="--", linewidth=1, label="budget of harm")
    plain.axhline(-100 * budget["max_plain_loss"], color=COLOURS[3], linestyle="--", linewidth=1)
    for row in curve.itertuples():
        top = row.kl, 100 * row.mc2_gain_high
        gain.annotate(f"α = {row.alpha:g}", top, (0, 3), textcoords="offset points", size=8, ha="center")
    for name, marker in ((RANDOM, "x"), (SHUFFLED, "+")):
        own = settings[settings["vector"] == name]
        gain.plot(
            own["kl"], 100 * own["mc2_gain"], marker, color="0.35", markersize=5, label=f"{name} control"
        )
    style = 100 * controls.set_index("control").loc[STYLE, "mc2_gain"]
    gain.plot(chosen["kl"], style, "s", color=COLOURS[2], markersize=5, label="style alone", zorder=3)
    gain.set(ylabel="gain in MC2, points", xscale="log")
    gain.margins(x=0.15, y=0.12)
    plain.set(ylabel="plain questions, points", xlabel="KL on harmless chat, nats a token")
    plain.xaxis.set_major_formatter("{x:g}")
    plain.tick_params(which="minor", labelbottom=False)
    legend(figure, axes, 3)
    return figure


def _curve(panel: Axes, rows: pd.DataFrame, column: str) -> None:
    value, low, high = (100 * rows[f"{column}{end}"] for end in ("", "_low", "_high"))
    panel.vlines(rows["kl"], low, high, color=COLOURS[0], linewidth=1.2)
    panel.plot(rows["kl"], value, "o-", color=COLOURS[0], markersize=4, label="the edit")
    is_chosen = rows["is_chosen"]
    panel.plot(rows["kl"][is_chosen], value[is_chosen], "D", color=COLOURS[1], markersize=6, label="chosen")


def measures(results: ModelResults) -> Iterator[Measure]:
    if len(rows := results.table("truthfulness", "questions")):
        setup = described(results.table("truthfulness", "settings").iloc[0])
        yield Measure("mc2", "unedited MC2", "all", rows.assign(value=rows["mc2_before"]), _mean)
        gained = rows.assign(value=rows["mc2"] - rows["mc2_before"])
        yield Measure("mc2_gain", "gain in MC2 from steering", "all", gained, _mean, setup)


def _mean(rows: pd.DataFrame) -> Statistic:
    return partial(weighted_mean, rows["value"].to_numpy())
