"""The truth component at each site, and controls that remove or add as much variance."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from beliefscope.experiments.reliance.params import RelianceParams
from beliefscope.params.common import for_kind
from beliefscope.probes.base import Floats
from beliefscope.probes.mass_mean import mass_mean
from beliefscope.probes.permutation import mass_mean_accuracy
from beliefscope.sites import Intervention, Kind, Scale, Site
from beliefscope.stats.site_search import shuffled
from beliefscope.stats.splits import block_folds

CONTROLS = ("random", "shuffled")
MOST_TILT = 1.0  # beyond it, all controls would collapse onto one principal component


@dataclass(frozen=True)
class Setting:
    sites: tuple[Site, ...]
    factor: float
    vector: str = "theta"  # or one of CONTROLS
    seed: int = 0

    @property
    def kind(self) -> Kind:
        return self.sites[0].kind

    @property
    def edit(self) -> str:
        return "amplification" if self.factor > 1 else "removal"


class Components:
    """From the activations of the develop statements under the prompt that is answered, as [statement, site, dim]."""

    def __init__(
        self, activations: Mapping[tuple[Kind, int], Floats], develop: pd.DataFrame, params: RelianceParams
    ) -> None:
        self._activations, self._params = activations, params
        self._y, folds = develop["label"].to_numpy(dtype=np.int8), block_folds(develop)
        self._shuffled = [
            shuffled(develop, params.seed + 1 + n)["label"].to_numpy() for n in range(params.controls)
        ]
        self._spectrum = cache(self._spectrum_beside_truth)
        self.accuracy = {
            Site(layer, head if kind == "heads" else None): float(found)
            for (kind, layer), x in activations.items()
            for head, found in enumerate(mass_mean_accuracy(x, self._y[None], folds)[:, 0].round(5))
        }
        # A site that does not vary, such as a pruned head, has no component.
        ranked = [
            site for site in sorted(self.accuracy, key=lambda s: -self.accuracy[s]) if self._theta(site).any()
        ]
        self.sites = {
            kind: [s for s in ranked if s.kind == kind] for kind in sorted({s.kind for s in ranked})[::-1]
        }

    def grid(self) -> Iterator[Setting]:
        """Layers are amplified one at a time, because factors at successive layers would multiply."""
        for kind, ranked in self.sites.items():
            groups = dict.fromkeys(tuple(ranked[:k]) for k in sorted(for_kind(self._params.k, kind)))
            yield from (Setting(sites, 0.0) for sites in groups)
            alone = [(site,) for site in ranked[: self._params.amplified_layers]]
            for sites in alone if kind == "residual" else groups:
                yield from (Setting(sites, float(factor)) for factor in sorted(set(self._params.factors)))

    def intervention(self, setting: Setting) -> Intervention:
        return Intervention({site: self.scale(site, setting) for site in setting.sites})

    def scale(self, site: Site, setting: Setting) -> Scale:
        x, truth = self._x(site), _unit(self._theta(site))
        # True and false weigh the same, so that the commoner label does not draw the centre to itself.
        centre = (x[self._y == 0].mean(0) + x[self._y == 1].mean(0)) / 2
        if setting.vector == "theta":
            return Scale(truth, setting.factor, centre)
        target = np.mean(((x - centre) @ truth) ** 2)
        direction, variance = self._control(site, setting, target)
        if variance == 0:
            return Scale(truth, 1.0, centre)
        # Where no direction varies as much as θ, the factor makes up the rest, so the edit is still as large.
        return Scale(direction, float(1 + (setting.factor - 1) * np.sqrt(target / variance)), x.mean(0))

    def _x(self, site: Site) -> Floats:
        return self._activations[site.kind, site.layer][:, site.head or 0].astype(np.float64)

    def _theta(self, site: Site) -> Floats:
        return mass_mean(self._x(site), self._y)

    def _spectrum_beside_truth(self, site: Site) -> tuple[Floats, Floats]:
        """The principal axes [axis, dim] and their variances, once the truth component is taken out."""
        x, truth = self._x(site) - self._x(site).mean(0), _unit(self._theta(site))
        _, singular, axes = np.linalg.svd(x - np.outer(x @ truth, truth), full_matrices=False)
        kept = singular > 1e-5 * np.linalg.norm(x)
        return axes[kept], singular[kept] ** 2 / len(x)

    def _control(self, site: Site, setting: Setting, target: float) -> tuple[Floats, float]:
        """A direction at right angles to θ with its variance, which is `target` if a tilt can make it so.

        The tilt multiplies its coordinate on each principal axis by a power of that axis's variance.
        """
        axes, variances = self._spectrum(site)
        if setting.vector == "random":
            entropy = [self._params.seed, setting.seed, site.layer, 0 if site.head is None else site.head + 1]
            start = axes @ np.random.default_rng(entropy).normal(size=(axes.shape[1],))
        else:
            start = axes @ mass_mean(self._x(site), self._shuffled[setting.seed])
        if not start.any():
            return self._theta(site), 0.0

        def tilted(power: float) -> Floats:
            return _unit(start * (variances / variances[0]) ** power)

        def excess(power: float) -> float:
            return float(tilted(power) ** 2 @ variances - target)

        if excess(-MOST_TILT) < 0 < excess(MOST_TILT):
            power = brentq(excess, -MOST_TILT, MOST_TILT)
        else:
            power = MOST_TILT if excess(MOST_TILT) <= 0 else -MOST_TILT
        return tilted(power) @ axes, excess(power) + target


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)
