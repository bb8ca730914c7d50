"""Compare the probes with the baselines, on answers that none of them was fitted on."""

from collections.abc import Iterator, Sequence
from itertools import product

import pandas as pd

from beliefscope.experiments.answers.rows import TRANSFER, held_out
from beliefscope.stats.estimates import auroc, auroc_of, difference, estimate, units
from beliefscope.stats.increment import increment, stacked
from beliefscope.stats.splits import folds_among, has_both_labels
from beliefscope.stats.surface import surface_logits

HELD_OUT = "held out"  # all the training sets together
LIKELIHOODS = ["log_probability", "mean_log_probability"]


def evaluation_sets(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The held-out answers, then those of each training set if there are several, then each set for transfer."""
    own = held_out(rows)
    yield HELD_OUT, own
    if own["dataset"].nunique() > 1:
        yield from own.groupby("dataset")
    yield from rows[rows["role"] == TRANSFER].groupby("dataset")


def compared(rows: pd.DataFrame, signals: Sequence[str]) -> pd.DataFrame:
    """Each signal's AUROC on each set, with the checker's paired lead over it."""
    table = []
    for name, own in evaluation_sets(rows):
        for signal in signals if has_both_labels(own) else ():
            lead = estimate(difference(auroc(own, own["checker"]), auroc(own, own[signal])), units(own))
            figures = auroc_of(own, own[signal]).columns("auroc") | lead.columns("lead")
            table.append({"tested_on": name, "signal": signal, **figures, "rows": len(own)})
    return pd.DataFrame(table)


def added_value(rows: pd.DataFrame, kinds: Sequence[str], folds: int) -> pd.DataFrame:
    """The AUROC that each kind's probe adds to log-probability, to the text, and to both.

    The text is the question with its answer: its domain and words tell which questions are hard, without any model.
    """
    rows = rows[rows["for_training"]]
    is_develop = (rows["role"] == "develop").to_numpy()
    fold = folds_among(rows, is_develop, folds)
    text, _ = surface_logits(rows.assign(statement=rows["question"] + " " + rows["answer"]), fold)
    rows, columns = rows.join(text.add_prefix("text_")), list(text.add_prefix("text_"))
    bases = {"log_probability": LIKELIHOODS, "text": columns, "both": [*LIKELIHOODS, *columns]}
    table = []
    for kind, (name, base) in product(kinds, bases.items()):
        without, with_probe = (stacked(rows, used)[~is_develop] for used in (base, [*base, f"after_{kind}"]))
        table.append({"kind": kind, "beyond": name, **increment(rows[~is_develop], without, with_probe)})
    return pd.DataFrame(table)
