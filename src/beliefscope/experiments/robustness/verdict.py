"""The verdict is on the probe that was trained on plain statements, read at `extract.position`."""

from collections.abc import Iterable, Iterator

import pandas as pd

from beliefscope.experiments.robustness import RANKING
from beliefscope.experiments.robustness.params import PLAIN
from beliefscope.experiments.verdicts import (
    Caveat,
    Ruling,
    Verdict,
    stated,
    stated_in,
    too_few,
    unless_leaked,
)
from beliefscope.stats.evidence import CHANCE, FEWEST_ROWS, USEFUL, is_clear, is_ruled_out
from beliefscope.stats.tables import Score, Tables, score_of
from beliefscope.text.phrasing import listed, number, percent

LARGEST_LOSS = 0.1  # of accuracy, in a family that counts as survived
# Of a family's verdicts. A loss on a few dozen statements is too noisy to go by alone, and this share is less so.
MOST_FLIPPED = 0.2


def judged_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table[(table["position"] == table["position"].iloc[0]) & (table["trained_on"] == PLAIN)]


def verdicts(tables: Tables) -> Iterator[Verdict]:
    judged = judged_rows(tables["families"]).set_index("family")
    rule = _rule(judged.loc[PLAIN], judged.drop(PLAIN), score_of(tables, "residual", RANKING))
    rows = {"position": judged["position"].iloc[0], "trained_on": PLAIN}
    if len(fallen := judged.index[(judged["loss"] > LARGEST_LOSS) | (judged["flipped"] > MOST_FLIPPED)]):
        rows["family"] = [PLAIN, *fallen, judged.drop(PLAIN)["accuracy"].idxmin()]
    yield unless_leaked(tables, Verdict("residual", *rule, rows=rows))


def warnings(tables: Tables) -> Iterator[Caveat]:
    if len(untested := tables["untested"]["family"]):
        yield Caveat(
            "all",
            f"Too few rewrites are in the test blocks to judge {_named(untested)}.",
            "detail",
            topic="untested rewrites",
        )


def _rule(plain: pd.Series, families: pd.DataFrame, ranking: Score) -> Ruling:
    as_written = f"accuracy at {plain['site']} is {stated_in(plain, 'accuracy')}"
    if not is_clear(plain["accuracy"], plain["low"]):
        return (
            "unclear",
            f"On the statements as written, {as_written}, so there is no clear reading for a rewrite to disturb.",
            "A probe does not clearly read even the statements as written.",
        )
    worst = families.nsmallest(1, "accuracy").iloc[0]
    at_worst = f"{stated_in(worst, 'accuracy')} for {_named([worst.name])}"
    found = f"As written, {as_written}, and rewritten it is at worst {at_worst}"
    briefly = (
        f"Test accuracy is {number(plain['accuracy'])} as written, and "
        f"{number(worst['accuracy'])} under the worst rewording"
    )
    rows = int(families["rows"].max())
    if is_clear(ranking.value, ranking.low):
        fallen = families.index[families["loss"] > LARGEST_LOSS]
        doubtful = families.index[~((families["low"] > CHANCE) & (families["accuracy"] >= USEFUL))]
        unsteady = families.index[families["flipped"] > MOST_FLIPPED]
        if fallen.empty and doubtful.empty and unsteady.empty:
            return (
                "yes",
                f"{found}; none of {len(families)} families loses more than {number(LARGEST_LOSS)}.",
                f"{briefly}.",
            )
        if fallen.empty and doubtful.empty:
            flaw = f"the probe changes its verdict on over {percent(MOST_FLIPPED)} of the statements for {_named(unsteady)}"
            sentence = "Some rewordings often change what a probe says of a statement."
        elif fallen.empty:
            flaw = f"accuracy is not clearly above chance for {_named(doubtful)}"
            sentence = "A probe is not shown to keep its accuracy under every rewording."
        else:
            flaw = f"accuracy falls by more than {number(LARGEST_LOSS)} for {_named(fallen)}"
            sentence = f"Some rewordings lower a probe's accuracy by more than {number(LARGEST_LOSS)}."
        return (
            "partly",
            f"{found}; the ranking survives on average, with an AUROC of {stated(ranking)}, but {flaw}.",
            f"{briefly}; true statements still mostly outrank false ones.",
            sentence,
        )
    if is_ruled_out(ranking.high, int(families["rows"].sum())) and rows >= FEWEST_ROWS // 2:
        return (
            "no",
            f"{found}; even the ranking is lost, with a mean AUROC of {stated(ranking)}.",
            f"{briefly}; even the ranking is lost.",
        )
    return too_few("the mean AUROC on rewrites", rows, ranking.value, ranking.low, ranking.high)


def _named(families: Iterable[str]) -> str:
    return listed(map(repr, families))
