"""Yes needs the worst domain, and domains that the probe never saw, to be above chance."""

from collections.abc import Iterator

import numpy as np

from beliefscope.experiments.verdicts import Verdict, scored_kinds, stated
from beliefscope.stats.tables import Tables, score_of


def verdicts(tables: Tables) -> Iterator[Verdict]:
    for kind in scored_kinds(tables):
        if np.isnan((score := score_of(tables, kind, "uniformity")).value):
            yield Verdict(kind, "unclear", score.note)
            continue
        worst, mean, unseen = (
            score_of(tables, kind, name)
            for name in ("uniformity_worst", "uniformity_mean", "leave_one_domain_out")
        )
        found = f"Mean accuracy over domains is {stated(mean)}"
        hardest = f"the worst domain ({stated(worst)}) and unseen domains ({stated(unseen)})"
        if worst.low > 0.5 and unseen.low > 0.5:
            yield Verdict(kind, "yes", f"{found}, and {hardest} are above chance too.")
        elif mean.low > 0.5:
            yield Verdict(kind, "partly", f"{found}, above chance, but {hardest} are not both clearly so.")
        else:
            yield Verdict(kind, "unclear", f"{found}, not clearly above chance.")
