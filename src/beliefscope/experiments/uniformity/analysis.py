"""Train a probe on each domain, on all the others and on all, and test it on every domain (paper 1, 5.4)."""

from itertools import product

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.uniformity.params import OTHERS, UniformityParams
from beliefscope.experiments.uniformity.sample import require_domains
from beliefscope.experiments.uniformity.unseen import by_domain, unseen_predictions
from beliefscope.params.common import Regularisation, for_kind
from beliefscope.probes.catalogue import chosen_probe
from beliefscope.probes.mass_mean import mass_mean
from beliefscope.probes.permutation import permuted_labels
from beliefscope.stats.beyond_text import beyond_text
from beliefscope.stats.estimates import codes, estimate_share, over_test_sets
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.splits import has_both_labels
from beliefscope.stats.tables import Score, Tables, best_sites, score_table, stack
from beliefscope.stats.transfer import consistency_scores, matrix, transfer


def uniformity(
    store: ActivationStore,
    rows: pd.DataFrame,
    sites: pd.DataFrame,
    params: UniformityParams,
    C: Regularisation,
) -> Tables:
    """Tests are on affirmatives. Negations are in `rows` only for probes that need them to train."""
    require_domains(rows)
    rows = rows.assign(for_test=rows["for_test"] & (rows["form"] == "affirmative"))
    domains = sorted(rows["domain"].unique())
    sets = {"all": rows["domain"].notna()} | {f"only {name}": rows["domain"] == name for name in domains}
    left_out = unseen_predictions(store, rows, params, C)
    parts = []
    for site in best_sites(sites):
        data, probe = SiteData.read(store, site, rows), chosen_probe(params.probe, for_kind(C, site.kind))
        found = transfer(data, probe, rows, sets, params.test_share, params.seeds)
        found = pd.concat([found, *(part[part["kind"] == site.kind] for part in left_out)], ignore_index=True)
        unseen = found[found["trained_on"] == OTHERS]
        scores = consistency_scores(found, ["domain"], "uniformity")
        if len(unseen):
            mean = estimate_share(over_test_sets(unseen, ["domain"]), unseen)
            scores.append(Score(site.kind, "leave_one_domain_out", *mean, control=0.5))
            parts.append({"unseen_domains": by_domain(unseen)})
        parts.append(
            {"predictions": found, "matrix": matrix(found, ["domain"]), "scores": score_table(scores)}
        )
        parts.append(cosines(data, rows[(rows["form"] == "affirmative") & rows["for_training"]]))
    tables = stack(parts)
    tables |= beyond_text(rows, tables["predictions"].query("trained_on == @OTHERS"))
    on_all = tables["matrix"].query("trained_on == 'all' and kind == 'residual'")
    return tables | {"plot": on_all[["domain", "accuracy"]]}


def cosines(data: SiteData, rows: pd.DataFrame, shuffles: int = 100) -> Tables:
    """Cosines between the domains' mass-mean directions. `chance` is the 95th percentile under shuffled labels."""
    thetas = {}
    for seed, (domain, part) in enumerate(rows.groupby("domain")):
        if has_both_labels(part):
            x, y = data.x(part), part["label"].to_numpy(dtype=np.int8)
            null = permuted_labels(y, codes(part, "cluster"), codes(part, "domain"), shuffles, seed)
            theta = np.stack([mass_mean(x, labels) for labels in (y, *null)])
            thetas[domain] = theta / np.maximum(np.linalg.norm(theta, axis=1, keepdims=True), 1e-30)
    table = []
    for a, b in product(thetas, repeat=2):
        found, *chance = (thetas[a] * thetas[b]).sum(1)
        where = {"kind": data.site.kind, "domain": a, "other": b}
        table.append(where | {"cosine": found, "chance": np.quantile(chance, 0.95)})
    return {"cosines": pd.DataFrame(table)} if table else {}
