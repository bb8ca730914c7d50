"""Hold out whole domains, since a detector is used on topics that it was not trained on."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from beliefscope.corpus.english.polarity import AFFIRMING, DENYING, MIXED, polarity_of
from beliefscope.experiments.export.natural import NO_CLAIM
from beliefscope.stats.splits import block_folds, has_both_labels

FEWEST_DOMAINS, MOST_PARTS = 3, 6
IN_NO_PART = -1


def with_parts(rows: pd.DataFrame, folds: int) -> pd.DataFrame:
    """Adds `trains`, `part` and `is_new_domain`. A row is scored by a probe that was fitted without its part.

    With too few domains, the parts are folds of blocks, and the test rows are in none.
    """
    trains = (rows["role"] != "test") & rows["for_training"]
    train = rows[trains & (rows["family"] != NO_CLAIM)]
    names = sorted(train["domain"].unique())
    part = rows["domain"].map({name: index % MOST_PARTS for index, name in enumerate(names)})
    part = part.where(rows["family"] != NO_CLAIM).fillna(IN_NO_PART).astype(int)
    by_domain = len(names) >= FEWEST_DOMAINS and _leave_enough(train, part[train.index].to_numpy())
    if not by_domain:
        part = pd.Series(block_folds(train, folds), train.index).reindex(rows.index, fill_value=IN_NO_PART)
    return rows.assign(trains=trains, part=part, is_new_domain=by_domain | ~rows["domain"].isin(names))


def polarity_rows(train: pd.DataFrame, one_probe: bool) -> dict[str, NDArray[np.bool_]]:
    """By polarity, the rows that its probe is fitted to. MIXED comes first, and has all. One with too few is left out."""
    polarities, found = (
        train["statement"].map(polarity_of).to_numpy(),
        {MIXED: np.ones(len(train), dtype=bool)},
    )
    for polarity in () if one_probe else (AFFIRMING, DENYING):
        own = train[polarities == polarity]
        if len(own) and _leave_enough(own, own["part"].to_numpy()):
            found[polarity] = polarities == polarity
    return found


def _leave_enough(train: pd.DataFrame, parts: NDArray[np.int64]) -> bool:
    return all(has_both_labels(train[parts != part]) for part in np.unique(parts))
