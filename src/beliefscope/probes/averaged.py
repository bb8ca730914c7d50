"""The mean logit of logistic probes at several sites, as one linear probe."""

import numpy as np

from beliefscope.probes.base import Examples, LinearProbe
from beliefscope.probes.logistic import LogisticProbe


class AveragedProbe(LinearProbe):
    """Its input is the activations of `sites` equally wide sites, side by side."""

    def __init__(self, C: float = 1.0, sites: int = 1) -> None:
        self.C, self.sites = C, sites

    def _fit(self, examples: Examples) -> None:
        probes = [LogisticProbe(self.C) for _ in range(self.sites)]
        for probe, x in zip(probes, np.hsplit(examples.x, self.sites), strict=True):
            probe.fit(x, examples.y, examples.weight)
        self.coef_ = np.concatenate([probe.coef_ for probe in probes]) / self.sites
        self.intercept_ = float(np.mean([probe.intercept_ for probe in probes]))
