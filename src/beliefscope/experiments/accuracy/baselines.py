"""What else could explain a probe's accuracy. Each is fitted on develop and scored on test, as the probe is."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from beliefscope.params.common import for_kind
from beliefscope.params.probe import ProbeParams
from beliefscope.probes.base import Floats
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.stats.estimates import (
    accuracy_summary,
    balanced_accuracy,
    class_weights,
    difference,
    estimate,
    units,
)
from beliefscope.stats.fitting import ROW_COLUMNS, SiteData
from beliefscope.stats.sweep import sweep
from beliefscope.stats.tables import Tables, best_sites
from beliefscope.store.reader import ActivationStore


def tfidf(develop: pd.DataFrame, test: pd.DataFrame) -> Floats:
    """Words and word pairs, with no language model."""
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]")
    model = LogisticRegression(max_iter=1000)
    model.fit(words.fit_transform(develop["statement"]), develop["label"], class_weights(develop))
    return model.decision_function(words.transform(test["statement"]))


def log_probability(develop: pd.DataFrame, test: pd.DataFrame, elicited: pd.DataFrame) -> Floats:
    """A probe on the text's log-probability, its log-probability per token, and its length."""

    def features(rows: pd.DataFrame) -> Floats:
        total, tokens = elicited.loc[rows["id"], ["log_probability", "tokens"]].to_numpy(dtype=float).T
        return np.column_stack([total, total / np.maximum(tokens, 1), tokens])

    probe = LogisticProbe().fit(features(develop), develop["label"], class_weights(develop))
    return probe.decision_function(features(test))


def answer(test: pd.DataFrame, elicited: pd.DataFrame) -> Floats:
    """The model's own answer to the two-shot prompt, as log P(True) − log P(False)."""
    true, false = np.log(elicited.loc[test["id"], ["p_true", "p_false"]].to_numpy(dtype=float).T + 1e-45)
    return true - false


def probe_logits(
    store: ActivationStore, sites: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame, params: ProbeParams
) -> dict[str, Floats]:
    """By kind, the test logits of a probe at the best site."""
    logits = {}
    for site in best_sites(sites):
        data = SiteData.read(store, site, pd.concat([train, test]))
        logits[str(site.kind)] = data.logits(
            data.fit(LogisticProbe(for_kind(params.C, site.kind)), train), test
        )
    return logits


def random_weights(
    store: ActivationStore, develop: pd.DataFrame, test: pd.DataFrame, params: ProbeParams
) -> dict[str, Floats]:
    """The whole procedure, choice of site included, on the untrained architecture."""
    return probe_logits(store, sweep(store, develop, params)["sites"], develop, test, params)


def compare(
    test: pd.DataFrame, predictions: pd.DataFrame, baselines: Mapping[str, Floats | Mapping[str, Floats]]
) -> Tables:
    """Each baseline's figures, and the best site's paired lead over it."""
    rows, statements = [], []
    for kind, probe in predictions.query("rank == 0").groupby("kind", sort=False):
        ours = balanced_accuracy(test, probe.set_index("id").loc[test["id"], "logit"])
        for name, found in baselines.items():
            logits = found[kind] if isinstance(found, Mapping) else found
            lead = estimate(difference(ours, balanced_accuracy(test, logits)), units(test))
            leads = dict(zip(("lead", "lead_low", "lead_high"), lead, strict=True))
            rows.append({"kind": kind, "baseline": name, **accuracy_summary(test, logits), **leads})
            statements.append(test[ROW_COLUMNS].assign(kind=kind, baseline=name, logit=logits))
    return {"baselines": pd.DataFrame(rows), "baseline_predictions": pd.concat(statements)} if rows else {}
