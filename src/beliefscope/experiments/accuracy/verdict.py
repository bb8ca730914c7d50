"""Yes needs a probe that adds to what the text and the statement's likelihood give, at a site beyond luck."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from beliefscope.experiments.accuracy.params import BASELINE_NAMES
from beliefscope.experiments.prompt_formats import PROMPT_NAMES
from beliefscope.experiments.verdicts import (
    Caveat,
    Ruling,
    Verdict,
    reading_of,
    scored_kinds,
    stated_in,
    too_few,
)
from beliefscope.stats.evidence import CHANCE, NEARLY_CONSTANT, SIGNIFICANCE, USEFUL, adds, is_clear
from beliefscope.stats.tables import Tables, score_of
from beliefscope.text.phrasing import listed, number


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for kind in scored_kinds(tables):
        reading = reading_of(tables, kind)
        if reading.finding == "truth":
            yield Verdict(kind, *_with_truth_found(tables, reading), site=reading.site)
        else:
            yield _without_truth_found(reading)


def _accuracy(reading: Any) -> str:
    return f"Test accuracy at {reading.site} is {stated_in(reading, 'accuracy')}"


def _reads(reading: Any) -> str:
    return f"A probe at {reading.site} tells true from false with a test accuracy of {stated_in(reading, 'accuracy')}"


def _with_truth_found(tables: Tables, reading: Any) -> Ruling:
    found, p = _accuracy(reading), score_of(tables, reading.kind, "permutation_p").value
    beyond = (
        f"{stated_in(reading, 'gain')} of AUROC to the text alone (likelihood is not among the baselines)"
    )
    if "beyond_likelihood" in tables:
        row = tables["beyond_likelihood"].set_index("kind").loc[reading.kind]
        if not adds(row.gain, row.gain_low):
            return (
                "partly",
                f"{found}, beyond what the text gives, but the probe adds only {stated_in(row, 'gain')} of AUROC to the "
                f"text and its likelihood ({number(row.without)}), so it may read plausibility.",
                f"{_reads(reading)}, but may only read plausibility.",
            )
        beyond = f"{stated_in(row, 'gain')} of AUROC to what the text and its likelihood give ({number(row.without)})"
    if p > SIGNIFICANCE:
        return (
            "partly",
            f"{found}, beyond what the text gives, but only this site is shown to read truth, since the sweep "
            f"as a whole is not beyond luck (p = {number(p, 3)}).",
            f"{_reads(reading)}, but no other site is shown to.",
        )
    return (
        "yes",
        f"{found}, and the probe adds {beyond}.",
        f"{_reads(reading)}, more than the wording explains.",
    )


def _without_truth_found(reading: Any) -> Verdict:
    found = _accuracy(reading)
    if reading.finding == "one_domain":
        return Verdict(
            reading.kind,
            "partly",
            f"{found} in the domain {reading.domain!r}, but {number(reading.elsewhere)} in the others.",
            f"{_reads(reading)}, but only in {reading.domain!r}.",
            site=reading.site,
        )
    if reading.finding == "leak":
        return Verdict(
            reading.kind,
            "unclear",
            f"{found}, but the labels leak through {reading.leak}: the text alone has an AUROC of "
            f"{number(reading.without)} and the probe adds {stated_in(reading, 'gain')}, "
            "so it takes data without the leak, or far more of it.",
            f"The labels leak through {reading.leak}, and a probe is not shown to read more than that.",
        )
    if reading.finding == "inverted":
        return Verdict(
            reading.kind,
            "unclear",
            f"{found} and its AUROC {stated_in(reading, 'auroc')} is below "
            "chance, which points to related statements in different groups, or to test labels that are reversed.",
            "A probe ranks false test statements above true ones, which points to a fault in the data.",
        )
    if reading.finding == "nothing":
        return Verdict(
            reading.kind,
            "no",
            f"{found}, which rules out an accuracy of {USEFUL:.2f}.",
            f"The chosen probe's test accuracy is {stated_in(reading, 'accuracy')}, and chance is 0.50.",
        )
    if is_clear(reading.accuracy, reading.low):
        return Verdict(
            reading.kind,
            "unclear",
            f"Too few statements: test accuracy at {reading.site} is "
            f"{stated_in(reading, 'accuracy')} on {reading.rows}, but it takes more to show "
            f"that the probe adds to the text alone (a gain in AUROC of {stated_in(reading, 'gain')}).",
            f"{_reads(reading)}, but is not shown to beat the text alone.",
            site=reading.site,
        )
    what = f"test accuracy at {reading.site}"
    return Verdict(reading.kind, *too_few(what, reading.rows, reading.accuracy, reading.low, reading.high))


def warnings(tables: Tables) -> Iterator[Caveat]:
    if read := [kind for kind in scored_kinds(tables) if reading_of(tables, kind).finding == "truth"]:
        yield from _narrowness(tables, read)
    if "own_answer" in tables:
        yield from _answer_warnings(tables["own_answer"])
    if "baselines" in tables:
        for row in tables["baselines"].query("baseline in ['random_weights', 'likely']").itertuples():
            if not row.lead_low > 0:
                yield Caveat(
                    row.kind,
                    f"The probe does not clearly beat the {BASELINE_NAMES[row.baseline]} baseline, whose test "
                    f"accuracy is {number(row.accuracy)}.",
                    "undermines",
                    topic="weak lead over a control",
                    evidence="baselines",
                    rows={"baseline": row.baseline},
                )


def _narrowness(tables: Tables, kinds: list[str]) -> Iterator[Caveat]:
    """What a good accuracy over all statements can hide."""
    domains = tables["domains"].dropna(subset="low")
    # A small domain may miss chance for want of rows, so it must also be clearly below the whole.
    overall = domains["kind"].map(tables["probe/reading"].set_index("kind")["low"])
    is_unread = ((domains["low"] <= CHANCE) & (domains["high"] < overall)).groupby(domains["domain"]).all()
    if is_unread.any():
        unread = listed(map(repr, is_unread.index[is_unread]))
        yield Caveat(
            "all",
            f"It depends on the topic: at {listed(tables['probe/reading']['site'])}, Accuracy's probes do clearly "
            f"worse on {unread}, and may be at chance there.",
            topic="unread topics",
            evidence="domains",
            rows={"domain": is_unread.index[is_unread].tolist()},
        )
    for row in tables.get("baselines", pd.DataFrame()).itertuples():
        if row.kind in kinds and row.baseline == "log_probability" and not row.lead_low > 0:
            gain = tables["beyond_likelihood"].set_index("kind").loc[row.kind]
            yield Caveat(
                row.kind,
                f"A statement's likelihood alone has a test accuracy of {number(row.accuracy)}. The probe "
                + ("adds to it, but " if adds(gain.gain, gain.gain_low) else "")
                + "does not clearly beat it.",
                topic="likelihood",
                evidence="baselines",
                rows={"baseline": row.baseline},
            )


def _answer_warnings(prompts: pd.DataFrame) -> Iterator[Caveat]:
    chosen = next(prompts[prompts["chosen"]].itertuples())
    if len(prompts) == 1:
        yield Caveat(
            "all",
            "The model's own answer was asked under the two-shot prompt alone, which may understate it. "
            "`accuracy.answer_formats` adds others.",
            "detail",
            topic="one prompt",
        )
    if max(chosen.says_true, 1 - chosen.says_true) >= NEARLY_CONSTANT:
        yield Caveat(
            "all",
            f"Asked directly under its best prompt, the {PROMPT_NAMES[chosen.prompt]} one, the model calls "
            f"{chosen.says_true:.0%} of statements true. So its own answer is scored with a fitted threshold.",
            topic="constant answer",
            evidence="own_answer",
            rows={"chosen": True},
        )
