"""Cross-validated logistic regression at many sites at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from beliefscope.errors import InputError
from beliefscope.probes.solver import solve

CHUNK_VALUES = 2**22  # activations fitted together


def sweep_logistic(x: ArrayLike, y: ArrayLike, folds: ArrayLike, C: float = 1.0) -> NDArray[np.float64]:
    """x [row, site, dim], y [row] of 0 and 1, folds [row] → out-of-fold accuracy [site], over all rows.

    The heads of `capture`, [row, layer, head, dim], give [layer, head]. A head that the model lacks gives NaN.
    """
    x = np.asarray(x)
    if x.ndim != 4 or 0 in x.shape:
        return ((out_of_fold_logits(x, y, folds, C) > 0) == np.asarray(y)).mean(-1)
    accuracy = np.full(x.shape[1:3], np.nan)
    for layer, present in enumerate(~np.isnan(x).all(0)):
        if present.any():
            heads, dims = present.any(1), present.any(0)
            accuracy[layer, heads] = sweep_logistic(x[:, layer][:, heads][..., dims], y, folds, C)
    return accuracy


def out_of_fold_logits(
    x: ArrayLike, y: ArrayLike, folds: ArrayLike, C: float, weights: ArrayLike | None = None
) -> NDArray[np.float32]:
    """[site, row] each row's logit from the probe that was fitted without its fold. A row of weight 0 is only scored."""
    return out_of_fold_logits_of_each(x, [y], folds, C, None if weights is None else [weights])[0]


def out_of_fold_logits_of_each(
    x: ArrayLike,
    labellings: Sequence[ArrayLike],
    folds: ArrayLike,
    C: float,
    weights: Sequence[ArrayLike] | None,
) -> NDArray[np.float32]:
    """[labelling, site, row] the same for several labellings of the rows, each with its own weights."""
    x, folds = np.asarray(x), np.asarray(folds)
    for labels in labellings:
        _check(x, np.asarray(labels), folds)
    held, y = np.unique(folds)[:, None] == folds, np.array(labellings)  # [fold, row], [labelling, row]
    costs = (~held * (np.ones(y.shape) if weights is None else np.array(weights))[:, None]).reshape(
        -1, len(x)
    )
    step = max(1, CHUNK_VALUES // (x.shape[0] * x.shape[2]))
    chunks = (x[:, start : start + step] for start in range(0, x.shape[1], step))
    logits = (solve(chunk, y.repeat(len(held), 0), costs, costs > 0, C).logits for chunk in chunks)
    return np.concatenate([(own.reshape(-1, len(y), *held.shape) * held).sum(2) for own in logits]).swapaxes(
        0, 1
    )


def _check(x: NDArray[np.floating], y: NDArray[np.integer], folds: NDArray[np.integer]) -> None:
    if x.ndim != 3 or 0 in x.shape or not y.shape == folds.shape == x.shape[:1]:
        raise InputError(
            f"Need x [row, site, dim], y [row], folds [row]; got {x.shape}, {y.shape}, {folds.shape}."
        )
    if not np.isin(y, (0, 1)).all():
        raise InputError("Labels must be 0 or 1.")
    if (folds != folds).any():
        raise InputError("`folds` holds NaN. Give every row a fold.")
    for fold in np.unique(folds):
        if len(np.unique(y[folds != fold])) < 2:
            raise InputError(f"Without fold {fold}, the training rows do not hold both labels.")
