"""Many logistic regressions at once, in float32 on any device.

Each fit equals scikit-learn's StandardScaler followed by LogisticRegression(C). All fits at a site share its one matrix
of activations: a fold, a seed or a training set is a row of weights, and its standardisation is folded into the
coefficients. So an iteration over many sites and fits is two batched matrix products.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from beliefscope.errors import InputError
from beliefscope.probes.device import on_device
from beliefscope.probes.matrices import principal_axes, scaled, standardisation, tensor

TOLERANCE = 1e-5  # on the largest gradient of the mean loss; scikit-learn stops at 1e-4
MAX_ITERATIONS = 3000
MOST_AXES = 256  # that the preconditioner whitens; more would cost more than the iterations they save


class Solution(NamedTuple):
    coefficients: NDArray[np.float64]  # [site, fit, dim] for raw activations
    intercepts: NDArray[np.float64]  # [site, fit]
    logits: NDArray[np.float32]  # [site, fit, row]


def solve(x: NDArray[np.floating], y: ArrayLike, weights: ArrayLike, counts: ArrayLike, C: float) -> Solution:
    """Minimises C Σ weight · log-loss + ½‖w‖² for every site of x [row, site, dim], and for every fit.

    `weights` and `counts` are [fit, row], and so is `y` if the labels differ. `counts` says how often a fit has each row,
    for its standardisation.
    """
    if not 0 < C < np.inf:
        raise InputError(f"C is {C}; it must be positive and finite.")

    def work(device: torch.device) -> Solution:
        own, centre, spread = scaled(x, device)
        found = _fit(own, *(tensor(values, device) for values in (y, counts, C * np.asarray(weights))))
        w, b, logits = (values.cpu().numpy() for values in found)
        return Solution(w / spread, b - (w / spread * centre).sum(-1), logits)

    return on_device(work)


def _fit(x: Tensor, y: Tensor, counts: Tensor, cost: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """By preconditioned conjugate gradients. Returns the coefficients, intercepts and logits for x [site, row, dim]."""
    mean, scale = standardisation(x, counts)

    def logits_of(v: Tensor) -> Tensor:  # v [site, fit, dim + 1]: the coefficients, then the intercept
        w = v[..., :-1] * scale
        return w @ x.mT + (v[..., -1:] - (w * mean).sum(-1, keepdim=True))

    def gradient_at(v: Tensor, z: Tensor) -> Tensor:
        error = cost * (z.sigmoid() - y)
        total = error.sum(-1, keepdim=True)
        return torch.cat([(error @ x - total * mean) * scale + v[..., :-1], total], -1)

    precondition = _preconditioner(x, cost, scale > 0)
    v = x.new_zeros(len(x), len(cost), x.shape[2] + 1)
    z = x.new_zeros(len(x), *cost.shape)
    gradient = gradient_at(v, z)
    steepest = precondition(gradient)
    direction = -steepest
    # By the costs' geometric mean, so that a few huge weights do not hide the other rows' gradient.
    rows = (cost > 0).sum(-1, keepdim=True)
    tolerance = TOLERANCE * rows * (torch.where(cost > 0, cost, 1).log().sum(-1, keepdim=True) / rows).exp()
    for _ in range(MAX_ITERATIONS):
        active = gradient.abs().amax(-1, keepdim=True) > tolerance
        if not active.any():
            break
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
    else:
        warnings.warn("A logistic probe did not converge. Use a smaller C.", stacklevel=2)
    w = v[..., :-1] * scale
    return w, v[..., -1] - (w * mean).sum(-1), logits_of(v)


def _preconditioner(x: Tensor, cost: Tensor, varies: Tensor) -> Callable[[Tensor], Tensor]:
    """An approximate inverse Hessian that takes p(1 − p) to be 0.1 for all rows. It affects only the speed."""
    variances, axes = principal_axes(x, searched=min(max(x.shape[1] // 16, 2), MOST_AXES), rounds=1)
    curvature = 0.1 * cost.sum(-1, keepdim=True)
    # The floor keeps it positive definite in float32 when C is huge and features are collinear.
    inverse = 1 / (1 + curvature * torch.maximum(variances, 1e-4 * variances[:, -1:])[:, None])
    elsewhere = inverse[..., :1]  # all other axes count as the least of these

    def precondition(gradient: Tensor) -> Tensor:
        g = gradient[..., :-1]
        along = g @ axes * (inverse - elsewhere) @ axes.mT
        return torch.cat([(g * elsewhere + along) * varies, gradient[..., -1:] / curvature], -1)

    return precondition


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
