"""Cross-validated mass-mean accuracy on many subsets of the rows at once, such as all but each domain."""

import numpy as np
import torch
from numpy.typing import NDArray

from beliefscope.probes.device import on_device
from beliefscope.probes.matrices import scaled, standardisation, tensor


class Subsets:
    """y [row] of 0 and 1, and folds [subset, row], which is −1 where a subset leaves the row out.

    A split is a subset with one of its folds held out. Its means and variances are weighted sums over all rows, so
    the cost of a further subset is a few more columns in a matrix product.
    """

    def __init__(self, y: NDArray[np.int64], folds: NDArray[np.int64]) -> None:
        self._subset, fold = np.array(
            [(s, f) for s, own in enumerate(folds) for f in np.unique(own[own >= 0])]
        ).T
        inside, held_out = folds[self._subset] >= 0, folds[self._subset] == fold[:, None]  # [split, row]

        def shares(chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
            return chosen / chosen.sum(1, keepdims=True)

        train, true = inside & ~held_out, y == 1
        self._train = train
        self._for_theta = shares(train & true) - shares(train & ~true)
        # What saying "true" of a held-out row adds to TPR + TNR.
        self._credit = held_out * (shares(inside & true) - shares(inside & ~true))

    def mass_mean_accuracy(self, x: NDArray[np.float32]) -> NDArray[np.float64]:
        """x [row, site, dim] → out-of-fold balanced accuracy [site, subset].

        Activations are standardised on the training folds, and the threshold is their mean.
        """

        def work(device: torch.device) -> NDArray[np.bool_]:
            own = scaled(x, device).x
            mean, scale = standardisation(own, tensor(self._train, device))
            w = tensor(self._for_theta, device) @ own * scale.square()
            return (w @ own.mT > (w * mean).sum(-1, keepdim=True)).cpu().numpy()

        gains = [
            np.bincount(self._subset, (says_true * self._credit).sum(1)) for says_true in on_device(work)
        ]
        return (1 + np.array(gains)) / 2
