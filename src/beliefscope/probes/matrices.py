"""Activations as float32 matrices [site, row, dim] on any device: their scaling, and their principal axes."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from beliefscope.errors import InputError
from beliefscope.probes.device import on_device

WIDEST_EXACT = 256  # the axes of a wider site are found by a randomised search


def tensor(values: ArrayLike, device: torch.device) -> Tensor:
    return torch.from_numpy(np.require(values, np.float32, ["C", "W"])).to(device)


class Scaled(NamedTuple):
    x: Tensor  # [site, row, dim] of mean 0 and variance 1
    centre: NDArray[np.float64]  # [site, 1, dim] what was subtracted
    spread: NDArray[np.float64]  # [site, 1, dim] and what it was then divided by


def scaled(x: NDArray[np.floating], device: torch.device) -> Scaled:
    """From x [row, site, dim].

    This serves only to keep float32 accurate. It leaks nothing from held-out rows, because each fit is standardised
    again by its own.
    """
    origin, shifted = x[0, :, None], np.empty((x.shape[1], len(x), x.shape[2]), np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        np.subtract(x.swapaxes(0, 1), origin, out=shifted, dtype=np.result_type(x, np.float32))
    own = tensor(shifted, device)
    mean = own.mean(1, keepdim=True)
    if not mean.isfinite().all():
        raise InputError("x holds NaN or infinity.")
    own -= mean
    largest = torch.maximum(own.amax(1, keepdim=True), -own.amin(1, keepdim=True)).clamp_min(1e-30)
    spread = own.div_(largest).square().mean(1, keepdim=True).sqrt().clamp_min(1e-6)
    shift, first, second = (values.cpu().numpy().astype(np.float64) for values in (mean, largest, spread))
    return Scaled(own.div_(spread), origin + shift, first * second)


def standardisation(x: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """[site, fit, dim] each fit's means of `Scaled.x`, and the inverses of its standard deviations, or 0 for a constant.

    `counts` [fit, row] says how often a fit has each row.
    """
    share = counts / counts.sum(1, keepdim=True)
    mean, squares = share @ x, share @ x.square()
    variance = squares - mean.square()
    # That difference loses its digits where a feature hardly varies among the fit's own rows.
    is_doubtful = variance < 1e-2 * squares
    for fit in is_doubtful.any(2).any(0).cpu().nonzero()[:, 0].tolist():
        dims = is_doubtful[:, fit].any(0)
        first = x[:, int(counts[fit].argmax()), dims]
        own = x[..., dims] - first[:, None]
        shift = share[fit] @ own
        mean[:, fit, dims], variance[:, fit, dims] = (
            first + shift,
            share[fit] @ (own - shift[:, None]).square(),
        )
    return mean, torch.where(variance > 1e-10 * squares.clamp_min(1e-2), variance.rsqrt(), 0)


def principal_axes(x: Tensor, searched: int, rounds: int) -> tuple[Tensor, Tensor]:
    """For centred x, the variances [site, axis] in rising order, and the axes [site, dim, axis].

    A wide site gives only its `searched` largest, after that many rounds of power iteration. The small decompositions
    are made on the host, since not every device has them.
    """
    basis = None
    if x.shape[2] > WIDEST_EXACT:
        basis = tensor(np.random.default_rng(0).normal(size=(x.shape[2], searched)), x.device)
        for _ in range(rounds):
            basis = tensor(np.linalg.qr(((x @ basis).mT @ x).mT.cpu().numpy())[0], x.device)
    within = x if basis is None else x @ basis
    covariance = (within.mT @ within / x.shape[1]).cpu().numpy()
    variances, axes = (tensor(values, x.device) for values in np.linalg.eigh(covariance))
    return variances, axes if basis is None else basis @ axes


def first_components(x: NDArray[np.float32]) -> NDArray[np.float32]:
    """x [row, site, dim] → its coordinates on each site's first two principal components, [row, site, 2]."""

    def work(device: torch.device) -> NDArray[np.float32]:
        centred = tensor(x, device).transpose(0, 1)
        centred = centred - centred.mean(1, keepdim=True)
        _, axes = principal_axes(centred, searched=16, rounds=7)
        return (centred @ axes[..., -2:].flip(-1)).transpose(0, 1).cpu().numpy()

    return on_device(work)
