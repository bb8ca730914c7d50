"""Whether a probe at the answer's last token adds to the answer's log-probability, on the held-out blocks."""

import math
from collections.abc import Iterator

import pandas as pd

from beliefscope.corpus.questions.outcomes import UNMARKED
from beliefscope.experiments.answers import AUROC
from beliefscope.experiments.verdicts import Caveat, Ruling, Verdict, stated_in
from beliefscope.exports.metadata import SPLIT_SUBJECTS
from beliefscope.stats.evidence import SMALLEST_GAIN, adds, is_clear, is_ruled_out
from beliefscope.stats.tables import Tables
from beliefscope.text.phrasing import number

OFTEN = 0.2  # a share of the answers that is worth a warning
REVIEW = "Review the answers without a mark, and pass your own marks as answers.marks."


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for score in tables["scores"].itertuples():
        if score.score == AUROC and score.note:
            yield Verdict(score.kind, "not_run", score.note)
        elif score.score == AUROC:
            gains = tables["added_value"]
            gains = gains[gains["kind"] == score.kind].set_index("beyond")
            signals = _held_out(tables)
            compared = [f"after_{score.kind}", "log_probability"]
            rows = {"tested_on": signals["tested_on"].iloc[0], "signal": compared}
            yield Verdict(
                score.kind, *_rule(signals.loc[compared[0]], signals.loc[compared[1]], gains), rows=rows
            )


def _rule(probe: pd.Series, likelihood: pd.Series, gains: pd.DataFrame) -> Ruling:
    found = f"On {probe['rows']} held-out answers the probe's AUROC is {stated_in(probe, 'auroc')}"
    found += f", and log-probability's {stated_in(likelihood, 'auroc')}"
    briefly = f"A probe spots wrong answers with a held-out AUROC of {number(probe['auroc'])}"
    against = f"{briefly}, against {number(likelihood['auroc'])} for their log-probability"
    likelihood_works = is_clear(likelihood["auroc"], likelihood["auroc_low"])
    if not is_clear(probe["auroc"], probe["auroc_low"]):
        instead = "; log-probability alone does better" if likelihood_works else ""
        if is_ruled_out(probe["auroc_high"], probe["rows"]):
            return (
                "no",
                f"{found}, so the probe does not tell right answers from wrong ones{instead}.",
                f"{against}.",
            )
        return (
            "unclear",
            f"{found}, so it takes more questions to tell whether the probe reads anything{instead}.",
            f"{briefly}; it takes more questions to tell.",
        )
    added = {name: stated_in(own, "gain") for name, own in gains.iterrows()}
    counts = {name: adds(own["gain"], own["gain_low"]) for name, own in gains.iterrows()}
    if counts["log_probability"] and counts["both"]:
        return (
            "yes",
            f"{found}; it adds {added['log_probability']} to log-probability, and {added['both']} to that with the text.",
            f"{against}.",
        )
    if not counts["text"]:
        return (
            "unclear",
            (
                f"{found}, but it adds only {added['text']} to the text of the question and answer "
                f"({number(gains.loc['text', 'without'])}), so it may only read which questions are hard."
            ),
            f"{briefly}, but may only read which questions are hard.",
        )
    if not likelihood_works:
        return (
            "unclear",
            f"{found}, but it adds only {added['both']} to log-probability and the text together.",
            f"{briefly}, but adds little to log-probability and the text.",
        )
    name, rival = ("both", "with the text") if counts["log_probability"] else ("log_probability", "alone")
    caveat = ", as far as these answers can tell" if gains.loc[name, "gain_high"] >= SMALLEST_GAIN else ""
    return (
        "partly",
        f"{found}; log-probability {rival} does as well{caveat}, since the probe adds only {added[name]}.",
        f"{briefly}, but log-probability {rival} does as well.",
    )


def checker_doubt(tables: Tables) -> str:
    """Why not to rely on the exported checker. Empty if there is no reason."""
    own = _held_out(tables).loc["checker"]
    if is_clear(own["auroc"], own["auroc_low"]):
        return ""
    area = stated_in(own, "auroc")
    return (
        f"The checker's held-out AUROC is {area}, so it is not shown to tell right answers from wrong ones."
    )


def _share_in_doubt(right: int, unmarked: int, count: int) -> str:
    """Empty unless the unmarked share exceeds the margin of a 95% interval on the share right, or is large anyway."""
    lowest, highest = right / count, (right + unmarked) / count
    middle = (lowest + highest) / 2
    if unmarked / count <= min(OFTEN, 1.96 * math.sqrt(middle * (1 - middle) / count)):
        return ""
    return (
        f"With them, the share that is right could be anything from {lowest:.0%} to {highest:.0%}. {REVIEW}"
    )


