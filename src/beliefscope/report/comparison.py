"""Several models side by side, in words. stats/paired.py computes the differences."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from beliefscope.phrasing import KIND_NAMES, interval, listed
from beliefscope.report.answer import answer as answer_of
from beliefscope.report.results import ModelResults
from beliefscope.report.summary import FIRST_SCREEN, Notice, notices, switched_off, table_rows

MAIN_MEASURE = "test_accuracy"
STANDING_CAVEATS = (
    "Each model is read at its own best site. The intervals do not allow for that choice, or for the training of probes.",
    "No clear difference does not mean equal: the interval says how large a difference is still possible.",
    "A probe reads whatever goes with truth in these statements, such as being common knowledge.",
)


def labels(models: Sequence[ModelResults]) -> dict[str, str]:
    """Their names without the folders that all share."""
    names = {results.model: results.model for results in models}
    while (
        all("/" in name for name in names.values())
        and len({name.split("/")[0] for name in names.values()}) == 1
    ):
        names = {model: name.partition("/")[2] for model, name in names.items()}
    return names


def numbered(models: Sequence[ModelResults]) -> dict[str, str]:
    """For figures, which shorten long names. The numbers keep them apart."""
    return {name: f"{number}. {label}" for number, (name, label) in enumerate(labels(models).items(), 1)}


def measure_name(row: Any) -> str:
    return row.description + (f" in {KIND_NAMES[row.kind]}" if row.kind in KIND_NAMES else "")


def answer(models: Sequence[ModelResults], differences: pd.DataFrame) -> str:
    label, leads = labels(models), dict[str, list[str]]()
    for results in models:
        leads.setdefault(answer_of(results).lead, []).append(label[results.model])
    if len(leads) == 1:
        first = f"{'Both' if len(models) == 2 else f'All {len(models)}'} get the same answer: “{next(iter(leads))}”."
    else:
        first = "; ".join(f"“{lead}” for {listed(names, 3)}" for lead, names in leads.items()) + "."
    if differences.empty:
        return f"{first} They share no result that could be compared."
    clear, count = differences[differences["differs"]], len(differences)
    verb = "is" if len(clear) < 2 else "are"
    second = (
        f"Of {count} paired differences between them, {len(clear) or 'none'} {verb} clear "
        "after correcting for that number."
    )
    candidates = clear if len(clear) else differences
    if (candidates["measure"] == MAIN_MEASURE).any():
        candidates = candidates[candidates["measure"] == MAIN_MEASURE]
    row = candidates.loc[candidates["difference"].abs().idxmax()]
    if row["difference"] == 0:
        return f"{first} {second}"
    figures = interval(row["difference"], row["low"], row["high"])
    third = f"The largest in {measure_name(row)} is {figures}, for {label[row['model']]} minus {label[row['reference']]}."
    return f"{first} {second} {third}"


def caveats(models: Sequence[ModelResults], differences: pd.DataFrame) -> list[Notice]:
    """What undermines any one model's result, then what limits the comparison, then what limits them all."""
    label, affected = labels(models), dict[Notice, list[str]]()
    for results in models:
        for notice in notices(results):
            if notice.severity == "undermines":
                affected.setdefault(notice, []).append(label[results.model])
    found = [
        replace(
            notice, text=f"{'All models' if len(names) == len(models) else listed(names, 3)}: {notice.text}"
        )
        for notice, names in affected.items()
    ]
    # These measures are of the model's answer, and their setup is the prompt that asked for it.
    prompted = differences[differences["setup"].str.endswith("prompt")]
    if len(unlike := prompted[prompted["setup"] != prompted["reference_setup"]]):
        criteria = listed(name.capitalize() for name in unlike["criterion"].unique())
        found.append(
            Notice(
                f"In {criteria}, the models gave their own answers under different prompts, so a difference there may "
                "be the prompt's. `prompts.use_format` fixes the prompt of Use and Reliance."
            )
        )
    others = [notices(results) for results in models[1:]]
    shared = [
        replace(notice, text=f"All models: {notice.text}")
        for notice in notices(models[0])
        if notice.severity == "limits" and all(notice in own for own in others)
    ]
    first, *rest = map(Notice, STANDING_CAVEATS)
    return [*found, first, *shared[:1], *rest][:FIRST_SCREEN]


def switched_off_for_all(models: Sequence[ModelResults]) -> str:
    lines = {switched_off(results) for results in models}
    return lines.pop() if len(lines) == 1 else ""


def verdict_grid(models: Sequence[ModelResults]) -> list[tuple[Any, list[Any]]]:
    """For each experiment that is on for any model: its finding, and each model's row, or None where it is off."""
    rows = [{row.finding.experiment: row for row in table_rows(results)} for results in models]
    return [
        (finding, [own.get(finding.experiment) for own in rows])
        for finding in models[0].findings
        if any(finding.experiment in own for own in rows)
    ]
