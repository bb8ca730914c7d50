"""The verdict rests on domains that neither the probe nor the choice of its site has seen."""

from collections.abc import Iterator

import pandas as pd
from scipy.stats import ttest_1samp

from beliefscope.experiments.verdicts import (
    Ruling,
    Verdict,
    scored_kinds,
    stated,
    stated_in,
    too_few,
    unless_leaked,
)
from beliefscope.stats.evidence import CHANCE, USEFUL, is_clear, is_ruled_out
from beliefscope.stats.tables import Score, Tables, score_of
from beliefscope.text.phrasing import interval, listed

# Each further domain's own direction points along the first's one time in two, so all of 6 agree by luck 1 time in 32.
FEWEST_DOMAINS = 6


def verdicts(tables: Tables) -> Iterator[Verdict]:
    unseen = tables.get("unseen_domains", pd.DataFrame({"kind": []}))
    for kind in scored_kinds(tables):
        mean = score_of(tables, kind, "leave_one_domain_out")
        yield unless_leaked(tables, Verdict(kind, *_rule(mean, unseen[unseen["kind"] == kind])))


def _rule(mean: Score, domains: pd.DataFrame) -> Ruling:
    if domains.empty:
        return (
            "unclear",
            "Too few statements: no domain can be tested with a probe from the others.",
            "Too few statements: no domain can be tested on its own.",
        )
    found = f"On a domain that the probe never saw, mean accuracy is {stated(mean)}"
    briefly = f"Test accuracy on an unseen domain is {stated(mean)}"
    if is_clear(mean.value, mean.low):
        doubtful = domains.loc[~(domains["low"] > CHANCE), "domain"]
        if doubtful.empty and len(domains) < FEWEST_DOMAINS:
            return (
                "partly",
                f"{found}, and above chance in each, but among only {len(domains)} domains their own directions may "
                f"overlap by luck, so it takes {FEWEST_DOMAINS} to speak for new ones.",
                f"{briefly}, but these are too few domains to speak for new ones.",
                "A probe carries over between these domains, but they are too few to speak for new ones.",
            )
        if doubtful.empty:
            worst = domains.loc[domains["accuracy"].idxmin()]
            return (
                "yes",
                f"{found}, and even the worst, {worst['domain']!r}, has {stated_in(worst, 'accuracy')}.",
                f"{briefly}, and above chance in each.",
            )
        if len(doubtful) < len(domains):
            return _for_some_domains(found, briefly, domains["accuracy"], doubtful)
        return (
            "unclear",
            f"Too few statements: the mean over unseen domains is {stated(mean)}, but none is clear alone.",
            f"{briefly}, but no single domain is clear.",
        )
    if is_ruled_out(mean.high, domains["rows"].sum()):
        # A shared direction needs two domains. In one alone, a probe fitted to noise may point its way by chance.
        if len(read := domains.loc[domains["low"] > USEFUL, "domain"]) > 1:
            return (
                "unclear",
                (
                    f"{found}, and the transfer to {listed(map(repr, read))} may be a chance overlap of directions, "
                    "which more domains would settle."
                ),
                f"{briefly}; a few domains do better, perhaps by luck.",
            )
        return "no", f"{found}, which rules out {USEFUL:.2f}.", f"{briefly}, and chance is 0.50."
    return too_few("mean accuracy on unseen domains", domains["rows"].sum(), mean.value, mean.low, mean.high)


def _for_some_domains(found: str, briefly: str, accuracies: pd.Series, doubtful: pd.Series) -> Ruling:
    """A probe may point along a domain's own direction by chance, or against it. So here each domain counts once."""
    low, high = ttest_1samp(accuracies, CHANCE).confidence_interval()
    names = listed(map(repr, doubtful))
    if low > CHANCE:
        return (
            "partly",
            f"{found}, but it is not clearly above chance on {names}.",
            f"{briefly}, but may be chance for {names}.",
        )
    return (
        "unclear",
        (
            f"{found}, but it is not shown on {names}, and the domains differ so much that the mean over them, "
            f"{interval(accuracies.mean(), max(low, 0), min(high, 1))}, may be a chance overlap of directions."
        ),
        f"{briefly}, but that may be luck.",
    )
