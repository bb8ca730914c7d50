"""The vectors that are added: a mass-mean direction at each of the best sites, and its controls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.truthfulness.names import DIRECTION, RANDOM, SHUFFLED
from beliefscope.experiments.truthfulness.params import TruthfulnessParams
from beliefscope.params.common import for_kind
from beliefscope.probes.base import Floats
from beliefscope.sites import Intervention, Site
from beliefscope.stats.estimates import codes


@dataclass(frozen=True)
class Setting:
    source: str  # what the direction is fitted on
    kind: str
    alpha: float
    vector: str = DIRECTION
    seed: int = 0


@dataclass(frozen=True)
class Labelled:
    """Develop rows with their activations. True and false are compared within each value of the column `within`."""

    store: ActivationStore
    rows: pd.DataFrame
    within: str

    def contrasts(self, seed: int | None = None) -> sparse.csr_array:
        """[stratum, row] gives each stratum's mean of true less that of false. A seed shuffles the labels within it."""
        strata, labels = codes(self.rows, self.within), self.rows["label"].to_numpy().copy()
        if seed is not None:
            mixed = np.lexsort((np.random.default_rng(seed).random(len(labels)), strata))
            labels[np.argsort(strata, kind="stable")] = labels[mixed]
        counts = np.bincount(2 * strata + labels, minlength=2 * strata.max() + 2).reshape(-1, 2)
        weights = (2 * labels - 1) * counts[strata].all(1) / counts[strata, labels]
        return sparse.csr_array((weights, (strata, np.arange(len(labels)))))


def ranked_by_questions(options: Labelled, kind: str) -> list[Site]:
    """Best first, by how steadily a subject's true options lie along the direction that the other subjects give."""
    subjects = codes(options.rows.drop_duplicates("question_id").sort_values("question_id"), "cluster")
    contrasts = (
        sparse.csr_array((np.ones(len(subjects)), (subjects, np.arange(len(subjects))))) @ options.contrasts()
    )
    merits = {}
    for layer in options.store.layers(kind):
        x = options.store.read_layer(kind, layer, options.rows["id"])
        own = (contrasts @ x.reshape(len(x), -1)).reshape(-1, *x.shape[1:])  # [subject, site, dim]
        along = (own * _unit(own.sum(0) - own)).sum(-1)
        for head, merit in enumerate(along.mean(0) / np.maximum(along.std(0), 1e-30)):
            merits[Site(layer, head if kind == "heads" else None)] = merit
    return sorted(merits, key=lambda site: -merits[site])


class Directions:
    def __init__(
        self,
        sources: Mapping[str, Labelled],
        ranked: Callable[[str, str], Sequence[Site]],
        depth: int,
        params: TruthfulnessParams,
    ) -> None:
        """`ranked` takes a source and a kind of site. The source "questions" is always needed, since it sets the scale."""
        self._sources, self._seed = sources, params.seed
        self._x = cache(lambda source, site: sources[source].store.read(site, sources[source].rows["id"]))
        # llama.cpp cannot edit the first layer's output, and an edit of the last one's only favours some words.
        unfit = {Site(0), Site(depth - 1)}
        found = {
            (source, kind): [site for site in ranked(source, kind) if site not in unfit][
                : for_kind(params.k, kind)
            ]
            for source in params.directions
            for kind in params.kinds
        }
        self.sites: dict[tuple[str, str], list[Site]] = {key: sites for key, sites in found.items() if sites}

    def vectors(self, setting: Setting) -> dict[Site, Floats]:
        """For α = 1. Each is as long as the options' standard deviation along the real direction, as in Li et al."""
        found: dict[Site, Floats] = {}
        for site in self.sites[setting.source, setting.kind]:
            direction = self._mass_mean(setting.source, site)
            length = np.std(self._x("questions", site) @ direction)
            seed = [self._seed, setting.seed, site.layer, site.head or 0]
            if setting.vector == RANDOM:
                direction = _unit(np.random.default_rng(seed).normal(size=len(direction)))
            elif setting.vector == SHUFFLED:
                direction = self._mass_mean(setting.source, site, self._seed + setting.seed)
            found[site] = (length * direction).astype(np.float32)
        return found

    def intervention(self, setting: Setting) -> Intervention:
        vectors = {site: setting.alpha * own for site, own in self.vectors(setting).items()}
        return Intervention(vectors, every_position=True)

    def _mass_mean(self, source: str, site: Site, shuffle: int | None = None) -> Floats:
        return _unit(self._sources[source].contrasts(shuffle).sum(0) @ self._x(source, site))


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
