"""Cross-validated mass-mean accuracy on many subsets of the rows at once, such as all but each domain."""

import numpy as np
from numpy.typing import NDArray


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
        self._for_mean = shares(train)
        self._for_theta = shares(train & true) - shares(train & ~true)
        # What saying "true" of a held-out row adds to TPR + TNR.
        self._credit = held_out * (shares(inside & true) - shares(inside & ~true))

    def mass_mean_accuracy(self, x: NDArray[np.float32]) -> NDArray[np.float64]:
        """x [row, site, dim] → out-of-fold balanced accuracy [site, subset].

        Activations are standardised on the training folds, and the threshold is their mean.
        """
        return np.array([self._at_site(x[:, site].astype(np.float64)) for site in range(x.shape[1])])

    def _at_site(self, x: NDArray[np.float64]) -> NDArray[np.float64]:
        x -= x.mean(0)
        mean, squares = self._for_mean @ x, self._for_mean @ x**2
        variance = squares - mean**2
        varies = variance > 1e-12 * squares  # a feature that is constant in training is left out
        w = np.divide(self._for_theta @ x, variance, out=np.zeros_like(mean), where=varies)
        says_true = w @ x.T > (w * mean).sum(1, keepdims=True)
        return (1 + np.bincount(self._subset, (says_true * self._credit).sum(1))) / 2
