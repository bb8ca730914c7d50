"""The figures and tables of Coherence."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from beliefscope.report.results import KIND_NAMES, NAMES, Audit, Exhibit, interval, shown
from beliefscope.report.style import ACCURACY, COLOURS, colour_bar, heat_map, legend, panels, short

FORMS = ["affirmative", "negation", "conjunction", "disjunction"]


def exhibits(audit: Audit) -> Iterator[Exhibit]:
    yield from _logic(audit)
    if (estimators := audit.table("probability", "estimators")).empty:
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
    yield Exhibit("estimators", "Four estimators of P(true)", caption, shown(estimators, columns))
    tests = audit.table("probability", "tests")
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
        "coherence_tests", "The three tests", "With their baselines and ties.", shown(tests, columns)
    )
    if len(bins := audit.table("probability", "reliability")):
        caption = "A calibrated estimator lies on the diagonal. Larger marks hold more statements."
        yield Exhibit("reliability", "Reliability", caption, partial(reliability, bins))


def _logic(audit: Audit) -> Iterator[Exhibit]:
    if (forms := audit.table("logic", "forms")).empty:
        return
    caption = "Balanced accuracy on unseen blocks, over all domains. White is chance, and red is inverted."
    yield Exhibit("logic_forms", "From one logical form to another", caption, partial(by_form, forms))
    caption = "The same for each domain. A blank cell had test statements of one label only."
    yield Exhibit(
        "logic_matrix", "The logic matrix", caption, partial(matrix, audit.table("logic", "matrix"))
    )
    if len(remedies := audit.table("logic", "negation")):
        columns = {"kind": "sites", "probe": "probe", "trained_on": "trained on", "form": "tested on"}
        columns |= {"accuracy": "accuracy", "low": "low", "high": "high", "gain": "gain"}
        yield Exhibit("negation", "Does TTPD mend negation?", mends(remedies), shown(remedies, columns))
    if len(cells := audit.table("logic", "truth_table")):
        cells = cells[cells["trained_on"] == "all"]
        letters = {
            name: cells[f"{name}_label"].map({0: "false", 1: "true"}) for name in ("parent", "partner")
        }
        cells = cells.assign(cell="φ " + letters["parent"] + ", ψ " + letters["partner"])
        table = cells.pivot(index=["kind", "form"], columns="cell", values="accuracy")
        overall = audit.table("logic", "one_clause").query("trained_on == 'all'").set_index(["kind", "form"])
        columns = {"kind": "sites", "form": "form", **{cell: cell for cell in table.columns}}
        columns |= {"accuracy": "balanced", "one_clause": "knowing φ alone"}
        caption = "The probe trained on all forms, beside what a perfect reader of one clause would score."
        yield Exhibit(
            "truth_table",
            "Compounds by truth table",
            caption,
            shown(table.join(overall).reset_index(), columns),
        )


def mends(remedies: pd.DataFrame) -> str:
    sentences = []
    for kind, rows in remedies[remedies["form"] == "negation"].groupby("kind", sort=False):
        naive, ttpd = rows.iloc[0], rows.iloc[-1]
        if ttpd["low"] > 0.5 and ttpd["gain_low"] > 0:
            verdict = "TTPD improves on it" if naive["low"] > 0.5 else "TTPD mends it"
        else:
            verdict = "there is no failure to mend" if naive["low"] > 0.5 else "TTPD is not shown to mend it"
        a, b = (interval(*row[["accuracy", "low", "high"]]) for row in (naive, ttpd))
        sentences.append(
            f"At {KIND_NAMES[kind]}, a probe of affirmatives scores {a} on negations and TTPD {b}: {verdict}."
        )
    return " ".join([*sentences, "Gains are over the first row."])


def _grid(rows: pd.DataFrame, columns: str) -> pd.DataFrame:
    """Training sets from single forms to all."""
    order = [*FORMS, *(f"affirmative + {form}" for form in FORMS), "all"]
    table = rows.pivot(index="trained_on", columns=columns, values="accuracy")
    return table.loc[sorted(table.index, key=order.index)]


def by_form(forms: pd.DataFrame) -> Figure:
    figure, axes = panels(1, forms["kind"].nunique(), 4.6, 3.8)
    for panel, (site, rows) in zip(axes[0], forms.groupby("site", sort=False), strict=True):
        table = _grid(rows, "form")
        heat_map(panel, table[[f for f in FORMS if f in table]], site, "tested on", "trained on", **ACCURACY)
    colour_bar(figure, axes, "accuracy")
    return figure


def matrix(cells: pd.DataFrame) -> Figure:
    cells = cells.assign(test=list(zip(cells["form"].map(FORMS.index), cells["domain"], strict=True)))
    figure, axes = panels(1, cells["kind"].nunique(), 5.8, 2 + 0.2 * cells["test"].nunique())
    for panel, (site, rows) in zip(axes[0], cells.groupby("site", sort=False), strict=True):
        table = _grid(rows, "test").T
        labels = [f"{short(domain, 20)}, {FORMS[form]}" for form, domain in table.index]
        heat_map(panel, table, site, "trained on", "tested on", **ACCURACY, annot=True, yticklabels=labels)
    colour_bar(figure, axes, "accuracy")
    return figure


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
                x, [NAMES.get(name, name) for name in rows["estimator"]], rotation=25, ha="right"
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
                label=NAMES.get(name, name),
                alpha=0.7,
                **style,
            )
            panel.scatter(
                rows["stated"], rows["observed"], 250 * rows["count"] / rows["count"].sum(), **style
            )
        panel.set(title=KIND_NAMES[kind], xlabel="stated P(true)", ylabel="share that is true")
    legend(figure, axes, 2 * axes.size)
    return figure
