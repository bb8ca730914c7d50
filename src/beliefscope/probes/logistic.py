"""L2-regularised logistic regression on standardised activations."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from beliefscope.probes.base import Examples, LinearProbe
from beliefscope.probes.parallel import SMALL, blas


class LogisticProbe(LinearProbe):
    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _fit(self, examples: Examples) -> None:
        x = examples.x.astype(np.float64)
        scaler = StandardScaler(copy=False)
        model = LogisticRegression(C=self.C, max_iter=5000)
        # NumPy and SciPy each bring a BLAS library. On small problems their thread pools compete for the
        # cores, which makes a fit 10 times slower.
        with blas().limit(limits=1 if x.size < SMALL else None):
            model.fit(scaler.fit_transform(x), examples.y, sample_weight=examples.weight)
        self.coef_ = model.coef_[0] / scaler.scale_
        self.intercept_ = float(model.intercept_[0] - self.coef_ @ scaler.mean_)
