"""Folds and reseeded splits. They move whole blocks, so no statement or part of one is on both sides."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from beliefscope.criteria.results import Unsupported

MIN_ROWS = 5  # of each label, to fit or to test


def in_role(rows: pd.DataFrame, role: str) -> pd.DataFrame:
    """An experiment's datasets for testing serve the test role, and those for training the others."""
    return rows[(rows["role"] == role) & rows["for_test" if role == "test" else "for_training"]]


def has_both_labels(rows: pd.DataFrame, least: int = MIN_ROWS) -> bool:
    return bool(min((rows["label"] == 0).sum(), (rows["label"] == 1).sum()) >= least)


def require_both_labels(rows: pd.DataFrame, what: str, least: int = MIN_ROWS) -> None:
    if not has_both_labels(rows, least):
        true = int(rows["label"].sum())
        raise Unsupported(
            f"Too few statements: {what} hold {true} true and {len(rows) - true} false, "
            f"and {least} of each are needed."
        )


def block_folds(rows: pd.DataFrame, count: int = 5) -> NDArray[np.int64]:
    """[row] its fold. With fewer blocks than `count`, each block is a fold."""
    folds = np.unique(rows["block"], return_inverse=True)[1] % count
    if not all(has_both_labels(rows[folds != fold], 1) for fold in np.unique(folds)):
        raise Unsupported(
            "Too few groups: the training statements cannot be split into folds with both labels."
        )
    return folds


def reseeded(
    rows: pd.DataFrame, share: float, seeds: int
) -> Iterator[tuple[int, pd.DataFrame, pd.DataFrame]]:
    """(seed, training rows, test rows). Sites were chosen on develop, so its blocks are never tested on."""
    outside = np.unique(rows.loc[rows["role"] != "develop", "block"])
    if len(outside) == 0:
        raise Unsupported("Too few groups: every statement is in the develop blocks, so none can be tested.")
    size = int(np.clip(round(share * rows["block"].nunique()), 1, len(outside)))
    for seed in range(seeds):
        held = rows["block"].isin(np.random.default_rng(seed).choice(outside, size, replace=False))
        yield seed, rows[~held & rows["for_training"]], rows[held & rows["for_test"]]
