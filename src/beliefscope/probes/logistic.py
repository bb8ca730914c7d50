"""L2-regularised logistic regression on standardised activations."""

from beliefscope.probes.base import BatchedProbe, Floats
from beliefscope.probes.solver import solve


class LogisticProbe(BatchedProbe):
    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _solve(self, x: Floats, y: Floats, weights: Floats, counts: Floats) -> tuple[Floats, Floats]:
        found = solve(x[:, None], y, weights, counts, self.C)
        return found.coefficients[0], found.intercepts[0]
