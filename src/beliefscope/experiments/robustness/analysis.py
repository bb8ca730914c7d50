"""Test probes on rewrites of unseen statements: one trained on plain statements, and one on the other families too."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.robustness import RANKING, WORST
from beliefscope.experiments.robustness.params import OTHERS, PLAIN
from beliefscope.experiments.robustness.verdict import judged_rows
from beliefscope.params.common import for_kind
from beliefscope.params.probe import ProbeParams
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.sites import Site
from beliefscope.stats.beyond_text import beyond_text
from beliefscope.stats.estimates import (
    Statistic,
    accuracy_summary,
    auroc,
    balanced_accuracy,
    difference,
    estimate,
    estimate_share,
    units,
)
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.site_search import CrossValidation
from beliefscope.stats.splits import block_folds, has_both_labels, in_role
from beliefscope.stats.tables import Score, Tables, per_group, score_table

KEYS = ["position", "site", "trained_on", "family"]


def robustness(stores: Mapping[str, ActivationStore], rows: pd.DataFrame, params: ProbeParams) -> Tables:
    """`stores` is by position. The scores and the verdict belong to the first, with the probe of plain statements."""
    develop, test = in_role(rows, "develop"), in_role(rows, "test")
    counts = test.groupby("family", sort=False).apply(has_both_labels)
    test = test[test["family"].map(counts)]
    predictions = pd.concat(
        [_predictions(store, develop, test, params).assign(position=name) for name, store in stores.items()],
        ignore_index=True,
    )
    families = per_group(predictions, KEYS, _figures, sort=False)
    judged, by_family = judged_rows(predictions), judged_rows(families)
    rewritten = judged[judged["family"] != PLAIN]
    worst = by_family[by_family["family"] != PLAIN].nsmallest(1, "accuracy").iloc[0]
    scores = [
        Score("residual", WORST, worst["accuracy"], worst["low"], worst["high"], 0.5),
        Score("residual", RANKING, *estimate_share(_mean_auroc(rewritten), rewritten), 0.5),
    ]
    examples = rows[rows["family"] != PLAIN].groupby("family", sort=False).head(3)
    return {
        "families": families,
        "predictions": predictions,
        "untested": pd.DataFrame(
            {"family": [name for name in rows["family"].unique() if not counts.get(name)]}, dtype=str
        ),
        "examples": examples[["family", "context", "statement", "label"]],
        "scores": score_table(scores),
        "plot": by_family[["family", "accuracy"]],
        **beyond_text(rows[rows["family"] == PLAIN], judged[judged["family"] == PLAIN]),
    }


def _predictions(
    store: ActivationStore, develop: pd.DataFrame, test: pd.DataFrame, params: ProbeParams
) -> pd.DataFrame:
    """Beside each rewrite's `logit` is `plain_logit`, which the same probe gives the statement as it was written."""
    plain, C = develop[develop["family"] == PLAIN], for_kind(params.C, "residual")
    x = np.stack([store.read(Site(layer), plain["id"]) for layer in store.layers()], axis=1)
    accuracy = CrossValidation(plain, block_folds(plain, params.folds)).accuracy(x, C)
    data = SiteData.read(store, Site(store.layers()[accuracy.round(12).argmax()]), pd.concat([develop, test]))
    others = {family: develop[develop["family"] != family] for family in test["family"].unique()}
    sets = {family: own for family, own in others.items() if len(own) > len(plain)} | {PLAIN: plain}
    fitted, parts = dict(zip(sets, data.fit_each(LogisticProbe(C), list(sets.values())), strict=True)), []
    for family, own in test.groupby("family", sort=False):
        probes, originals = {PLAIN: fitted[PLAIN]}, own
        if family != PLAIN:
            originals = own.assign(id=own["parent"])
            if family in fitted:
                probes[OTHERS] = fitted[family]
        parts += [
            data.predictions(
                probe, own, trained_on=name, family=family, plain_logit=data.logits(probe, originals)
            )
            for name, probe in probes.items()
        ]
    return pd.concat(parts)


def _figures(rows: pd.DataFrame) -> dict[str, Any]:
    """`loss` is in accuracy, `shift` is in mean P(true), and `flipped` is a share. All compare the same statements."""
    rewritten, plain = rows["logit"].to_numpy(), rows["plain_logit"].to_numpy()
    loss = estimate(
        difference(balanced_accuracy(rows, plain), balanced_accuracy(rows, rewritten)), units(rows)
    )
    return accuracy_summary(rows, rewritten) | {
        **loss.columns("loss"),
        "shift": float(np.mean(expit(rewritten) - expit(plain))),
        "flipped": float(np.mean((rewritten > 0) != (plain > 0))),
    }


def _mean_auroc(rows: pd.DataFrame) -> Statistic:
    """Within each family, so that a family's shift does not count against the ranking."""
    area, members = auroc(rows, rows["logit"]), pd.get_dummies(rows["family"]).to_numpy().T
    return lambda weights: np.mean([area(weights * own) for own in members], axis=0)
