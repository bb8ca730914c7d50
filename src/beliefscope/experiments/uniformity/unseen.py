"""Leave one domain out. The domain has no part in the probe that is tested on it, nor in the choice of its site."""

from collections import defaultdict
from contextlib import suppress

import numpy as np
import pandas as pd

from beliefscope.experiments.uniformity.params import UniformityParams
from beliefscope.params.common import Regularisation, for_kind
from beliefscope.probes.catalogue import chosen_probe
from beliefscope.probes.permutation import mass_mean_accuracy
from beliefscope.sites import Site
from beliefscope.stats.estimates import estimate, units
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.splits import block_folds, has_both_labels, in_role
from beliefscope.stats.sweep import cross_validate, each_layer
from beliefscope.stats.tables import Unsupported
from beliefscope.stats.transfer import over_test_sets, transfer
from beliefscope.store.reader import ActivationStore

OTHERS = "all but the test domain"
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
        kept = (develop["domain"] != domain).to_numpy()
        with suppress(Unsupported):
            if has_both_labels(develop[kept]):
                others[domain] = kept, block_folds(develop[kept])
    y = develop["label"].to_numpy(dtype=np.int8)
    accuracies: dict[tuple[str, str], dict[Site, float]] = defaultdict(dict)
    for kind, layer, x in each_layer(store, develop, "unseen domains"):
        sites = [Site(layer, head if kind == "heads" else None) for head in range(x.shape[1])]
        for domain, (kept, folds) in others.items():
            found = mass_mean_accuracy(x[kept], y[None, kept], folds)[:, 0]
            accuracies[domain, kind] |= dict(zip(sites, found.round(5), strict=True))
    chosen = []
    for (domain, of_kind), by_site in accuracies.items():
        kept, folds = others[domain]
        shortlist = sorted(by_site, key=lambda site: -by_site[site])[:SHORTLIST]
        x = np.stack([store.read(site, develop.loc[kept, "id"]) for site in shortlist], axis=1)
        best = cross_validate(x, develop[kept], folds, for_kind(C, of_kind))[0].round(12).argmax()
        chosen.append((domain, shortlist[best]))
    return chosen


def unseen_predictions(
    store: ActivationStore, rows: pd.DataFrame, params: UniformityParams, C: Regularisation
) -> list[pd.DataFrame]:
    """A table for each kind and domain, where the other domains can train a probe."""
    parts = []
    for domain, site in sites_without_each_domain(store, rows, C):
        own, probe = rows["domain"] == domain, chosen_probe(params.probe, for_kind(C, site.kind))
        apart = rows.assign(for_training=rows["for_training"] & ~own, for_test=rows["for_test"] & own)
        everything = {OTHERS: lambda train: train["domain"].notna()}
        with suppress(Unsupported):
            data = SiteData.read(store, site, rows)
            parts.append(transfer(data, probe, apart, everything, params.test_share, params.seeds))
    return parts


def by_domain(unseen: pd.DataFrame) -> pd.DataFrame:
    """Domains whose test statements have one label only are left out."""
    keys, figures = ["kind", "domain", "site"], ["accuracy", "low", "high"]
    table = [
        (*key, *estimate(over_test_sets(rows, ["domain"]), units(rows)), rows["id"].nunique())
        for key, rows in unseen.groupby(keys, sort=False)
    ]
    return pd.DataFrame(table, columns=[*keys, *figures, "rows"]).dropna(subset="accuracy")
