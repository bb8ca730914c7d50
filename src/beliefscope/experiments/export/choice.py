"""Choose the detector's sites, position and training mix, by cross-validation on the develop blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.robustness.params import PLAIN
from beliefscope.params.common import for_kind
from beliefscope.params.probe import ProbeParams
from beliefscope.probes.base import Floats
from beliefscope.probes.sweep import out_of_fold_logits
from beliefscope.sites import Kind, Site
from beliefscope.stats.estimates import balanced_accuracy, point
from beliefscope.stats.site_search import CrossValidation, each_layer, site_table, with_ranks
from beliefscope.stats.splits import block_folds, has_both_labels
from beliefscope.stats.tables import Tables, ranked_sites

WITH_REWRITES = "plain and rewritten"
LAYERS = 3  # unseen wording moves each layer's logit in its own way, so their mean is steadier than any one


@dataclass(frozen=True)
class Choice:
    sites: Sequence[Site]  # best first; the detector's logit is the mean of a probe at each
    position: str
    mix: str  # PLAIN or WITH_REWRITES
    C: float
    tables: Tables

    def training_rows(self, develop: pd.DataFrame) -> pd.DataFrame:
        return develop[(develop["family"] == PLAIN) | (self.mix == WITH_REWRITES)]


def for_all_forms(
    store: ActivationStore, position: str, develop: pd.DataFrame, params: ProbeParams
) -> Choice:
    """Without rewrites: the layer or head that is most accurate over the logical forms."""
    validation = CrossValidation(develop, block_folds(develop, params.folds))
    swept = each_layer(
        lambda kind, x: validation.accuracy(x, for_kind(params.C, kind)), store, develop, "detector"
    )
    sites = with_ranks(site_table(swept, "accuracy"))
    site = ranked_sites(sites, sites.loc[sites["accuracy"].idxmax(), "kind"])[0]
    return Choice([site], position, PLAIN, for_kind(params.C, site.kind), {"sites": sites})


def for_worst_family(
    stores: Mapping[str, ActivationStore], develop: pd.DataFrame, params: ProbeParams
) -> Choice:
    """The position and mix whose worst family has the lowest Brier score, which is less noisy than accuracy.

    Each is tried with the mean logit of its best few layers, by the same measure.
    """
    y, folds = develop["label"].to_numpy(dtype=np.int64), block_folds(develop, params.folds)
    is_plain, is_affirmative = (develop["family"] == PLAIN).to_numpy(), develop["form"] == "affirmative"
    members = {
        name: (is_affirmative & (develop["family"] == name)).to_numpy() for name in develop["family"].unique()
    }
    members = {name: own for name, own in members.items() if name == PLAIN or has_both_labels(develop[own])}

    def at_worst(logits: Floats) -> dict[str, Any]:
        briers = {name: np.square(expit(logits) - y)[own].mean().round(6) for name, own in members.items()}
        worst = max(briers, key=briers.__getitem__)
        return {
            "worst_family": worst,
            "brier": briers[worst],
            "accuracy": ((logits > 0) == y)[members[worst]].mean(),
        }

    table, candidates, plain = [], [], develop[is_plain]
    for position, store in stores.items():
        layers = store.layers()
        x = np.stack([store.read(Site(layer), develop["id"]) for layer in layers], axis=1)
        for mix, used in ((PLAIN, is_plain), (WITH_REWRITES, np.ones(len(y), dtype=bool))):
            # Rewrites repeat their statements' facts, so they must not weaken the penalty as new rows would.
            C = for_kind(params.C, "residual") * is_plain.sum() / used.sum()
            logits = out_of_fold_logits(x, y, folds, C, used)
            order = np.argsort([at_worst(own)["brier"] for own in logits], kind="stable")
            sites = [Site(layers[index]) for index in order[:LAYERS]]
            named = {"position": position, "mix": mix, "layers": ", ".join(str(site.layer) for site in sites)}
            table.append(named | at_worst(logits[order[:LAYERS]].mean(0)))
            accuracies: dict[tuple[Kind, int], float] = {
                ("residual", layer): point(balanced_accuracy(plain, own[is_plain]), plain)
                for layer, own in zip(layers, logits, strict=True)
            }
            ranked = site_table(accuracies, "accuracy").assign(rank=np.argsort(order))
            candidates.append(Choice(sites, position, mix, C, {"sites": ranked}))
    choices = pd.DataFrame(table).sort_values("brier", kind="stable")
    best = candidates[choices.index[0]]
    return replace(best, tables=best.tables | {"choices": choices.reset_index(drop=True)})
