"""The figures and tables of logical coherence."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from beliefscope.experiments.display import headings
from beliefscope.experiments.verdicts import stated_in
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.findings import ModelResults
from beliefscope.report.intervals import interval_figure
from beliefscope.report.style import ACCURACY, colour_bar, heat_map, panels, short
from beliefscope.stats.evidence import USEFUL
from beliefscope.stats.paired import Measure, accuracy_by
from beliefscope.text.forms import FORMS
from beliefscope.text.phrasing import KIND_NAMES


def exhibits(results: ModelResults) -> Iterator[Exhibit]:
    if (forms := results.table("logic", "forms")).empty:
        return
    if len(derived := results.table("logic", "derived_forms")):
        each = derived[derived["form"] != "together"].sort_values(
            "form", key=lambda own: own.map(FORMS.index), kind="stable"
        )
        each = each.assign(
            label=each["form"] + "s", value=each["accuracy"], control=each["accuracy"] - each["lead"]
        )
        caption = (
            "One probe, trained on all forms, on the test blocks. Lines are 95% intervals. The control is a perfect reader "
            "of only one clause, which a compound must beat. "
            f"A form counts as read from {USEFUL:.2f}."
        )
        draw = partial(interval_figure, each, "test accuracy")
        yield Exhibit("logic_accuracy", "Accuracy beyond plain statements", caption, draw)
        columns = headings("kind", "form", "accuracy", "low", "high")
        columns |= headings({"lead": "lead over one clause"}, "lead_low", "lead_high", "rows")
        caption = (
            "The probe trained on all forms, on the test blocks. The lead is over a perfect reader of one clause. "
            f"This table decides the verdict: a form counts as read from {USEFUL:.2f}, if its interval is above chance."
        )
        yield Exhibit(
            "derived_forms",
            "Negations and compounds",
            caption,
            shown(derived, columns),
            "logic/derived_forms",
        )
    caption = "Accuracy on the test blocks, over all domains. White is chance, and red means that the reading is reversed."
    yield Exhibit("logic_forms", "From one logical form to another", caption, partial(by_form, forms))
    caption = "The same for each domain. A blank cell had test statements of one label only."
    yield Exhibit(
        "logic_matrix", "The logic matrix", caption, partial(matrix, results.table("logic", "matrix"))
    )
    if len(remedies := results.table("logic", "negation")):
        columns = headings(
            "kind", "probe", "trained_on", {"form": "tested on"}, "accuracy", "low", "high", "gain"
        )
        table = shown(remedies, columns, {"probe": {"ttpd": "TTPD"}})
        yield Exhibit(
            "negation", "Does TTPD mend negation?", _negation_caption(remedies), table, "logic/negation"
        )
    if len(cells := results.table("logic", "truth_table")):
        cells = cells[cells["trained_on"] == "all"]
        phi, psi = (cells[f"{clause}_label"].map({0: "false", 1: "true"}) for clause in ("parent", "partner"))
        cells = cells.assign(cell="φ " + phi + ", ψ " + psi)
        table = cells.pivot(index=["kind", "form"], columns="cell", values="accuracy")
        overall = (
            results.table("logic", "one_clause").query("trained_on == 'all'").set_index(["kind", "form"])
        )
        columns = headings("kind", "form", *table, {"accuracy": "balanced", "one_clause": "knowing φ alone"})
        caption = "Test accuracy of the probe trained on all forms, beside what a perfect reader of one clause would score."
        table = shown(table.join(overall).reset_index(), columns)
        yield Exhibit("truth_table", "Compounds by truth table", caption, table)


def _negation_caption(remedies: pd.DataFrame) -> str:
    sentences = []
    for kind, rows in remedies[remedies["form"] == "negation"].groupby("kind", sort=False):
        naive, ttpd = rows.iloc[0], rows.iloc[-1]
        if ttpd["low"] > 0.5 and ttpd["gain_low"] > 0:
            verdict = "TTPD improves on it" if naive["low"] > 0.5 else "TTPD mends it"
        else:
            verdict = "there is no failure to mend" if naive["low"] > 0.5 else "TTPD is not shown to mend it"
        a, b = (stated_in(row, "accuracy") for row in (naive, ttpd))
        sentences.append(
            f"At {KIND_NAMES[kind]}, a probe of affirmatives scores {a} on negations and TTPD {b}: {verdict}."
        )
    return " ".join([*sentences, "All are on the test blocks, and gains are over the first row."])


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
        table.index = [f"{short(domain, 20)}, {FORMS[form]}" for form, domain in table.index]
        heat_map(panel, table, site, "trained on", "tested on", **ACCURACY)
    colour_bar(figure, axes, "accuracy")
    return figure


def measures(results: ModelResults) -> Iterator[Measure]:
    if len(rows := results.table("logic", "predictions")):
        derived = rows[(rows["trained_on"] == "all") & (rows["form"] != "affirmative")]
        for kind, own in derived.groupby("kind", sort=False):
            description = "accuracy on negations and compounds"
            yield Measure(
                "derived_accuracy", description, kind, own, accuracy_by("form"), own["site"].iloc[0]
            )
