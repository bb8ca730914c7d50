"""Paper 1, 5.1: cross-validated probes at every site, on the develop blocks. All later choices rest on it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from beliefscope.activations.store import ActivationStore
from beliefscope.params.common import for_kind
from beliefscope.params.probe import ProbeParams
from beliefscope.probes.parallel import in_parallel
from beliefscope.probes.subsets import Subsets
from beliefscope.probes.sweep import out_of_fold_logits, out_of_fold_logits_of_each
from beliefscope.sites import KINDS, Kind, Site
from beliefscope.stats.estimates import class_weights, codes
from beliefscope.stats.splits import block_folds, has_both_labels, rows_to_fit
from beliefscope.stats.tables import Score, Tables, score_table

T = TypeVar("T")


LayerFunction = Callable[[Kind, NDArray[np.float32]], T]  # of x [row, site, dim]
ByLayer = dict[tuple[Kind, int], T]


def each_layer(
    function: LayerFunction[T], store: ActivationStore, rows: pd.DataFrame, label: str
) -> ByLayer[T]:
    """A few layers are in memory at a time, each in a thread."""
    return in_one_pass([(function, rows)], store, label)[0]


def in_one_pass(
    works: Sequence[tuple[LayerFunction[Any], pd.DataFrame]], store: ActivationStore, label: str
) -> list[ByLayer[Any]]:
    """`each_layer` for several functions, each with its rows. Every layer is read once."""
    places = [(kind, layer) for kind in KINDS for layer in store.layers(kind)]
    ids = pd.Index(pd.concat(rows["id"] for _, rows in works).unique())
    own_rows = [
        slice(None) if ids.equals(pd.Index(rows["id"])) else ids.get_indexer(rows["id"]) for _, rows in works
    ]

    def at(place: tuple[Kind, int]) -> list[Any]:
        x = store.read_layer(*place, ids.tolist())
        return [function(place[0], x[own]) for (function, _), own in zip(works, own_rows, strict=True)]

    found = in_parallel(at, places, len(ids) * store.read_layer(*places[0], ids[:1]).size, label)
    return [dict(zip(places, own, strict=True)) for own in zip(*found, strict=True)]


def site_table(by_layer: Mapping[tuple[Kind, int], ArrayLike], *columns: str) -> pd.DataFrame:
    """A row per site. Each layer gives its values as [column, site] or, for one column, as [site]."""
    table = [
        (kind, layer, head if kind == "heads" else None, *own)
        for (kind, layer), values in by_layer.items()
        for head, own in enumerate(np.atleast_2d(values).T)
    ]
    return pd.DataFrame(table, columns=["kind", "layer", "head", *columns]).astype({"head": "Int64"})


class CrossValidation:
    """Of logistic probes, on these rows and folds. It holds only arrays, so threads can share it."""

    def __init__(self, rows: pd.DataFrame, folds: NDArray[np.int64]) -> None:
        self.y, self._folds = rows["label"].to_numpy(dtype=np.int64), folds
        self.weights, self._cells = class_weights(rows), codes(rows, "form", "label")

    def accuracy(self, x: NDArray[np.float32], C: float) -> NDArray[np.float64]:
        """[site] out-of-fold balanced accuracy."""
        return self.accuracy_and_spread(out_of_fold_logits(x, self.y, self._folds, C, self.weights))[0]

    def accuracy_and_spread(
        self, logits: NDArray[np.float32]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """From out-of-fold logits [site, row]. The spread is the standard deviation of the accuracy over the folds."""
        folds, cells, correct = self._folds, self._cells, (logits > 0) == self.y

        def accuracy(held: NDArray[np.bool_]) -> NDArray[np.float64]:
            return np.mean([correct[:, held & (cells == cell)].mean(1) for cell in np.unique(cells[held])], 0)

        return accuracy(folds >= 0), np.std([accuracy(folds == fold) for fold in np.unique(folds)], 0)


def ranked_by_mass_mean(
    store: ActivationStore, rows: pd.DataFrame, folds: Sequence[NDArray[np.int64]], label: str
) -> list[list[Site]]:
    """For each subset of the rows, all sites from the best cross-validated mass-mean accuracy down.

    `folds` has, for each subset, each row's fold, or −1 for a row outside it. Of equals, the earlier site comes first.
    """
    subsets = Subsets(rows["label"].to_numpy(dtype=np.int64), np.array(folds))
    found = each_layer(lambda _, x: subsets.mass_mean_accuracy(x), store, rows, label)
    sites = [
        Site(layer, head if kind == "heads" else None)
        for (kind, layer), own in found.items()
        for head in range(len(own))
    ]
    order = np.argsort(-np.concatenate(list(found.values())).round(5), axis=0, kind="stable")
    return [[sites[index] for index in own] for own in order.T]


def shuffled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Shuffles the labels within each domain and form, so a control keeps whatever their base rates give away."""
    strata, labels = codes(rows, "domain", "form"), np.empty(len(rows), dtype=np.int64)
    mixed = np.lexsort((np.random.default_rng(seed).random(len(rows)), strata))
    labels[np.argsort(strata, kind="stable")] = rows["label"].to_numpy()[mixed]
    return rows.assign(label=labels)


def with_ranks(sites: pd.DataFrame, by: str = "accuracy", digits: int = 12) -> pd.DataFrame:
    """Rank 0 is the best of its kind. Of sites that are equal to these digits, the earlier comes first."""
    ranks = sites[by].round(digits).groupby(sites["kind"]).rank(method="first", ascending=False)
    return sites.assign(rank=ranks.astype(int) - 1)


def sweep(store: ActivationStore, rows: pd.DataFrame, params: ProbeParams) -> Tables:
    return sweep_tables(*in_one_pass([sweep_work(rows, params)], store, "probe"))


def sweep_work(
    rows: pd.DataFrame, params: ProbeParams
) -> tuple[LayerFunction[NDArray[np.float64]], pd.DataFrame]:
    develop = rows_to_fit(rows, params.forms)
    folds, control = block_folds(develop, params.folds), shuffled(develop, params.seed)
    testable = all(has_both_labels(control[folds != fold], 1) for fold in np.unique(folds))
    tried = [CrossValidation(own, folds) for own in (develop, control)[: 1 + testable]]

    def figures(kind: Kind, x: NDArray[np.float32]) -> NDArray[np.float64]:
        labellings, weights = [own.y for own in tried], [own.weights for own in tried]
        logits = out_of_fold_logits_of_each(x, labellings, folds, for_kind(params.C, kind), weights)
        chance = tried[1].accuracy_and_spread(logits[1])[0] if testable else np.full(x.shape[1], np.nan)
        return np.stack([*tried[0].accuracy_and_spread(logits[0]), chance])

    return figures, develop


def sweep_tables(found: ByLayer[NDArray[np.float64]]) -> Tables:
    sites = with_ranks(site_table(found, "accuracy", "accuracy_std", "control"))
    scores = [
        Score(kind, "best_site_accuracy", of_kind["accuracy"].max(), control=of_kind["control"].max())
        for kind, of_kind in sites.groupby("kind", sort=False)
    ]
    plot = sites.loc[sites["kind"] == "residual", ["layer", "accuracy", "control"]]
    return {"sites": sites, "scores": score_table(scores), "plot": plot}