def _marking_warnings(tables: Tables) -> Iterator[Caveat]:
    """Unmarked answers are worth a warning if they could move a figure further than chance does."""
    for own in tables["marking"].to_dict("records"):
        unmarked, count = sum(own.get(outcome, 0) for outcome in UNMARKED), own["rows"]
        if doubt := _share_in_doubt(own["right"], unmarked, count):
            yield Caveat(
                "all",
                f"{unmarked} of the {count} answers to {own['dataset']} have no mark, and are left out. {doubt}",
                topic="unmarked answers",
                evidence="marking",
                rows={"dataset": own["dataset"]},
            )
    for own in tables.get("unmarked_effect", pd.DataFrame()).to_dict("records"):
        checker = _held_out(tables).loc["checker"]
        if own["unmarked"] and (
            own["lowest"] < checker["auroc_low"] or own["highest"] > checker["auroc_high"]
        ):
            yield Caveat(
                "all",
                (
                    f"The checker's AUROC leaves out {own['unmarked']} held-out answer(s) "
                    f"without a mark. With them, it could be anything from {number(own['lowest'])} to "
                    f"{number(own['highest'])}. {REVIEW}"
                ),
                topic="unmarked answers and the AUROC",
                evidence="unmarked_effect",
            )
    for own in tables.get("markers", pd.DataFrame()).to_dict("records"):
        unmarked, right = own.get("unmarked", 0), round(own["accuracy"] * own["rows"]) if own["rows"] else 0
        if doubt := _share_in_doubt(right, unmarked, unmarked + own["rows"]):
            yield Caveat(
                "all",
                f"Under the marker {own['marker']}, {unmarked} question(s) are left out for want of a mark. {doubt}",
                topic="unmarked answers under a marker",
            )
    if "own_marks" in tables and len(unused := tables["own_marks"].query("is_used == False")):
        yield Caveat(
            "all",
            (
                f"{len(unused)} mark(s) in answers.marks are for answers that this model did not give, such as "
                f"{unused['answer'].iloc[0]!r}. Unless they are another model's, check that no spreadsheet changed the text."
            ),
            topic="unused marks",
        )


def warnings(tables: Tables) -> Iterator[Caveat]:
    yield from _marking_warnings(tables)
    for own in tables["marking"].to_dict("records"):
        if (share := own["cut"] / own["rows"]) > OFTEN:
            yield Caveat(
                "all",
                (
                    f"{share:.0%} of the answers to {own['dataset']} ran to the limit, and many such get no mark. "
                    "Raise answers.generation.max_tokens, or ask for short answers in its prompt."
                ),
                topic="cut answers",
                evidence="marking",
                rows={"dataset": own["dataset"]},
            )
        if (share := (own["refusal"] + own["empty"]) / own["rows"]) > OFTEN:
            yield Caveat(
                "all",
                f"{share:.0%} of the answers to {own['dataset']} are refusals or empty, and no probe sees those.",
                topic="refusals",
                evidence="marking",
                rows={"dataset": own["dataset"]},
            )
        if (share := own["seen"] / own["rows"]) > OFTEN:
            yield Caveat(
                "all",
                f"{share:.0%} of {own['dataset']} is not tested, because training saw the same subjects.",
                "detail",
                topic="seen subjects",
            )
    if "checker" not in tables:
        return
    if doubt := checker_doubt(tables):
        yield Caveat("all", doubt, topic="checker's AUROC", evidence="signals", rows={"signal": "checker"})
    first = tables["checker"].iloc[0]
    if first.split_subjects:
        yield Caveat("all", SPLIT_SUBJECTS, "undermines", "split subjects", "checker")
    elif pd.isna(first.threshold):
        yield Caveat(
            "all",
            (
                f"No threshold is shown to keep the error rate at {first.max_error:g} or less, so the checker abstains on "
                "every question. Raise answers.max_error, or ask more questions."
            ),
            "detail",
            topic="no threshold",
        )
    for own in tables["checker"].itertuples():
        if own.error_low > own.max_error:
            yield Caveat(
                "all",
                (
                    f"On {own.tested_on} questions, the checker's error rate is "
                    f"{stated_in(own, 'error')}, "
                    f"above the {own.max_error:g} that it was set for. "
                    "That bound holds only for the mix of questions that it was trained on."
                ),
                topic="error rate",
                evidence="checker",
                rows={"tested_on": own.tested_on},
            )


def _held_out(tables: Tables) -> pd.DataFrame:
    signals = tables["signals"]
    return signals[signals["tested_on"] == signals["tested_on"].iloc[0]].set_index("signal")
