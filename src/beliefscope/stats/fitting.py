"""Fit probes at one site on tables of statements."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from beliefscope.activations.store import ActivationStore
from beliefscope.params.common import Regularisation, for_kind
from beliefscope.probes.base import Floats, Probe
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
        positions = self.ids.get_indexer(rows["id"])
        if (positions < 0).any():
            raise KeyError("A statement was not read from the store.")
        return self.values[positions]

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

    def logits(self, probe: Probe, rows: pd.DataFrame) -> Floats:
        return probe.decision_function(self.x(rows)) if len(rows) else np.zeros(0)

    def predictions(self, probe: Probe, rows: pd.DataFrame, **labels: object) -> pd.DataFrame:
        where = {"kind": self.site.kind, "site": str(self.site)}
        return rows[ROW_COLUMNS].assign(**where, **labels, logit=self.logits(probe, rows))

    def fit_calibrated(self, probe: Probe, rows: pd.DataFrame) -> tuple[Probe, Calibration]:
        """Calibrated by cross-fitting within `rows`.

        Unweighted, because a probability must keep each form's base rate: most conjunctions are false.
        """
        calibration = Calibration.fit(self.cross_fitted_logits(probe, rows), rows["label"].to_numpy())
        return self.fit(probe, rows, balanced=False), calibration

    def cross_fitted_logits(self, probe: Probe, rows: pd.DataFrame) -> Floats:
        """Each row's logit from an unweighted probe that was fitted without its block."""
        folds, logits = block_folds(rows), np.zeros(len(rows))
        for fold in np.unique(folds):
            fitted = self.fit(probe, rows[folds != fold], balanced=False)
            logits[folds == fold] = self.logits(fitted, rows[folds == fold])
        return logits


def fit_logistic(store: ActivationStore, site: Site, rows: pd.DataFrame, C: Regularisation) -> Probe:
    return SiteData.read(store, site, rows).fit(LogisticProbe(for_kind(C, site.kind)), rows)
