"""Does the best site read truth on the test blocks, or only what the text gives away?

The verdicts of most experiments rest on the answer, so it is found here, where it cannot be switched off.
"""

from typing import Any, Literal

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.params.common import for_kind
from beliefscope.params.probe import ProbeParams
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.stats.estimates import accuracy_summary, class_weights, sign_flip_p, units
from beliefscope.stats.evidence import CHANCE, SIGNIFICANCE, adds, is_clear, is_ruled_out
from beliefscope.stats.fitting import ROW_COLUMNS, SiteData
from beliefscope.stats.increment import increment, stacked
from beliefscope.stats.splits import develop_and_test, folds_among, has_both_labels
from beliefscope.stats.surface import surface_logits
from beliefscope.stats.tables import Tables, Unsupported, best_sites

Finding = Literal[
    "truth",  # the probe is accurate, and adds to the text
    "one_domain",  # it is so in one domain alone
    "leak",  # the text predicts the labels, and the probe adds nothing to it
    "inverted",  # the probe ranks false statements above true ones
    "nothing",  # a useful accuracy is ruled out
    "too_few",
]


def reading(store: ActivationStore, rows: pd.DataFrame, sites: pd.DataFrame, params: ProbeParams) -> Tables:
    """`reading` has a row per kind of site. `reading_predictions` has the logits of the probe and of the text."""
    try:
        develop, test = develop_and_test(rows, params.forms)
    except Unsupported:
        return {"reading": pd.DataFrame({"kind": sites["kind"].unique(), "finding": "too_few"})}
    both = pd.concat([develop, test], ignore_index=True)
    folds = folds_among(both, both["role"] == "develop", params.folds)
    surface, leak = surface_logits(both, folds)
    surface = surface.add_prefix("from_")
    known = both[[*ROW_COLUMNS, "role"]].join(surface)
    table, predictions = [], []
    for site in best_sites(sites):
        data, probe = SiteData.read(store, site, both), LogisticProbe(for_kind(params.C, site.kind))
        logits = np.zeros(len(both))
        trainings = [both[(folds >= 0) & (folds != fold)] for fold in np.unique(folds)]
        for fold, fitted in zip(np.unique(folds), data.fit_each(probe, trainings), strict=True):
            logits[folds == fold] = data.logits(fitted, both[folds == fold])
        found = known.assign(kind=site.kind, logit=logits)
        found["text"] = stacked(found, surface.columns)
        found["text_and_probe"] = stacked(found, [*surface.columns, "logit"])
        table.append({"kind": site.kind, "site": str(site), "leak": leak, **_assess(found[folds < 0])})
        predictions.append(found.drop(columns=surface.columns))
    return {"reading": pd.DataFrame(table), "reading_predictions": pd.concat(predictions, ignore_index=True)}


def _figures(test: pd.DataFrame) -> dict[str, Any]:
    return accuracy_summary(test, test["logit"]) | increment(test, test["text"], test["text_and_probe"])


def _reads_truth(figures: dict[str, Any]) -> bool:
    return is_clear(figures["accuracy"], figures["low"]) and adds(figures["gain"], figures["gain_low"])


def _assess(test: pd.DataFrame) -> dict[str, Any]:
    """For one domain alone, the figures are that domain's."""
    if lone := _lone_domain(test):
        return lone | {"finding": "one_domain"}
    figures = _figures(test)
    probe_adds = adds(figures["gain"], figures["gain_low"])
    finding: Finding
    if _reads_truth(figures):
        finding = "truth"
    elif is_clear(figures["without"], figures["without_low"]) and not probe_adds:
        finding = "leak"
    elif figures["auroc_high"] < CHANCE:
        finding = "inverted"
    else:
        finding = "nothing" if is_ruled_out(figures["high"], len(test)) else "too_few"
    return figures | {"finding": finding}


def _lone_domain(test: pd.DataFrame) -> dict[str, Any] | None:
    """The domain that is read best, if the others together are clearly below it and not clearly above chance."""
    evidence = {}
    for domain, rows in test.groupby("domain"):
        if has_both_labels(rows):
            lead = class_weights(rows) * (((rows["logit"] > 0) == rows["label"]) - CHANCE).to_numpy()
            evidence[domain] = (lead.sum() / np.sqrt(len(rows)), lead)
    if len(evidence) < 2:
        return None
    best = max(evidence, key=lambda domain: evidence[domain][0])
    own, others = test[test["domain"] == best], test[test["domain"] != best]
    # The best of several domains beats chance by luck, so its p-value is multiplied by their number.
    if sign_flip_p(evidence[best][1], units(own)) * len(evidence) > SIGNIFICANCE:
        return None
    figures, rest = _figures(own), accuracy_summary(others, others["logit"])
    fails_elsewhere = rest["high"] < figures["low"] and not is_clear(rest["accuracy"], rest["low"])
    if _reads_truth(figures) and fails_elsewhere:
        return figures | {"domain": best, "elsewhere": rest["accuracy"]}
    return None
