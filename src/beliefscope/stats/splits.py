"""Folds and reseeded splits. They move whole blocks, so no statement or part of one is on both sides."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from beliefscope.stats.tables import Unsupported

MIN_ROWS = 5  # of each label, to fit or to test
LARGE_GROUP = 10  # statements


def in_role(rows: pd.DataFrame, role: str) -> pd.DataFrame:
    """An experiment's datasets for testing serve the test role, and those for training the others."""
    return rows[(rows["role"] == role) & rows["for_test" if role == "test" else "for_training"]]


def has_both_labels(rows: pd.DataFrame, least: int = MIN_ROWS) -> bool:
    label = rows["label"].to_numpy()
    return bool(min((label == 0).sum(), (label == 1).sum()) >= least)


def require_both_labels(rows: pd.DataFrame, what: str, least: int = MIN_ROWS) -> None:
    if not has_both_labels(rows, least):
        true = int(rows["label"].sum())
        raise Unsupported(
            f"Too few statements: {what} hold {true} true and {len(rows) - true} false, "
            f"and {least} of each are needed."
        )


def require_groups(rows: pd.DataFrame, role: str) -> None:
    """Where a role lacks statements only because a few subjects hold them all, more statements would not help."""
    sizes = rows.loc[rows["form"] == "affirmative", "cluster"].value_counts()
    if len(sizes) and sizes.mean() >= LARGE_GROUP and not has_both_labels(in_role(rows, role)):
        raise Unsupported(
            f"Too few groups: the {sizes.sum():,} statements are about only {len(sizes)} subject(s), such as "
            f"{sizes.index[0]!r}, and a subject is never split, which leaves too few for the {role} blocks. "
            "Add a `group` column that tells the subjects apart."
        )


def rows_to_fit(rows: pd.DataFrame, forms: Collection[str] = ("affirmative",)) -> pd.DataFrame:
    """The statements of these forms in the develop blocks."""
    require_groups(rows, "develop")
    develop = in_role(rows[rows["form"].isin(forms)], "develop")
    require_both_labels(develop, "the develop blocks")
    return develop


def develop_and_test(rows: pd.DataFrame, forms: Collection[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    require_groups(rows, "test")
    test = in_role(rows[rows["form"].isin(forms)], "test")
    require_both_labels(test, "the test blocks")
    return rows_to_fit(rows, forms), test


def block_folds(rows: pd.DataFrame, count: int = 5) -> NDArray[np.int64]:
    """The fold of each row. With fewer blocks than `count`, each block is a fold."""
    folds = np.unique(rows["block"], return_inverse=True)[1] % count
    if not all(has_both_labels(rows[folds != fold], 1) for fold in np.unique(folds)):
        raise Unsupported(
            "Too few groups: the training statements cannot be split into folds with both labels. "
            "If they are about many subjects, name those in a `group` column."
        )
    return folds


def folds_among(rows: pd.DataFrame, chosen: ArrayLike, count: int = 5) -> NDArray[np.int64]:
    """The `block_folds` of the rows where `chosen` is true, and −1 for the others."""
    folds, chosen = np.full(len(rows), -1), np.asarray(chosen)
    folds[chosen] = block_folds(rows[chosen], count)
    return folds


def reseeded(
    rows: pd.DataFrame, share: float, seeds: int
) -> Iterator[tuple[int, pd.DataFrame, pd.DataFrame]]:
    """(seed, training rows, test rows). Sites were chosen on develop, so its blocks are never tested on."""
    is_unseen = rows.get("is_unseen", False)  # these rows are tested under every seed
    outside = np.unique(rows.loc[(rows["role"] != "develop") & ~np.asarray(is_unseen), "block"])
    if len(outside) == 0:
        raise Unsupported(
            "Too few groups: every statement is in the develop blocks, so none can be tested. "
            "If they are about many subjects, name those in a `group` column."
        )
    size = int(np.clip(round(share * rows["block"].nunique()), 1, len(outside)))
    for seed in range(seeds):
        held = rows["block"].isin(np.random.default_rng(seed).choice(outside, size, replace=False))
        yield seed, rows[~held & rows["for_training"]], rows[(held | is_unseen) & rows["for_test"]]


def can_train(rows: pd.DataFrame, needs_negations: bool) -> bool:
    """Whether a probe can be fitted to these rows. Some probes need statements beside their negations."""
    if needs_negations and rows.loc[rows["form"] == "negation", "parent"].isin(rows["id"]).sum() < 2:
        return False
    return has_both_labels(rows)


def require_reseeded_split(rows: pd.DataFrame, share: float, seeds: int, needs_negations: bool) -> None:
    """At least one seed must leave enough rows to train on, and some to test on."""
    if not any(
        can_train(train, needs_negations) and len(test) for _, train, test in reseeded(rows, share, seeds)
    ):
        needs = " and their negations" if needs_negations else ""
        raise Unsupported(f"Too few statements{needs} to train and test a probe on reseeded splits.")
