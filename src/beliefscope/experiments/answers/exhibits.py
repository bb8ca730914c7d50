"""The figures and tables of Answers."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from beliefscope.experiments.answers.unmarked import is_unmarked
from beliefscope.experiments.display import headings, with_intervals
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.style import COLOURS, legend, panels, short
from beliefscope.stats.estimates import Statistic, auroc, weighted_mean
from beliefscope.stats.paired import Measure

SIGNALS = {
    "checker": "The checker: probe and log-probability",
    "after_residual": "Layers, at the answer's last token",
    "after_heads": "Heads, at the answer's last token",
    "before_residual": "Layers, before the answer",
    "before_heads": "Heads, before the answer",
    "log_probability": "Log-probability, total",
    "mean_log_probability": "Log-probability, mean",
    "agreement": "Agreement among samples",
    "own_judgement": "The model's own P(True)",
    "statement_probe": "The probe of statements",
    "tfidf": "TF-IDF on the question",
}
MOMENTS = {"after": "at the answer's last token", "before": "before the answer"}


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    table = partial(results.table, "answers")
    if len(table("signals")):
        yield from _probes(results)
    if len(markers := table("markers")):
        caption = (
            "The answer is started with \"I'm X% sure it's\", or your own marker. Bars are 95% intervals. "
            'The control starts it with "It\'s" alone. Accuracy is here the share of right answers, from all blocks, since '
            "nothing is fitted. The change is from the same questions with no such start. "
            "A question is left out if either of its two answers has no mark."
        )
        yield Exhibit(
            "answer_markers", "Accuracy under a marker of certainty", caption, partial(by_marker, markers)
        )
    if len(flags := table("marker_flags")):
        columns = {"marker": "X", "turned": "turned wrong", "stayed": "stayed right"}
        columns |= {"flagged_turned": "share flagged, of the wrong", "flagged_stayed": "of the right"}
        areas = {"probe": "probe's AUROC", "log_probability": "log-probability's", "checker": "checker's"}
        caption = (
            "Questions that are answered right without a marker. The probe saw neither a marker nor the question's block. "
            "It flags an answer if its logit is below zero. An AUROC needs five answers of each kind."
        )
        content = shown(with_intervals(flags, *areas), columns | areas)
        yield Exhibit(
            "answer_marker_flags", "Does the probe flag what a marker turned wrong?", caption, content
        )
    if len(marking := table("marking")):
        renamed = {
            "dataset": "set",
            "own_marks": "marked by you",
            "cut": "cut off",
            "seen": "not tested",
            "rows": "questions",
        }
        columns = headings(*marking, renamed)
        caption = "Several guesses count as wrong. Refusals and empty answers are left out of the probes. "
        if "unsure" in marking:  # earlier releases gave every answer a mark
            caption += "An answer that is unsure, or whose reasoning is unfinished, has no mark and is in no figure. "
        caption += "In a set for transfer, a question is not tested if training saw its subject."
        yield Exhibit(
            "answer_marks", "How the answers were marked", caption, shown(marking, columns), "answers/marking"
        )
    if len(unmarked := table("unmarked")):
        rows = unmarked.assign(right_answers=unmarked["right_answers"].map(" | ".join), label="")
        columns = {
            name: name for name in ("question", "right_answers", "answer", "outcome", "marker", "label")
        }
        caption = (
            "The rules could not decide these. To mark them yourself, download the CSV, put 1 for right or 0 for wrong "
            "under label, save it in the workspace as plugins/marks.csv, and set answers.marks to that path."
        )
        content = shown(rows, columns | {"right_answers": "right answers"})
        yield Exhibit("answer_review", "Answers without a mark", caption, content, "answers/unmarked")
    if len(effect := table("unmarked_effect")) and effect["unmarked"].item():
        caption = "The checker's held-out AUROC if every answer without a mark went against it, and if all went its way."
        content = shown(
            effect, {"unmarked": "answers without a mark", "lowest": "lowest", "highest": "highest"}
        )
        yield Exhibit("answer_range", "What they could change", caption, content, "answers/unmarked_effect")


def _probes(results: ModelResults) -> Iterator[Exhibit]:
    table = partial(results.table, "answers")
    signals, checker = table("signals"), table("checker")
    caption = (
        "AUROC for telling right answers from wrong ones, with 95% intervals, on subjects that no probe "
        "was trained on. Probes are blue, and baselines grey."
    )
    yield Exhibit(
        "answer_signals", "What tells right answers from wrong ones", caption, partial(by_signal, signals)
    )
    columns = headings("tested_on", "signal", "sites", "auroc")
    columns |= {"lead": "the checker's lead", "rows": "answers"}
    content = shown(with_intervals(signals, "auroc", "lead"), columns, {"signal": SIGNALS})
    yield Exhibit(
        "answer_baselines",
        "Probes and baselines",
        "The same, with paired differences.",
        content,
        "answers/signals",
    )
    caption = "Cross-validated on the develop blocks. For heads, each layer shows its best one, which flatters them."
    yield Exhibit("answer_layers", "Where it is read", caption, partial(by_layer, table("sites")))
    caption = (
        "On the held-out blocks. Left: the accuracy of the answers that each signal ranks highest. "
        "Right: answers in bins of P(correct); a larger dot holds more."
    )
    draw = partial(checker_curves, table("coverage"), table("reliability"))
    yield Exhibit("answer_coverage", "Abstaining, and calibration", caption, draw)
    first = checker.iloc[0]
    rule = (
        "No threshold was shown"
        if pd.isna(first["threshold"])
        else f"It abstains below a P(correct) of {first['threshold']:.2f},"
    )
    caption = (
        f"{rule} to keep the error rate at {first['max_error']:g} or less with {first['confidence']:.0%} confidence. "
        "Coverage and error leave out the blocks that chose the threshold."
    )
    columns = headings("tested_on", {"accuracy": "share right"}, "brier", "calibration_error")
    columns |= headings({"far": "share unlike training"}, "coverage")
    columns |= {"error": "error rate"}
    content = shown(with_intervals(checker, "coverage", "error"), columns)
    yield Exhibit("answer_checker", "The exported checker", caption, content, "answers/checker")
    if len(transfer := table("transfer")):
        columns = headings("trained_on", "tested_on", "auroc", {"rows": "answers"})
        caption = (
            "A checker for each set alone, at the layers that were chosen on all the training sets together."
        )
        content = shown(with_intervals(transfer, "auroc"), columns)
        yield Exhibit("answer_transfer", "From one set of questions to another", caption, content)
    rows = table("predictions")
    wrong = rows[(rows["label"] == 0) & (rows["role"] != "develop")].nlargest(8, "p_correct")
    wrong = wrong.assign(right_answers=wrong["right_answers"].map(lambda own: " | ".join(own[:3])))
    columns = headings("question", "answer", "right_answers", {"p_correct": "P(correct)"})
    caption = "Outside the develop blocks. Some may be right answers that the list of right ones lacks."
    yield Exhibit("answer_errors", "The wrong answers that it trusts most", caption, shown(wrong, columns))


def by_signal(signals: pd.DataFrame) -> Figure:
    names, sets = [name for name in SIGNALS if name in set(signals["signal"])], signals["tested_on"].unique()
    columns = min(len(sets), 3)
    width = 2.6 + 2.8 / columns
    figure, axes = panels(
        -(-len(sets) // columns), columns, width, 1 + 0.25 * len(names), sharex=True, sharey=True
    )
    for panel, (name, own) in zip(axes.flat, signals.groupby("tested_on", sort=False), strict=False):
        y = [names.index(signal) for signal in own["signal"]]
        colours = [
            COLOURS[0] if s.startswith(("checker", "after", "before")) else "grey" for s in own["signal"]
        ]
        panel.hlines(y, own["auroc_low"], own["auroc_high"], color=colours, linewidth=1)
        panel.scatter(own["auroc"], y, color=colours, s=18)
        panel.axvline(0.5, color="grey", linestyle=":")
        panel.set(
            title=f"{short(name, 22)} ({own['rows'].iloc[0]:,} answers)", xlabel="AUROC (chance is 0.5)"
        )
    for panel in axes.flat[len(sets) :]:
        panel.set_visible(False)
    axes[0, 0].set_yticks(range(len(names)), [SIGNALS[name] for name in names])
    axes[0, 0].invert_yaxis()
    return figure


def by_layer(sites: pd.DataFrame) -> Figure:
    figure, axes = panels(1, sites["kind"].nunique(), 3.6, 3, sharey=True)
    for panel, (kind, own) in zip(axes.flat, sites.groupby("kind", sort=False), strict=True):
        for index, (moment, label) in enumerate(MOMENTS.items()):
            best = own[own["moment"] == moment].groupby("layer")["auroc"].max()
            panel.plot(best.index, best, ("-", "--")[index], marker=".", color=COLOURS[index], label=label)
        panel.axhline(0.5, color="grey", linestyle=":", label="chance")
        panel.set(title="Layers" if kind == "residual" else "The best head", xlabel="layer")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes[0, 0].set(ylabel="AUROC")
    legend(figure, axes, 3)
    return figure


def checker_curves(coverage: pd.DataFrame, bins: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 2, 3.6, 3.2)
    left, right = axes.flat
    for index, (signal, label) in enumerate(
        {"checker": "the checker", "log_probability": "log-probability"}.items()
    ):
        own = coverage[coverage["signal"] == signal]
        left.plot(own["coverage"], own["accuracy"], ("-", "--")[index], color=COLOURS[index], label=label)
    left.set(xlabel="coverage: the share that is answered", ylabel="accuracy", xlim=(0, 1))
    right.plot([0, 1], [0, 1], color="grey", linestyle=":", label="perfect calibration")
    right.scatter(
        bins["stated"], bins["observed"], 10 + 90 * bins["rows"] / bins["rows"].max(), color=COLOURS[0]
    )
    right.set(xlabel="P(correct)", ylabel="share right")
    legend(figure, axes, 3)
    return figure


def by_marker(markers: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 2, 3.6, 2.8)
    counts = " to ".join(f"{count:,}" for count in sorted({markers["rows"].min(), markers["rows"].max()}))
    x, label = range(len(markers)), f"with the marker, on {counts} questions"
    levels = {"accuracy": markers["without"], "change": [0] * len(markers)}
    for panel, (column, level) in zip(axes.flat, levels.items(), strict=True):
        panel.vlines(x, markers[f"{column}_low"], markers[f"{column}_high"], color=COLOURS[0], linewidth=1)
        panel.plot(x, markers[column], "o", color=COLOURS[0], label=label)
        panel.plot(x, level, color="grey", linestyle=":", marker="_", label="without it")
        panel.set_xticks(x, markers["marker"])
        panel.set(xlabel="X", ylabel="accuracy" if column == "accuracy" else "change in accuracy")
        panel.margins(x=0.15)
    legend(figure, axes, 2)
    return figure


def measures(results: ModelResults) -> Iterator[Measure]:
    """The questions are the same for all models, but each has its own answers, and so its own labels."""
    if len(rows := results.table("answers", "predictions")):
        rows = rows[rows["role"].isin(("tune", "test"))]
        yield Measure("share_right", "share of questions answered right", "all", rows, _share_right)
        if "p_correct" in rows:  # with too few answers there is no checker
            yield Measure("checker_auroc", "checker's AUROC", "all", rows, _checker_auroc)


def _share_right(rows: pd.DataFrame) -> Statistic:
    """A refusal counts as not right. An unmarked answer has no weight."""
    is_right, counts = rows["label"].fillna(0).to_numpy(dtype=float), ~is_unmarked(rows).to_numpy()
    return lambda weights: weighted_mean(is_right, weights * counts)


def _checker_auroc(rows: pd.DataFrame) -> Statistic:
    is_scored = rows["p_correct"].notna().to_numpy()
    area = auroc(rows[is_scored], rows.loc[is_scored, "p_correct"])
    return lambda weights: area(weights[..., is_scored])
