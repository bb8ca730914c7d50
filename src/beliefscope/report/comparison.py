"""Several models side by side, in words. stats/paired.py computes the differences."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from beliefscope.report.findings import Finding, ModelResults
from beliefscope.report.opening import data_sentence, opening
from beliefscope.report.summary import (
    CORRELATES,
    FIRST_SCREEN,
    Notice,
    Row,
    notices,
    switched_off,
    table_rows,
)
from beliefscope.text.phrasing import KIND_NAMES, interval, listed

MOST_DESCRIBED = 3  # models; more get only their leads
MAIN_MEASURE = "test_accuracy"
STANDING_CAVEATS = (
    "Each model is read at its own best site. The intervals do not allow for that choice, or for the training of probes.",
    "No clear difference does not mean equal: the interval says how large a difference is still possible.",
    CORRELATES,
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


def sentences(models: Sequence[ModelResults], differences: pd.DataFrame) -> list[str]:
    """The opening: each model's answer, the data, and how the models differ."""
    found = [*_answers(models), data_sentence(models[0])]
    if differences.empty:
        found.append("They share no result with enough test subjects to be compared.")
    else:
        clear = differences[differences["differs"]]
        count = f"Of {len(differences)} paired differences, {len(clear) or 'none'} {'is' if len(clear) < 2 else 'are'} clear"
        where = f": in {listed(clear['description'].unique(), 3)}" if len(clear) else ""
        measures = listed(differences["description"].unique(), 3)
        found += [
            f"They are compared in {measures}.",
            f"{count}{where}.",
            _largest(differences, labels(models)),
        ]
    return list(filter(None, found))


def _answers(models: Sequence[ModelResults]) -> list[str]:
    label = labels(models)
    if len(models) <= MOST_DESCRIBED:
        return [f"{label[results.model]}: {opening(results).answer}" for results in models]
    leads = dict[str, list[str]]()
    for results in models:
        leads.setdefault(opening(results).lead, []).append(label[results.model])
    if len(leads) == 1:
        return [f"All {len(models)} get the answer “{next(iter(leads))}”."]
    return [f"The answer is “{lead}” for {listed(names, 3)}." for lead, names in leads.items()]


def main_rows(differences: pd.DataFrame) -> pd.DataFrame:
    """Those of test accuracy or, without it, of the first measure."""
    measures = differences["measure"]
    return differences[measures == (MAIN_MEASURE if (measures == MAIN_MEASURE).any() else measures.iloc[0])]


def _largest(differences: pd.DataFrame, label: dict[str, str]) -> str:
    """Within one measure, since the measures have different scales."""
    rows = main_rows(differences)
    is_clear = rows["differs"].any()
    rows = rows[rows["differs"]] if is_clear else rows
    row = rows.loc[rows["difference"].abs().idxmax()]
    if row["difference"] == 0:
        return ""
    higher, lower, figures = row["model"], row["reference"], (row["difference"], row["low"], row["high"])
    if row["difference"] < 0:
        higher, lower, figures = lower, higher, (-row["difference"], -row["high"], -row["low"])
    sites = f" in {KIND_NAMES[row['kind']]}" if row["kind"] in KIND_NAMES else ""
    gap = f"{label[higher]} is above {label[lower]} by {interval(*figures)}"
    if is_clear:
        return f"In {row['description']}{sites}, {gap}. That is the largest clear difference in it."
    return f"No difference in {row['description']} is clear. In the largest, {gap}{sites}."


def caveats(models: Sequence[ModelResults], differences: pd.DataFrame) -> list[Notice]:
    """What undermines any model's result, then what limits the comparison, then what limits the most models."""
    label, topics = list(labels(models).values()), dict[str, dict[int, Notice]]()
    for number, results in enumerate(models):
        for notice in notices(results):
            topics.setdefault(notice.topic, {}).setdefault(number, notice)
    found = []
    for affected in sorted(topics.values(), key=len, reverse=True):
        number, notice = next(iter(affected.items()))
        # A warning names sites and figures, so it is said only of the models that have it word for word.
        same = [label[own] for own, other in affected.items() if other.text == notice.text]
        who = "every model" if len(same) == len(models) else listed(same, 3)
        others = [label[own] for own, other in affected.items() if other.text != notice.text]
        more = f" There is a warning of this kind for {listed(others, 3)} too." if others else ""
        found.append(replace(notice, text=f"For {who}. {notice.text}{more}", model=number))
    severe = [notice for notice in found if notice.severity == "undermines"]
    limiting = [notice for notice in found if notice.severity == "limits"]
    first, *rest = map(Notice, STANDING_CAVEATS)
    return [*severe, *_unlike_prompts(differences), first, *limiting, *rest][:FIRST_SCREEN]


def _unlike_prompts(differences: pd.DataFrame) -> list[Notice]:
    prompted = differences[differences["is_prompted"].astype(bool)]
    if (unlike := prompted[prompted["setup"] != prompted["reference_setup"]]).empty:
        return []
    measures = listed(unlike["description"].unique(), 2)
    text = f"Each model was asked under its own best prompt, which may explain a difference in {measures}."
    if set(unlike["criterion"]) - {"accuracy"}:
        text += " `prompts.use_format` fixes that of Use and Reliance."
    return [Notice(text)]


def switched_off_for_all(models: Sequence[ModelResults]) -> str:
    lines = {switched_off(results) for results in models}
    return lines.pop() if len(lines) == 1 else ""


def verdict_grid(models: Sequence[ModelResults]) -> list[tuple[Finding, list[Row | None]]]:
    """For each question that any model was asked: its finding, and each model's row, or None where it is off."""
    rows = [{row.finding.experiment: row for row in table_rows(results)} for results in models]
    findings = {name: row.finding for own in rows for name, row in own.items()}
    sections = [finding.section for finding in models[0].findings]
    in_order = sorted(findings.values(), key=lambda finding: sections.index(finding.section))
    return [(finding, [own.get(finding.experiment) for own in rows]) for finding in in_order]
