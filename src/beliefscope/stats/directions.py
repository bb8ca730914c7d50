"""The mass-mean direction at every site, from the develop blocks alone, as a file for users' own analyses."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from beliefscope.activations.store import ActivationStore
from beliefscope.probes.base import Floats
from beliefscope.probes.mass_mean import mass_mean
from beliefscope.sites import Kind
from beliefscope.stats.site_search import each_layer, shuffled
from beliefscope.stats.splits import rows_to_fit

SHUFFLES = 3  # control directions from shuffled labels
DIRECTIONS_FILE = "directions.safetensors"  # among the results of the probe stage


def mass_mean_directions(
    store: ActivationStore, rows: pd.DataFrame, seed: int
) -> dict[str, NDArray[np.float32]]:
    """Arrays named `<what>/<kind>/<layer>`, each with a row per site of that layer."""
    develop = rows_to_fit(rows)
    controls = [shuffled(develop, seed + 1 + shuffle)["label"].to_numpy() for shuffle in range(SHUFFLES)]
    labels = develop["label"].to_numpy()

    def arrays(_: Kind, x: NDArray[np.float32]) -> dict[str, Floats]:
        return {
            "theta": mass_mean(x, labels),
            "shuffled": np.stack([mass_mean(x, y) for y in controls], axis=1),
            "radius": np.sqrt(x.var(0, dtype=np.float64).sum(-1)),
        }

    return {
        f"{what}/{kind}/{layer}": np.ascontiguousarray(values, dtype=np.float32)
        for (kind, layer), found in each_layer(arrays, store, develop, "directions").items()
        for what, values in found.items()
    }
