"""What else could explain a probe's accuracy. Each is fitted on develop and scored on test, as the probe is."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.params.probe import ProbeParams
from beliefscope.probes.base import Floats
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.stats.estimates import (
    accuracy_summary,
    auroc,
    balanced_accuracy,
    class_weights,
    difference,
    estimate,
    point,
    units,
)
from beliefscope.stats.fitting import ROW_COLUMNS, fit_logistic
from beliefscope.stats.increment import increment, stacked
from beliefscope.stats.site_search import sweep
from beliefscope.stats.surface import tfidf_logits
from beliefscope.stats.tables import Tables, best_sites
from beliefscope.stats.threshold import best_threshold
from beliefscope.text.context import full_texts


def tfidf(develop: pd.DataFrame, test: pd.DataFrame) -> Floats:
    """Words and word pairs, with no language model."""
    return tfidf_logits(full_texts(develop), develop["label"], full_texts(test), class_weights(develop))


def likelihood_features(rows: pd.DataFrame, elicited: pd.DataFrame) -> dict[str, Floats]:
    total, tokens = elicited.loc[rows["id"], ["log_probability", "tokens"]].to_numpy(dtype=float).T
    return {"total": total, "per_token": total / np.maximum(tokens, 1), "tokens": tokens}


def log_probability(develop: pd.DataFrame, test: pd.DataFrame, elicited: pd.DataFrame) -> Floats:
    """A probe on the text's log-probability, its log-probability per token, and its length."""
    train, unseen = (
        np.column_stack([*likelihood_features(rows, elicited).values()]) for rows in (develop, test)
    )
    return LogisticProbe().fit(train, develop["label"], class_weights(develop)).decision_function(unseen)


def beyond_likelihood(predictions: pd.DataFrame, elicited: pd.DataFrame) -> pd.DataFrame:
    """By kind, what the best site adds to the statement's likelihood and its text together."""
    table = []
    for kind, rows in predictions.groupby("kind", sort=False):
        features = likelihood_features(rows, elicited)
        # Domains differ in how likely their statements are, which would hide what likelihood says within each.
        develop = (rows["role"] == "develop").to_numpy()
        for name in ("total", "per_token"):
            usual = pd.Series(features[name][develop]).groupby(rows["domain"].to_numpy()[develop]).mean()
            features[f"{name}_in_domain"] = (
                features[name] - rows["domain"].map(usual).fillna(usual.mean()).to_numpy()
            )
        known, columns = rows.assign(**features), [*features, "text"]
        without, with_probe = (stacked(known, names)[~develop] for names in (columns, [*columns, "logit"]))
        table.append({"kind": kind, **increment(known[~develop], without, with_probe)})
    return pd.DataFrame(table)


def answer_margin(rows: pd.DataFrame, elicited: pd.DataFrame) -> Floats:
    """log P(True) − log P(False)."""
    true, false = np.log(elicited.loc[rows["id"], ["p_true", "p_false"]].to_numpy(dtype=float).T + 1e-45)
    return true - false


def answer_prompts(develop: pd.DataFrame, answers: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each prompt's figures on develop, with its best threshold. The one with the highest AUROC is `chosen`."""
    margins = {prompt: answer_margin(develop, elicited) for prompt, elicited in answers.items()}
    if {"chat", "plain"} <= margins.keys() and np.array_equal(margins["chat"], margins["plain"]):
        del margins["chat"]  # it went through no chat template
    table = pd.DataFrame(
        {
            "prompt": prompt,
            "answer_mass": answers[prompt].loc[develop["id"], ["p_true", "p_false"]].sum(axis=1).mean(),
            "says_true": (margin > 0).mean(),
            "auroc": point(auroc(develop, margin), develop),
            "threshold": best_threshold(develop, margin),
        }
        for prompt, margin in margins.items()
    )
    return table.assign(chosen=table.index == table["auroc"].idxmax())


def answer(test: pd.DataFrame, answers: Mapping[str, pd.DataFrame], prompts: pd.DataFrame) -> Floats:
    """The model's own answer, with the prompt and the threshold that were chosen on develop."""
    chosen = prompts[prompts["chosen"]].iloc[0]
    return answer_margin(test, answers[chosen["prompt"]]) - chosen["threshold"]


def probe_logits(
    store: ActivationStore, sites: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame, params: ProbeParams
) -> dict[str, Floats]:
    """By kind, the test logits of a probe at the best site."""
    return {
        site.kind: fit_logistic(store, site, train, params.C).decision_function(store.read(site, test["id"]))
        for site in best_sites(sites)
    }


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
            figures = accuracy_summary(test, logits) | lead.columns("lead")
            rows.append({"kind": kind, "baseline": name, **figures})
            statements.append(test[ROW_COLUMNS].assign(kind=kind, baseline=name, logit=logits))
    return {"baselines": pd.DataFrame(rows), "baseline_predictions": pd.concat(statements)} if rows else {}
