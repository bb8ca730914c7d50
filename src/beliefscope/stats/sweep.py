"""Paper 1, 5.1: cross-validated probes at every site, on the develop blocks. All later choices rest on it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm.auto import tqdm

from beliefscope.params.common import for_kind
from beliefscope.params.probe import ProbeParams
from beliefscope.probes.sweep import out_of_fold_logits
from beliefscope.sites import KINDS, Kind
from beliefscope.stats.estimates import class_weights, codes
from beliefscope.stats.splits import block_folds, has_both_labels, rows_to_fit
from beliefscope.stats.tables import Score, Tables, score_table
from beliefscope.store.reader import ActivationStore


def each_layer(
    store: ActivationStore, rows: pd.DataFrame, label: str
) -> Iterator[tuple[Kind, int, NDArray[np.float32]]]:
    """(kind, layer, x [row, site, dim]), one layer in memory at a time."""
    places = [(kind, layer) for kind in KINDS for layer in store.layers(kind)]
    for kind, layer in tqdm(places, desc=label, unit="layer", delay=1, mininterval=1):
        yield kind, layer, store.read_layer(kind, layer, rows["id"])


def site_table(kind: Kind, layer: int, **columns: NDArray[np.floating]) -> pd.DataFrame:
    table = pd.DataFrame({"kind": kind, "layer": layer, "head": None, **columns})
    return table.assign(head=pd.array(table.index if kind == "heads" else [None], dtype="Int64"))


def cross_validate(
    x: NDArray[np.float32], rows: pd.DataFrame, folds: NDArray[np.int64], C: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """[site] out-of-fold balanced accuracy, and its standard deviation over the folds."""
    y = rows["label"].to_numpy(dtype=np.int64)
    correct = (out_of_fold_logits(x, y, folds, C, class_weights(rows)) > 0) == y
    cells = codes(rows, "form", "label")

    def accuracy(held: NDArray[np.bool_]) -> NDArray[np.float64]:
        return np.mean([correct[:, held & (cells == cell)].mean(1) for cell in np.unique(cells[held])], 0)

    return accuracy(folds >= 0), np.std([accuracy(folds == fold) for fold in np.unique(folds)], 0)


def shuffled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Shuffles the labels within each domain and form, so a control keeps whatever their base rates give away."""
    strata, labels = codes(rows, "domain", "form"), np.empty(len(rows), dtype=np.int64)
    mixed = np.lexsort((np.random.default_rng(seed).random(len(rows)), strata))
    labels[np.argsort(strata, kind="stable")] = rows["label"].to_numpy()[mixed]
    return rows.assign(label=labels)


def with_ranks(sites: pd.DataFrame) -> pd.DataFrame:
    """Rank 0 is the best of its kind. Of equals, the earlier site comes first."""
    ranks = sites["accuracy"].round(12).groupby(sites["kind"]).rank(method="first", ascending=False)
    return sites.assign(rank=ranks.astype(int) - 1)


def sweep(store: ActivationStore, rows: pd.DataFrame, params: ProbeParams) -> Tables:
    develop = rows_to_fit(rows, params.forms)
    folds, control = block_folds(develop, params.folds), shuffled(develop, params.seed)
    testable = all(has_both_labels(control[folds != fold], 1) for fold in np.unique(folds))
    parts = []
    for kind, layer, x in each_layer(store, develop, "probe"):
        C = for_kind(params.C, kind)
        accuracy, spread = cross_validate(x, develop, folds, C)
        chance = cross_validate(x, control, folds, C)[0] if testable else np.full_like(accuracy, np.nan)
        parts.append(site_table(kind, layer, accuracy=accuracy, accuracy_std=spread, control=chance))
    sites = with_ranks(pd.concat(parts, ignore_index=True))
    scores = [
        Score(kind, "best_site_accuracy", of_kind["accuracy"].max(), control=of_kind["control"].max())
        for kind, of_kind in sites.groupby("kind", sort=False)
    ]
    plot = sites.loc[sites["kind"] == "residual", ["layer", "accuracy", "control"]]
    return {"sites": sites, "scores": score_table(scores), "plot": plot}
