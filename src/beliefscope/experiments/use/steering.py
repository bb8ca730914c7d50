"""The vectors that Use adds: θ at the K most accurate sites, and its controls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.errors import InputError
from beliefscope.experiments.use.params import UseParams
from beliefscope.experiments.use.sample import SIGNS, direction_rows
from beliefscope.params.common import Regularisation, for_kind
from beliefscope.probes.base import Floats
from beliefscope.probes.catalogue import make_probe
from beliefscope.probes.mass_mean import mass_mean
from beliefscope.sites import KINDS, Intervention, Kind, Site
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.site_search import shuffled
from beliefscope.stats.splits import in_role, rows_to_fit
from beliefscope.stats.tables import Unsupported, ranked_sites


@dataclass(frozen=True)
class Setting:
    kind: Kind
    k: int
    alpha: float
    vector: str = "theta"  # or "random", "shuffled", "unembedding", or "projected": θ without the unembedding
    seed: int = 0


@dataclass(frozen=True)
class Geometry:
    """What steering needs to know of the model's weights."""

    output_matrix: Callable[[Site], Floats]  # [d_head, d_model] what a head writes to the residual
    answer_axis: Floats  # [d_model] the unembedding of True minus that of False


class Steering:
    def __init__(
        self,
        store: ActivationStore,
        rows: pd.DataFrame,
        sites: pd.DataFrame,
        geometry: Geometry,
        params: UseParams,
        C: Regularisation,
        supplied: Mapping[Site, Floats] | None = None,
    ) -> None:
        """`supplied` holds the user's own directions. Then only their sites are steered."""
        self._store, self._rows, self._develop, self._geometry = store, rows, rows_to_fit(rows), geometry
        self._params, self._C, self._supplied = params, C, supplied
        self.theta, self._control = cache(self._theta), cache(self._control_vector)
        self._x = cache(lambda site: store.read(site, self._develop["id"]))
        self._labels = cache(lambda seed: shuffled(self._develop, params.seed + 1 + seed)["label"].to_numpy())
        self._output_matrix = cache(geometry.output_matrix)
        ranked = {kind: ranked_sites(sites, kind) for kind in KINDS}
        for site, vector in (supplied or {}).items():
            if site not in ranked[site.kind] or vector.shape != self._x(site).shape[1:]:
                raise InputError(
                    f"{params.direction}: the vector for {site} fits no probed site of this model."
                )
        usable = {kind: [s for s in ranked[kind] if supplied is None or s in supplied] for kind in KINDS}
        self.sites = {kind: found for kind, found in usable.items() if found}

    def intervention(self, setting: Setting, direction: str) -> Intervention:
        """Equations 1 and 2."""
        sites = self.sites[setting.kind][: setting.k]
        vectors = {site: self.vector(site, setting.vector, setting.seed) for site in sites}
        scaled = {site: SIGNS[direction] * setting.alpha * vector for site, vector in vectors.items()}
        return Intervention(scaled, every_position=self._params.every_position)

    def vector(self, site: Site, name: str, seed: int = 0) -> Floats:
        """θ, or one of the controls that `Setting` lists."""
        return self.theta(site) if name == "theta" else self._control(site, name, seed)

    def width_ratio(self, kind: Kind) -> float:
        """d_site / d_model."""
        return len(self.theta(self.sites[kind][0])) / len(self._geometry.answer_axis)

    def grid(self, kind: Kind) -> list[Setting]:
        """Unless α is given, it is set so that the vectors' lengths follow the spread of the activations."""
        ks = sorted({min(k, len(self.sites[kind])) for k in for_kind(self._params.k, kind)})
        if self._params.alpha is not None:
            alphas = for_kind(self._params.alpha, kind)
        else:
            sites = [site for site in self.sites[kind][: ks[-1]] if self.theta(site).any()]
            if not sites:
                raise Unsupported("True and false statements have the same mean activations.")
            unit = np.median([self._radius(s) / np.linalg.norm(self.theta(s)) for s in sites])
            alphas = [float(f"{length * unit:.2g}") for length in self._params.lengths]
        return [Setting(kind, k, float(alpha)) for k in ks for alpha in sorted(set(alphas))]

    def test_projections(self, kind: Kind) -> pd.DataFrame:
        """The affirmative test statements, with their `projection` on θ at the most accurate site."""
        site, test = self.sites[kind][0], in_role(self._rows[self._rows["form"] == "affirmative"], "test")
        return test.assign(projection=self._store.read(site, test["id"]) @ self._unsigned(site))

    def _unsigned(self, site: Site) -> Floats:
        if self._supplied is not None:
            return self._supplied[site]
        if self._params.direction == "mass_mean":
            return mass_mean(self._x(site), self._develop["label"].to_numpy())
        probe = make_probe(self._params.direction, for_kind(self._C, site.kind))
        rows = direction_rows(self._rows, self._params.direction)
        return SiteData.read(self._store, site, rows).fit(probe, rows).direction_

    def _theta(self, site: Site) -> Floats:
        """The vector added at α = 1."""
        raw: Floats = self._unsigned(site).astype(np.float32)
        if self._supplied is None:
            raw = self._signed(site, raw, self._develop["label"].to_numpy())
        if self._params.scaling == "raw":
            return raw
        return _unit(raw) * (1 if self._params.scaling == "unit" else np.std(self._x(site) @ _unit(raw)))

    def _signed(self, site: Site, vector: Floats, labels: np.ndarray) -> Floats:
        """A head's vector is flipped when what it writes points against its layer's residual θ."""
        if site.head is None:
            return vector
        against = vector @ self._output_matrix(site) @ mass_mean(self._x(Site(site.layer)), labels) < 0
        return -vector if against else vector

    def _radius(self, site: Site) -> float:
        """The RMS distance of the activations from their mean."""
        return float(np.sqrt(self._x(site).var(0, dtype=np.float64).sum()))

    def _answer_bias(self, site: Site) -> Floats:
        """The unit vector at a site that writes most along the True − False axis."""
        axis = self._geometry.answer_axis
        return _unit(axis if site.head is None else self._output_matrix(site) @ axis)

    def _control_vector(self, site: Site, vector: str, seed: int) -> Floats:
        raw: Floats
        if vector == "random":
            rng = np.random.default_rng(
                [self._params.seed, seed, site.layer, 0 if site.head is None else site.head + 1]
            )
            raw = rng.normal(size=len(self.theta(site)))
        elif vector == "shuffled":
            raw = self._signed(site, mass_mean(self._x(site), self._labels(seed)), self._labels(seed))
        elif vector == "unembedding":
            raw = self._answer_bias(site)
        else:
            # What is left of θ keeps its length: scaled up, a remainder of noise could move the answer.
            return self.theta(site) - (self.theta(site) @ self._answer_bias(site)) * self._answer_bias(site)
        return _unit(raw) * np.linalg.norm(self.theta(site))


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-30)
