"""Leave one domain out. The domain has no part in the probe that is tested on it, nor in the choice of its site."""

from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.uniformity.params import OTHERS, UniformityParams
from beliefscope.params.common import Regularisation, for_kind
from beliefscope.probes.catalogue import chosen_probe
from beliefscope.sites import KINDS, Site
from beliefscope.stats.estimates import estimate_share, over_test_sets
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.site_search import CrossValidation, ranked_by_mass_mean
from beliefscope.stats.splits import folds_among, has_both_labels, in_role
from beliefscope.stats.tables import Unsupported, per_group
from beliefscope.stats.transfer import transfer

SHORTLIST = 5  # sites, by mass-mean accuracy, among which a logistic probe chooses


def sites_without_each_domain(
    store: ActivationStore, rows: pd.DataFrame, C: Regularisation
) -> list[tuple[str, Site]]:
    """For each domain and kind, the site that cross-validates best on the other domains' develop blocks.

    A logistic sweep for every domain would take too long, so mass-mean accuracy draws up a shortlist.
    """
    develop = in_role(rows[rows["form"] == "affirmative"], "develop")
    others = {}
    for domain in sorted(rows.loc[rows["for_test"], "domain"].unique()):
        kept = develop["domain"] != domain
        with suppress(Unsupported):
            if has_both_labels(develop[kept]):
                others[domain] = folds_among(develop, kept)
    if not others:
        return []
    rankings = ranked_by_mass_mean(store, develop, list(others.values()), "unseen domains")
    # Most domains shortlist the same few sites.
    read = lru_cache(4 * SHORTLIST)(lambda site: store.read(site, develop["id"]))
    chosen = []
    for (domain, folds), ranked in zip(others.items(), rankings, strict=True):
        validation = CrossValidation(develop[folds >= 0], folds[folds >= 0])
        for kind in KINDS:
            if shortlist := [site for site in ranked if site.kind == kind][:SHORTLIST]:
                x = np.stack([read(site)[folds >= 0] for site in shortlist], axis=1)
                accuracies = validation.accuracy(x, for_kind(C, kind))
                chosen.append((domain, shortlist[accuracies.round(12).argmax()]))
    return chosen


def unseen_predictions(
    store: ActivationStore, rows: pd.DataFrame, params: UniformityParams, C: Regularisation
) -> list[pd.DataFrame]:
    """A table for each kind and domain, where the other domains can train a probe."""
    parts, read = [], lru_cache(2 * SHORTLIST)(lambda site: SiteData.read(store, site, rows))
    for domain, site in sites_without_each_domain(store, rows, C):
        own, probe = rows["domain"] == domain, chosen_probe(params.probe, for_kind(C, site.kind))
        apart = rows.assign(for_training=rows["for_training"] & ~own, for_test=rows["for_test"] & own)
        with suppress(Unsupported):
            parts.append(transfer(read(site), probe, apart, {OTHERS: ~own}, params.test_share, params.seeds))
    return parts


def by_domain(unseen: pd.DataFrame) -> pd.DataFrame:
    """Domains whose test statements have one label only are left out."""

    def figures(rows: pd.DataFrame) -> dict[str, float]:
        accuracy = estimate_share(over_test_sets(rows, ["domain"]), rows)
        return accuracy.main_columns("accuracy") | {"rows": rows["id"].nunique()}

    return per_group(unseen, ["kind", "domain", "site"], figures, sort=False).dropna(subset="accuracy")
