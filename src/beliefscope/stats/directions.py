"""The mass-mean direction at every site, from the develop blocks alone, as a file for users' own analyses."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from beliefscope.probes.base import Floats
from beliefscope.sites import Kind
from beliefscope.stats.site_search import ByLayer, LayerFunction, shuffled
from beliefscope.stats.splits import rows_to_fit

SHUFFLES = 3  # control directions from shuffled labels
DIRECTIONS_FILE = "directions.safetensors"  # among the results of the probe stage


def directions_work(rows: pd.DataFrame, seed: int) -> tuple[LayerFunction[dict[str, Floats]], pd.DataFrame]:
    develop = rows_to_fit(rows)
    controls = [shuffled(develop, seed + 1 + shuffle)["label"].to_numpy() for shuffle in range(SHUFFLES)]
    y = np.array([develop["label"], *controls])
    shares = y / y.sum(1, keepdims=True) - (1 - y) / (1 - y).sum(1, keepdims=True)

    def arrays(_: Kind, x: NDArray[np.float32]) -> dict[str, Floats]:
        theta, *others = np.tensordot(shares, x.astype(np.float64), 1)
        radius = np.sqrt(x.var(0, dtype=np.float64).sum(-1))
        return {"theta": theta, "shuffled": np.stack(others, axis=1), "radius": radius}

    return arrays, develop


def named_directions(by_layer: ByLayer[dict[str, Floats]]) -> dict[str, NDArray[np.float32]]:
    """Arrays named `<what>/<kind>/<layer>`, each with a row per site of that layer."""
    return {
        f"{what}/{kind}/{layer}": np.ascontiguousarray(values, dtype=np.float32)
        for (kind, layer), found in by_layer.items()
        for what, values in found.items()
    }
