"""Probes for whether an answer is right, and the checker. Everything is fitted and chosen on the develop blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.exports.checker_weights import Checker, QuestionGuard, likelihood_features
from beliefscope.exports.guard import Ellipsoid
from beliefscope.params.common import Regularisation, for_kind
from beliefscope.probes.base import Floats
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.probes.sweep import out_of_fold_logits
from beliefscope.sites import Site
from beliefscope.stats.estimates import auroc, point
from beliefscope.stats.site_search import each_layer, site_table, with_ranks
from beliefscope.stats.splits import block_folds
from beliefscope.stats.tables import ranked_sites

SITES = 3  # a probe's logit is the mean over this many of the best, which is steadier than the best one's
FAR_SHARE = (
    0.02  # of questions like those of training, on which the checker abstains as if they were unlike them
)


def sweep(store: ActivationStore, develop: pd.DataFrame, C: Regularisation, folds: int) -> pd.DataFrame:
    """Each site's cross-validated AUROC, and its rank within its kind."""
    y, fold = develop["label"].to_numpy(), block_folds(develop, folds)
    logits = each_layer(
        lambda kind, x: out_of_fold_logits(x, y, fold, for_kind(C, kind)), store, develop, "answers"
    )
    areas = {place: [point(auroc(develop, own), develop) for own in sites] for place, sites in logits.items()}
    return with_ranks(site_table(areas, "auroc"), by="auroc", digits=9)


@dataclass(frozen=True)
class AnswerProbe:
    """The mean logit of a logistic probe at each of `sites`."""

    sites: Sequence[Site]
    fitted: Sequence[LogisticProbe]
    without_block: Mapping[int, Sequence[LogisticProbe]]  # for each develop block, those that never saw it

    @classmethod
    def fit(
        cls,
        store: ActivationStore,
        sites: Sequence[Site],
        develop: pd.DataFrame,
        C: Regularisation,
        folds: int,
    ) -> "AnswerProbe":
        """Unweighted, so that a logit keeps the share of right answers."""
        xs, y = [store.read(site, develop["id"]) for site in sites], develop["label"].to_numpy()

        fold, probe = block_folds(develop, folds), LogisticProbe(for_kind(C, sites[0].kind))
        used = np.array([fold != own for own in (-1, *np.unique(fold))], dtype=float)
        on_all, *by_fold = zip(*(probe.fit_each(x, y, used, used) for x in xs), strict=True)
        by_block = {block: by_fold[own] for block, own in zip(develop["block"], fold, strict=True)}
        return cls(sites, on_all, by_block)

    def logits(self, store: ActivationStore, rows: pd.DataFrame) -> Floats:
        """Out of fold for the rows of develop."""
        xs, logits = [store.read(site, rows["id"]) for site in self.sites], np.zeros(len(rows))
        blocks = np.where(rows["role"] == "develop", rows["block"], -1)
        for block in np.unique(blocks):
            pairs = zip(self.without_block.get(block, self.fitted), xs, strict=True)
            logits[blocks == block] = np.mean(
                [probe.decision_function(x[blocks == block]) for probe, x in pairs], 0
            )
        return logits

    def checker(self, store: ActivationStore, develop: pd.DataFrame) -> Checker:
        """A logistic regression on out-of-fold logits and log-probabilities, which both stacks and calibrates them."""
        likelihood = likelihood_features(develop["log_probability"], develop["tokens"])
        stack = LogisticProbe().fit(
            np.column_stack([self.logits(store, develop), likelihood]), develop["label"]
        )
        weight = np.concatenate([probe.coef_ for probe in self.fitted]) / len(self.fitted)
        bias = float(np.mean([probe.intercept_ for probe in self.fitted]))
        return Checker(weight, bias, stack.coef_, stack.intercept_)


def fit_question_guard(x: Floats, develop: pd.DataFrame, folds: int) -> QuestionGuard:
    """`x` holds the residuals before the answers. The limit comes from questions that each ellipsoid has not seen."""
    fold = block_folds(develop, folds)
    distances = [Ellipsoid.fit(x[fold != own]).distances(x[fold == own]) for own in np.unique(fold)]
    return QuestionGuard(Ellipsoid.fit(x), float(np.quantile(np.concatenate(distances), 1 - FAR_SHARE)))


def best_probes(
    store: ActivationStore, sites: pd.DataFrame, develop: pd.DataFrame, C: Regularisation, folds: int
) -> dict[str, AnswerProbe]:
    """By kind of site."""
    return {
        kind: AnswerProbe.fit(store, ranked_sites(sites, kind)[:SITES], develop, C, folds)
        for kind in sites["kind"].unique()
    }
