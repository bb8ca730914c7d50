"""Yes needs a probe that adds to what the text and the statement's likelihood give, at a site beyond luck."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from beliefscope.experiments.accuracy.params import BASELINE_NAMES
from beliefscope.experiments.formats import PROMPT_NAMES
from beliefscope.experiments.verdicts import Verdict, Word, reading_of, scored_kinds, too_few
from beliefscope.phrasing import interval, number
from beliefscope.stats.evidence import NEARLY_CONSTANT, SIGNIFICANCE, USEFUL, adds, is_clear
from beliefscope.stats.tables import Tables, score_of


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for kind in scored_kinds(tables):
        reading = reading_of(tables, kind)
        if reading.finding == "truth":
            yield Verdict(kind, *_with_truth_found(tables, reading))
        else:
            yield Verdict(kind, *_without_truth_found(reading))


def _accuracy(reading: Any) -> str:
    return f"Test accuracy at {reading.site} is {interval(reading.accuracy, reading.low, reading.high)}"


def _gain(row: Any) -> str:
    return interval(row.gain, row.gain_low, row.gain_high)


def _with_truth_found(tables: Tables, reading: Any) -> tuple[Word, str]:
    found, p = _accuracy(reading), score_of(tables, reading.kind, "permutation_p").value
    beyond = f"{_gain(reading)} of AUROC to the text alone (likelihood is not among the baselines)"
    if "beyond_likelihood" in tables:
        row = tables["beyond_likelihood"].set_index("kind").loc[reading.kind]
        if not adds(row.gain, row.gain_low):
            return "partly", (
                f"{found}, beyond what the text gives, but the probe adds only {_gain(row)} of AUROC to the "
                f"text and its likelihood ({number(row.without)}), so it may read plausibility."
            )
        beyond = f"{_gain(row)} of AUROC to what the text and its likelihood give ({number(row.without)})"
    if p > SIGNIFICANCE:
        return "partly", (
            f"{found}, beyond what the text gives, but only this site is shown to read truth, since the sweep "
            f"as a whole is not beyond luck (p = {number(p, 3)})."
        )
    return "yes", f"{found}, and the probe adds {beyond}."


def _without_truth_found(reading: Any) -> tuple[Word, str]:
    found = _accuracy(reading)
    if reading.finding == "one_domain":
        return (
            "partly",
            f"{found} in the domain {reading.domain!r}, but {number(reading.elsewhere)} in the others.",
        )
    if reading.finding == "leak":
        return "unclear", (
            f"{found}, but the labels leak through {reading.leak}: the text alone has an AUROC of "
            f"{number(reading.without)} and the probe adds {_gain(reading)}, "
            "so it takes data without the leak, or far more of it."
        )
    if reading.finding == "inverted":
        return "unclear", (
            f"{found} and its AUROC {interval(reading.auroc, reading.auroc_low, reading.auroc_high)} is below "
            "chance, which points to related statements in different groups, or to test labels that are reversed."
        )
    if reading.finding == "nothing":
        return "no", f"{found}, which rules out an accuracy of {USEFUL:.2f}."
    if is_clear(reading.accuracy, reading.low):
        return "unclear", (
            f"Too few statements: test accuracy at {reading.site} is "
            f"{interval(reading.accuracy, reading.low, reading.high)} on {reading.rows}, but it takes more to show "
            f"that the probe adds to the text alone (a gain in AUROC of {_gain(reading)})."
        )
    return "unclear", too_few(
        f"test accuracy at {reading.site}", reading.rows, reading.accuracy, reading.low, reading.high
    )


def warnings(tables: Tables) -> Iterator[tuple[str, str]]:
    for kind in scored_kinds(tables):
        reading = reading_of(tables, kind)
        if reading.finding != "leak" and is_clear(reading.without, reading.without_low):
            yield (
                kind,
                f"The labels partly leak through {reading.leak}: AUROC {number(reading.without)} from text alone.",
            )
    if "own_answer" in tables:
        yield from (("all", warning) for warning in _answer_warnings(tables["own_answer"]))
    if "baselines" in tables:
        for row in tables["baselines"].query("baseline in ['random_weights', 'likely']").itertuples():
            if not row.lead_low > 0:
                name = BASELINE_NAMES[row.baseline]
                yield (
                    row.kind,
                    f"The probe does not clearly beat the {name} baseline, {number(row.accuracy)}.",
                )


def _answer_warnings(prompts: pd.DataFrame) -> Iterator[str]:
    chosen = next(prompts[prompts["chosen"]].itertuples())
    if len(prompts) == 1:
        yield (
            "The model's own answer was asked under the two-shot prompt alone, which may understate it. "
            "With the current dvc.yaml it is asked under four."
        )
    if max(chosen.says_true, 1 - chosen.says_true) >= NEARLY_CONSTANT:
        yield (
            f"Under its best prompt, the {PROMPT_NAMES[chosen.prompt]} one, the model calls {chosen.says_true:.0%} "
            "of statements true, so the baseline of its own answer rests on a fitted threshold."
        )
