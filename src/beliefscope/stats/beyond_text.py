"""Could the text alone explain an experiment's result, on that experiment's own statements and forms?"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.probes.base import Floats
from beliefscope.stats.increment import FIGURES, increment, stacked_out_of_fold
from beliefscope.stats.splits import block_folds, has_both_labels, rows_to_fit
from beliefscope.stats.surface import surface_logits
from beliefscope.stats.tables import Tables, Unsupported

COLUMNS = ["kind", "form", "leak", *FIGURES]


def beyond_text(
    rows: pd.DataFrame, signal: pd.DataFrame, forms: Collection[str] = ("affirmative",)
) -> Tables:
    """For each kind and form, what the signal adds to models of the text. A form with too few rows is left out.

    `signal` has a `logit` for the `kind` and `id` of held-out statements. Several for one statement are averaged.
    """
    logits = signal.groupby(["id", "kind"], sort=False)["logit"].mean().unstack()
    table = []
    for form in forms:
        held = rows[(rows["form"] == form) & rows["id"].isin(logits.dropna().index)]
        with suppress(Unsupported):
            if has_both_labels(held):
                table += _compare(rows_to_fit(rows, [form]), held, logits.loc[held["id"]])
    return {"beyond_text": pd.DataFrame(table, columns=COLUMNS)}


def _compare(develop: pd.DataFrame, held: pd.DataFrame, logits: pd.DataFrame) -> list[dict[str, Any]]:
    """The text's models are fitted on develop. They are combined with the signal out of fold, on the held-out rows."""
    folds = block_folds(held)
    both = pd.concat([develop, held], ignore_index=True)
    surface, leak = surface_logits(both, np.repeat([0, -1], [len(develop), len(held)]))
    text = surface.iloc[len(develop) :].add_prefix("from_")
    known = both.iloc[len(develop) :].join(text)
    without = stacked_out_of_fold(known, list(text), folds)

    def with_signal(own: pd.Series) -> Floats:
        return stacked_out_of_fold(known.assign(logit=own.to_numpy()), [*text, "logit"], folds)

    return [
        {"kind": kind, "form": held["form"].iloc[0], "leak": leak}
        | increment(held, without, with_signal(own))
        for kind, own in logits.items()
    ]
