"""The detector's probe: logistic, calibrated, and trained on every logical form."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from beliefscope.experiments.export import SCORE
from beliefscope.forms import FORMS
from beliefscope.params.common import for_kind
from beliefscope.params.probe import ProbeParams
from beliefscope.probes.calibration import Calibration, brier, calibration_error
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.probes.scorer import Scorer, distances
from beliefscope.sites import Site
from beliefscope.stats.estimates import accuracy_summary
from beliefscope.stats.fitting import ROW_COLUMNS, SiteData
from beliefscope.stats.splits import block_folds, develop_and_test
from beliefscope.stats.sweep import CrossValidation, each_layer, site_table, with_ranks
from beliefscope.stats.tables import Score, Tables, ranked_sites, score_table
from beliefscope.store.reader import ActivationStore

FAR_QUANTILE = 0.99
SUREST = 0.01  # isotonic regression ends at 0 and 1, which a few hundred rows cannot justify


@dataclass(frozen=True)
class Trained:
    site: Site
    scorer: Scorer
    tables: Tables


def train_detector(store: ActivationStore, rows: pd.DataFrame, params: ProbeParams) -> Trained:
    """The site is chosen afresh, on all forms: the best one for affirmatives may fail on negation."""
    develop, test = develop_and_test(rows, FORMS)
    folds = block_folds(develop, params.folds)
    validation = CrossValidation(develop, folds)
    swept = each_layer(
        lambda kind, x: validation.accuracy(x, for_kind(params.C, kind)), store, develop, "detector"
    )
    sites = with_ranks(site_table(swept, "accuracy"))
    site = ranked_sites(sites, sites.loc[sites["accuracy"].idxmax(), "kind"])[0]

    data = SiteData.read(store, site, rows)
    probe, calibration = data.fit_calibrated(LogisticProbe(for_kind(params.C, site.kind)), develop)
    calibration = Calibration(calibration.logits, calibration.probabilities.clip(SUREST, 1 - SUREST))
    x = data.x(develop)
    # Distances of rows that the mean and spread have not seen, as a user's rows will be.
    unseen = [distances(x[folds == f], x[folds != f].mean(0), x[folds != f].std(0)) for f in np.unique(folds)]
    limit = float(np.quantile(np.concatenate(unseen), FAR_QUANTILE))
    scorer = Scorer(probe.coef_, probe.intercept_, calibration, x.mean(0), x.std(0), limit)

    found = test[ROW_COLUMNS].assign(p_true=scorer.p_true(data.x(test)), far=scorer.is_far(data.x(test)))
    held_out = pd.DataFrame(
        {"form": form, "site": str(site), **accuracy_summary(part, part["p_true"].to_numpy() - 0.5)}
        | {"brier": brier(part["p_true"], part["label"]), "far": part["far"].mean()}
        | {"calibration_error": calibration_error(part["p_true"], part["label"])}
        for form, part in [("all", found), *found.groupby("form")]
    )
    overall = held_out.iloc[0]
    scores = score_table([Score(site.kind, SCORE, overall["accuracy"], overall["low"], overall["high"], 0.5)])
    tables = {"sites": sites, "predictions": found, "held_out": held_out, "scores": scores}
    return Trained(site, scorer, tables | {"plot": held_out[["form", "accuracy"]]})
