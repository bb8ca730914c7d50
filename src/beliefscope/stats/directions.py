"""Steering directions, from the develop blocks alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from beliefscope.probes.mass_mean import mass_mean
from beliefscope.sites import Site
from beliefscope.stats.splits import rows_to_fit
from beliefscope.stats.sweep import each_layer, shuffled
from beliefscope.store.reader import ActivationStore

SHUFFLES = 3  # control directions from shuffled labels
DIRECTIONS_FILE = "directions.safetensors"  # among the results of the probe stage
Arrays = Mapping[str, NDArray[np.float32]]


@dataclass(frozen=True)
class Directions:
    """Arrays named `<what>/<kind>/<layer>`, each with a row per site of that layer."""

    arrays: Arrays

    def theta(self, site: Site) -> NDArray[np.float32]:
        """The mean of true minus the mean of false activations."""
        return self._at("theta", site)

    def shuffled(self, site: Site) -> NDArray[np.float32]:
        """[shuffle, dim] the same, from shuffled labels."""
        return self._at("shuffled", site)

    def radius(self, site: Site) -> float:
        """The RMS distance of the activations from their mean."""
        return float(self._at("radius", site))

    def _at(self, what: str, site: Site) -> NDArray[np.float32]:
        return self.arrays[f"{what}/{site.kind}/{site.layer}"][site.head or 0]


def mass_mean_directions(store: ActivationStore, rows: pd.DataFrame, seed: int) -> Directions:
    develop = rows_to_fit(rows)
    controls = [shuffled(develop, seed + 1 + shuffle)["label"].to_numpy() for shuffle in range(SHUFFLES)]
    arrays = {}
    for kind, layer, x in each_layer(store, develop, "directions"):
        arrays[f"theta/{kind}/{layer}"] = mass_mean(x, develop["label"].to_numpy())
        arrays[f"shuffled/{kind}/{layer}"] = np.stack([mass_mean(x, y) for y in controls], axis=1)
        arrays[f"radius/{kind}/{layer}"] = np.sqrt(x.var(0, dtype=np.float64).sum(-1))
    return Directions({name: np.ascontiguousarray(a, dtype=np.float32) for name, a in arrays.items()})
