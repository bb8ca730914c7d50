"""Cross-validated logistic regression at many sites at once.

Each fit equals scikit-learn's StandardScaler followed by LogisticRegression(C). All folds of a site share
its one matrix of activations: a fold is a column of row weights, and its standardisation is folded into the
coefficients. So an iteration over many sites and folds is two batched matrix products.
"""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from beliefscope.errors import InputError

TOLERANCE = 1e-5  # on the largest gradient of the mean loss; scikit-learn stops at 1e-4
MAX_ITERATIONS = 3000
CHUNK_VALUES = 2**22  # activations fitted together
WHITEN_UP_TO = 256  # beyond this width, inverting a covariance costs more than the iterations it saves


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
    x, y, folds = np.asarray(x), np.asarray(y), np.asarray(folds)
    _check(x, y, folds, C)
    held = torch.tensor(np.unique(folds)[:, None] == folds)  # [fold, row]
    cost = C * ~held * torch.tensor(np.ones(len(y)) if weights is None else np.asarray(weights)).float()
    step = max(1, CHUNK_VALUES // (x.shape[0] * x.shape[2]))
    logits = []
    for start in range(0, x.shape[1], step):
        chunk = torch.from_numpy(x[:, start : start + step].transpose(1, 0, 2).astype(np.float64, order="C"))
        if not chunk.isfinite().all():
            raise InputError("x holds NaN or infinity.")
        logits.append((_fit(chunk, torch.tensor(y.astype(np.float32)), cost > 0, cost) * held).sum(1))
    return torch.cat(logits).numpy()


def _check(x: NDArray[np.floating], y: NDArray[np.integer], folds: NDArray[np.integer], C: float) -> None:
    if x.ndim != 3 or 0 in x.shape or not y.shape == folds.shape == x.shape[:1]:
        raise InputError(
            f"Need x [row, site, dim], y [row], folds [row]; got {x.shape}, {y.shape}, {folds.shape}."
        )
    if not np.isin(y, (0, 1)).all():
        raise InputError("Labels must be 0 or 1.")
    if not 0 < C < np.inf:
        raise InputError(f"C is {C}; it must be positive and finite.")
    for fold in np.unique(folds):
        if len(np.unique(y[folds != fold])) < 2:
            raise InputError(f"Without fold {fold}, the training rows do not hold both labels.")


def _fit(x64: Tensor, y: Tensor, train: Tensor, cost: Tensor) -> Tensor:
    """Minimise Σ cost · log-loss + ½‖w‖² by preconditioned conjugate gradients, for every site and fold.

    `x64` is [site, row, dim], and `train` and `cost` are [fold, row]. Returns the logits, [site, fold, row].
    """
    # Centring and scaling over all rows serves only to keep float32 accurate. It leaks nothing from held-out
    # rows, because each fold is standardised again by its own training rows.
    x64 = x64 - x64.mean(1, keepdim=True)
    x64 /= x64.square().mean(1, keepdim=True).sqrt().clamp_min(1e-30)
    share = train.double() / train.sum(1, keepdim=True)
    mean = share @ x64  # [site, fold, dim]
    variance = share @ x64.square() - mean.square()
    scale = torch.where(variance > 1e-12, variance.rsqrt(), 0).float()  # a constant feature is left out
    x, mean = x64.float(), mean.float()

    def logits_of(v: Tensor) -> Tensor:  # v [site, fold, dim + 1]: the coefficients, then the intercept
        w = v[..., :-1] * scale
        return w @ x.mT + (v[..., -1:] - (w * mean).sum(-1, keepdim=True))

    def gradient_at(v: Tensor, z: Tensor) -> Tensor:
        error = cost * (z.sigmoid() - y)
        total = error.sum(-1, keepdim=True)
        return torch.cat([(error @ x - total * mean) * scale + v[..., :-1], total], -1)

    precondition = _preconditioner(x, float(cost.sum(-1).mean()))
    v = x.new_zeros(len(x), len(train), x.shape[2] + 1)
    z = logits_of(v)
    gradient = gradient_at(v, z)
    steepest = precondition(gradient)
    direction = -steepest
    for _ in range(MAX_ITERATIONS):
        active = gradient.abs().amax(-1, keepdim=True) > TOLERANCE * cost.sum(-1, keepdim=True)
        if not active.any():
            return logits_of(v)
        dz = logits_of(direction)
        length = active * _line_search(z, dz, v[..., :-1], direction[..., :-1], y, cost)
        v += length * direction
        z += length * dz
        previous, slope = gradient, _dot(gradient, steepest)
        gradient = gradient_at(v, z)
        steepest = precondition(gradient)
        # The Polak–Ribière coefficient, clamped at zero.
        momentum = (_dot(gradient - previous, steepest) / slope.clamp_min(1e-30)).clamp_min(0)
        direction = active * momentum * direction - steepest
        # Restart from steepest descent wherever the new direction does not go downhill.
        direction = torch.where(_dot(direction, gradient) < 0, direction, -steepest)
    warnings.warn("The logistic sweep did not converge at every site. Use a smaller C.", stacklevel=3)
    return logits_of(v)


def _preconditioner(x: Tensor, total_cost: float) -> Callable[[Tensor], Tensor]:
    """An approximate inverse Hessian that takes p(1 − p) to be 0.1 for all rows. It affects only the speed."""
    curvature = 0.1 * total_cost
    if x.shape[2] > WHITEN_UP_TO:
        return lambda gradient: gradient
    # The floor keeps the inverse positive definite when C is huge and features are collinear.
    ridge = max(1.0, 1e-4 * curvature) * torch.eye(x.shape[2])
    # One at a time: after `torch.set_num_threads`, torch's batched inverse of wide matrices is wrong or hangs.
    inverse = torch.stack([torch.linalg.inv(own) for own in x.mT @ x * (curvature / x.shape[1]) + ridge])
    return lambda g: torch.cat([g[..., :-1] @ inverse, g[..., -1:] / curvature], -1)


def _line_search(z: Tensor, dz: Tensor, w: Tensor, dw: Tensor, y: Tensor, cost: Tensor) -> Tensor:
    """The step length along `dw`, which changes the logits `z` by `dz` per unit of length.

    It is found by Newton's method, with bisection wherever a Newton step would leave the bracket.
    """
    cost_dz = cost * dz
    offset, dw_squared, cost_dz_squared = _dot(w, dw) - _dot(cost_dz, y), _dot(dw, dw), cost_dz * dz
    length = torch.zeros_like(offset)
    low, high, initial_slope = length, torch.full_like(length, torch.inf), None
    for _ in range(20):
        p = torch.addcmul(z, length, dz).sigmoid_()
        slope = _dot(cost_dz, p) + offset + length * dw_squared
        if initial_slope is None:
            initial_slope = slope.abs()
        # The second term is the rounding error of the slope, below which its sign means nothing.
        done = slope.abs() <= 0.1 * initial_slope + 1e-6 * offset.abs()
        if length.any() and done.all():
            break
        low, high = torch.where(slope < 0, length, low), torch.where(slope > 0, length, high)
        newton = length - slope / (_dot(cost_dz_squared, p.addcmul_(p, p, value=-1)) + dw_squared).clamp_min(
            1e-30
        )
        length = torch.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
    return length


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1, keepdim=True)
