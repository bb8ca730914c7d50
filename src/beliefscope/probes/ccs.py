"""Contrast-consistent search (Burns et al. 2023): a direction found from (φ, ¬φ) pairs without labels."""

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from beliefscope.errors import InputError
from beliefscope.probes.base import Examples, Floats, Probe
from beliefscope.probes.logistic import LogisticProbe


def ccs_loss(p: Tensor, p_negated: Tensor) -> Tensor:
    """The consistency loss plus the confidence loss of each restart. Both arguments are [pair, restart]."""
    return ((p + p_negated - 1) ** 2 + torch.minimum(p, p_negated) ** 2).mean(0)


class CCSProbe(Probe):
    """Affirmative and negated statements, the two sides of the pairs, are standardised separately.

    A new statement comes without its side, so a logistic probe predicts the side from its activations.
    """

    needs_negations = True

    def __init__(
        self, restarts: int = 10, steps: int = 300, weight_decay: float = 0.01, seed: int = 0
    ) -> None:
        self.restarts, self.steps, self.weight_decay, self.seed = restarts, steps, weight_decay, seed

    @property
    def direction_(self) -> Floats:
        return self.weight_ / self.scalers_[0].scale_

    def _fit(self, examples: Examples) -> None:
        x, negated = examples.x, examples.negated
        sides = [np.flatnonzero(~negated), np.flatnonzero(negated)]
        _, *matches = np.intersect1d(examples.pair[~negated], examples.pair[negated], return_indices=True)
        if len(matches[0]) < 2:
            raise InputError("CCSProbe needs statements together with their negations, matched by `pair`.")
        paired = [x[side[match]] for side, match in zip(sides, matches, strict=True)]
        self.scalers_ = [StandardScaler().fit(side) for side in paired]
        self.side_ = LogisticProbe().fit(x, negated)
        plain, opposite = (
            torch.tensor(s.transform(a)).float() for s, a in zip(self.scalers_, paired, strict=True)
        )

        generator = torch.Generator().manual_seed(self.seed)
        w = (torch.randn(x.shape[1], self.restarts, generator=generator) / x.shape[1] ** 0.5).requires_grad_()
        b = torch.zeros(self.restarts, requires_grad=True)
        optimiser = torch.optim.AdamW([w, b], lr=0.01, weight_decay=self.weight_decay)
        with torch.enable_grad():
            for _ in range(self.steps):
                optimiser.zero_grad()
                ccs_loss((plain @ w + b).sigmoid(), (opposite @ w + b).sigmoid()).sum().backward()
                optimiser.step()
        best = int(ccs_loss((plain @ w + b).sigmoid(), (opposite @ w + b).sigmoid()).argmin())
        self.weight_, self.bias_ = w[:, best].detach().double().numpy(), float(b[best].detach())

        # The loss is the same when true and false are swapped, so the labels are used to choose the sign.
        if np.average((self._logits(x) > 0) == examples.y, weights=examples.weight) < 0.5:
            self.weight_, self.bias_ = -self.weight_, -self.bias_

    def _logits(self, x: Floats) -> Floats:
        plain, negated = (scaler.transform(x) @ self.weight_ + self.bias_ for scaler in self.scalers_)
        return np.where(self.side_.predict(x) == 1, negated, plain)
