"""Fit probes at one site on tables of statements."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from beliefscope.activations.store import ActivationStore
from beliefscope.params.common import Regularisation, for_kind
from beliefscope.probes.base import BatchedProbe, Floats, Probe
from beliefscope.probes.calibration import Calibration
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.sites import Site
from beliefscope.stats.estimates import class_weights
from beliefscope.stats.splits import block_folds

# What a table of predictions repeats about each statement.
ROW_COLUMNS = ["id", "label", "domain", "form", "cluster", "block"]


@dataclass(frozen=True)
class SiteData:
    """One site's activations, looked up by statement id."""

    site: Site
    ids: pd.Index
    values: NDArray[np.float32]  # [id, dim]

    @classmethod
    def read(cls, store: ActivationStore, site: Site, rows: pd.DataFrame) -> "SiteData":
        ids = pd.Index(rows["id"].unique())
        return cls(site, ids, store.read(site, ids))

    def x(self, rows: pd.DataFrame) -> NDArray[np.float32]:
        return self.values[self._positions(rows)]

    def _positions(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        positions = self.ids.get_indexer(rows["id"])
        if (positions < 0).any():
            raise KeyError("A statement was not read from the store.")
        return positions

    def fit(self, probe: Probe, rows: pd.DataFrame, *, balanced: bool = True) -> Probe:
        negated = (rows["form"] == "negation").to_numpy()
        return clone(probe).fit(
            self.x(rows),
            rows["label"].to_numpy(dtype=np.int64),
            sample_weight=class_weights(rows) if balanced else None,
            negated=negated,
            domain=rows["domain"].to_numpy(dtype=str),
            pair=np.where(negated, rows["parent"], rows["id"]).astype(str),
        )

    def fit_each(self, probe: Probe, sets: Sequence[pd.DataFrame], *, balanced: bool = True) -> list[Probe]:
        """`fit` for each training set. Ours are solved together, with the sets as weights over one matrix."""
        if not sets or type(probe)._fit is not BatchedProbe._fit:
            return [self.fit(probe, rows, balanced=balanced) for rows in sets]
        sums = np.zeros((3, len(sets), len(self.ids)))
        for index, rows in enumerate(sets):
            weights, positions = (
                class_weights(rows) if balanced else np.ones(len(rows)),
                self._positions(rows),
            )
            for total, values in zip(
                sums, (None, weights, weights * rows["label"].to_numpy(float)), strict=True
            ):
                total[index] = np.bincount(positions, values, len(self.ids))
        used = sums[0].any(0)
        counts, weights, true = sums[..., used]
        x, y = self.values if used.all() else self.values[used], true / np.maximum(weights, 1e-300)
        return list(cast(BatchedProbe, probe).fit_each(x, y, weights, counts))

    def logits_of_each(self, probes: Sequence[Probe], rows: pd.DataFrame) -> Floats:
        """[probe, row]."""
        ours = [probe for probe in probes if isinstance(probe, BatchedProbe)]
        if not ours or any(type(probe)._logits is not BatchedProbe._logits for probe in probes):
            return np.array([self.logits(probe, rows) for probe in probes])
        return [probe.coef_ for probe in ours] @ self.x(rows).T + np.array(
            [[probe.intercept_] for probe in ours]
        )

    def logits(self, probe: Probe, rows: pd.DataFrame) -> Floats:
        return probe.decision_function(self.x(rows)) if len(rows) else np.zeros(0)

    def predictions(self, probe: Probe, rows: pd.DataFrame, **labels: object) -> pd.DataFrame:
        where = {"kind": self.site.kind, "site": str(self.site)}
        return rows[ROW_COLUMNS].assign(**where, **labels, logit=self.logits(probe, rows))

    def fit_calibrated(
        self, probe: Probe, sets: Sequence[pd.DataFrame]
    ) -> Iterator[tuple[Probe, Calibration]]:
        """For each training set. It is calibrated on logits from probes that were fitted without the row's block.

        Unweighted, because a probability must keep each form's base rate: most conjunctions are false.
        """
        folds = list(map(block_folds, sets))
        parts = [
            rows[own != fold] for rows, own in zip(sets, folds, strict=True) for fold in (*np.unique(own), -1)
        ]
        fitted = iter(self.fit_each(probe, parts, balanced=False))
        for rows, own in zip(sets, folds, strict=True):
            logits = np.zeros(len(rows))
            for fold in np.unique(own):
                logits[own == fold] = self.logits(next(fitted), rows[own == fold])
            yield next(fitted), Calibration.fit(logits, rows["label"].to_numpy())


def fit_logistic(store: ActivationStore, site: Site, rows: pd.DataFrame, C: Regularisation) -> Probe:
    return SiteData.read(store, site, rows).fit(LogisticProbe(for_kind(C, site.kind)), rows)
