"""Out-of-fold scores. A row's own label has no part in its score, not even through the choice of sites."""

import numpy as np
import pandas as pd
from scipy.special import expit

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.review.sample import training_rows, with_folds
from beliefscope.params.probe import ProbeParams
from beliefscope.stats.estimates import auroc_of
from beliefscope.stats.fitting import fit_logistic
from beliefscope.stats.site_search import ranked_by_mass_mean
from beliefscope.stats.splits import folds_among
from beliefscope.stats.tables import Score, Tables, score_table
from beliefscope.text.phrasing import interval

SITES = 5  # whose probes are averaged; with few rows, the single best site is largely luck
COLUMNS = ["dataset", "row", "statement", "label", "p_true", "disagreement", "remark"]


def review(
    store: ActivationStore,
    conflicting_store: ActivationStore | None,
    swept: pd.DataFrame,
    own: pd.DataFrame,
    params: ProbeParams,
) -> Tables:
    """`own` has the user's rows. Those with conflicting labels are scored, but no probe is trained on them."""
    rows, own = training_rows(swept, params.folds), with_folds(own, params.folds)
    sources = [
        (store, ~own["conflicting"] & own["id"].isin(rows["id"])),
        (conflicting_store, own["conflicting"]),
    ]
    p_true = pd.Series(np.nan, own.index)
    # For each fold, the sites are ranked by their cross-validated mass-mean accuracy on the rows outside it.
    inner = [folds_among(rows, rows["fold"] != fold, params.folds) for fold in range(params.folds)]
    for fold, ranked in enumerate(ranked_by_mass_mean(store, rows, inner, "review")):
        train = rows[rows["fold"] != fold]
        probes = {site: fit_logistic(store, site, train, params.C) for site in ranked[:SITES]}
        for source, stored in sources:
            if source is not None and len(ids := own.loc[stored & (own["fold"] == fold), "id"]):
                each = [
                    expit(probe.decision_function(source.read(site, ids))) for site, probe in probes.items()
                ]
                p_true[ids.index] = np.mean(each, axis=0)
    scored = own.assign(p_true=p_true, disagreement=(p_true - own["label"]).abs())
    return {
        "statements": scored.assign(remark=_remarks(scored)).filter([*COLUMNS, "context"]),
        "scores": score_table(_scores(scored)),
    }


def _remarks(scored: pd.DataFrame) -> np.ndarray:
    cases = {
        "Another row gives this statement, or its negation, a conflicting label.": scored["conflicting"],
        "Not scored: a cap or probe.data leaves it out.": scored["p_true"].isna(),
        "Repeats an earlier row.": scored["id"].duplicated(),
    }
    return np.select(list(cases.values()), list(cases), "")


def _scores(scored: pd.DataFrame) -> list[Score]:
    """How well the scores rank the user's labels, which says whether a disagreement means anything."""
    rows = scored[~scored["conflicting"]].dropna(subset="p_true").drop_duplicates("id")
    if rows.empty:
        return []
    found = auroc_of(rows.assign(cluster=rows["group"]), rows["p_true"])
    note = ""
    if not found.low > 0.5:
        note = (
            f"The out-of-fold scores are not clearly better than chance (AUROC {interval(*found)}), "
            "so they are no guide to wrong labels."
        )
    return [Score("all", "out_of_fold_auroc", *found, control=0.5, note=note)]
