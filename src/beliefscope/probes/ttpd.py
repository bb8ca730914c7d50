"""TTPD (Bürger et al. 2024): a truth direction that holds for negated statements too."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from beliefscope.probes.base import Examples, Floats, LinearProbe
from beliefscope.probes.logistic import LogisticProbe


class TTPDProbe(LinearProbe):
    needs_negations = True

    def __init__(self, C: float = 1.0) -> None:
        self.C = C  # the inverse regularisation strength of the polarity probe

    @property
    def direction_(self) -> Floats:
        return self.truth_

    def _fit(self, examples: Examples) -> None:
        x, negated = examples.x.astype(np.float64), examples.negated
        tau, p = 2.0 * examples.y - 1, np.where(negated, -1.0, 1.0)

        # As in the paper, a domain's affirmative and negated statements are two datasets.
        centred = x.copy()
        for domain in np.unique(examples.domain):
            for side in (negated, ~negated):
                if (rows := side & (examples.domain == domain)).any():
                    centred[rows] -= np.average(x[rows], 0, examples.weight[rows])

        # Weighted least squares for a − μ ≈ τ·t_G + τ·p·t_P, where τ = ±1 is the truth value and p = ±1 the
        # polarity. Only t_G, the general truth direction, is kept.
        sqrt_weight = np.sqrt(examples.weight)[:, None]
        design = np.column_stack([tau, tau * p])
        self.truth_ = (np.linalg.pinv(design * sqrt_weight)[0] * sqrt_weight[:, 0]) @ centred
        self.polarity_ = LogisticProbe(self.C).fit(examples.x, ~negated).coef_

        # Classify in the plane of the truth and polarity directions.
        plane = np.column_stack([self.truth_, self.polarity_])
        plane /= np.maximum((x @ plane).std(0), 1e-300)
        origin = (x @ plane).mean(0)
        weights = 1e4 * examples.weight  # so that the penalty hardly counts
        final = LogisticRegression().fit(x @ plane - origin, examples.y, sample_weight=weights)
        self.coef_ = plane @ final.coef_[0]
        self.intercept_ = float(final.intercept_[0] - origin @ final.coef_[0])
