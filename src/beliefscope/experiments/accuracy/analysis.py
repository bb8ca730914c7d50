"""Accuracy (paper 1, 5.1): the paper's score, and what a sceptic would ask about it."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.accuracy.learning_curve import learning_curve
from beliefscope.experiments.accuracy.params import AccuracyParams
from beliefscope.params.common import for_kind
from beliefscope.params.probe import ProbeParams
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.probes.matrices import first_components
from beliefscope.probes.permutation import mass_mean_accuracy, permuted_labels
from beliefscope.stats.estimates import (
    accuracy_summary,
    balanced_accuracy,
    class_weights,
    codes,
    difference,
    estimate,
    point,
    rank_p,
    sign_flip_p,
    units,
)
from beliefscope.stats.evidence import SIGNIFICANCE
from beliefscope.stats.fitting import SiteData
from beliefscope.stats.site_search import (
    ByLayer,
    CrossValidation,
    LayerFunction,
    in_one_pass,
    shuffled,
    site_table,
)
from beliefscope.stats.splits import block_folds, develop_and_test
from beliefscope.stats.tables import Score, Tables, best_sites, per_group, ranked_sites, score_table, stack

CONTROL_SHUFFLES = 5
BANDS = {"< 0.55": 0.0, "0.55–0.60": 0.55, "0.60–0.75": 0.60, "0.75–0.80": 0.75, "≥ 0.80": 0.80}  # Table 1


def accuracy(
    store: ActivationStore,
    rows: pd.DataFrame,
    sites: pd.DataFrame,
    probe: ProbeParams,
    params: AccuracyParams,
) -> Tables:
    develop, test = develop_and_test(rows, probe.forms)
    folds = block_folds(develop, probe.folds)
    works = [
        permutation_work(develop, folds, params.permutations),
        (lambda _, x: first_components(x), develop),
    ]
    permuted, planes = in_one_pass(works, store, "permutation test")
    tables, parts = permutation_test(permuted), [principal_components(planes, develop, folds)]
    scores = []
    for best in best_sites(sites):
        kind, logistic = best.kind, LogisticProbe(for_kind(probe.C, best.kind))
        chosen = [
            SiteData.read(store, site, pd.concat([develop, test]))
            for site in ranked_sites(sites, kind)[: params.best]
        ]
        found = stack(
            held_out(data, logistic, develop, test, rank, probe.seed) for rank, data in enumerate(chosen)
        )
        parts += [found, {"projections": projections(chosen[0], logistic, develop, test)}]
        parts.append(learning_curve(chosen[0], logistic, develop, test, probe.seed))

        of_kind, top = sites[sites["kind"] == kind], found["held_out"].iloc[0]
        p = tables["permutation"].set_index("kind").loc[kind, "p"]
        luck = f"The best of {len(of_kind)} sites could be luck (permutation p = {p:.2f})."
        paper, control = (of_kind[column].nlargest(params.best).mean() for column in ("accuracy", "control"))
        scores += [
            Score(kind, "accuracy", paper, control=control, note="" if p <= SIGNIFICANCE else luck),
            Score(kind, "held_out_accuracy", top["accuracy"], top["low"], top["high"], top["control"]),
            Score(kind, "permutation_p", p),
        ]
    tables |= stack(parts)
    at_best = tables["predictions"].query("rank == 0")
    tables["domains"] = per_group(
        at_best, ["kind", "domain"], lambda own: accuracy_summary(own, own["logit"])
    )
    tables["plot"] = tables["domains"].query("kind == 'residual'")[["domain", "accuracy"]]
    if at_best["kind"].nunique() == 2:
        tables["heads_against_layers"] = heads_against_layers(at_best)
    return tables | {"scores": score_table(scores)}


def held_out(
    data: SiteData, probe: LogisticProbe, develop: pd.DataFrame, test: pd.DataFrame, rank: int, seed: int
) -> Tables:
    mixed = [shuffled(develop, seed + shuffle) for shuffle in range(CONTROL_SHUFFLES)]
    fitted, *controls = data.fit_each(probe, [develop, *mixed])
    predictions = data.predictions(fitted, test, rank=rank)
    control = np.mean(
        [point(balanced_accuracy(test, own), test) for own in data.logits_of_each(controls, test)]
    )
    row: dict[str, object] = {"kind": data.site.kind, "rank": rank, "site": str(data.site)}
    row |= accuracy_summary(test, predictions["logit"]) | {"control": control}
    return {"held_out": pd.DataFrame([row]), "predictions": predictions}


def permutation_work(
    develop: pd.DataFrame, folds: np.ndarray, count: int
) -> tuple[LayerFunction[np.ndarray], pd.DataFrame]:
    """Mass-mean accuracy under the labels, and then under each of `count` permutations."""
    y = develop["label"].to_numpy(dtype=np.int8)
    null = permuted_labels(y, codes(develop, "cluster"), codes(develop, "domain", "form"), count)
    labellings = np.vstack([y, null])
    return lambda _, x: mass_mean_accuracy(x, labellings, folds), develop


def permutation_test(found: ByLayer[np.ndarray]) -> Tables:
    """Is the best site's mass-mean accuracy beyond what the best of as many sites reaches by luck?"""
    best = dict[str, np.ndarray]()
    for (kind, _), accuracies in found.items():
        best[kind] = np.maximum(best.get(kind, 0), accuracies.max(0))
    table = pd.DataFrame(
        {"kind": kind, "observed": observed, "null_95": np.quantile(luck, 0.95), "p": rank_p(observed, luck)}
        for kind, (observed, *luck) in best.items()
    )
    return {"permutation": table.assign(permutations=len(next(iter(best.values()))) - 1)}


def principal_components(planes: ByLayer[np.ndarray], develop: pd.DataFrame, folds: np.ndarray) -> Tables:
    """Table 1: a probe on each site's first two principal components. Finding those takes no labels."""
    accuracies = CrossValidation(develop, folds).accuracy(np.concatenate(list(planes.values()), axis=1), 1.0)
    by_layer = np.split(accuracies, np.cumsum([own.shape[1] for own in planes.values()])[:-1])
    sites = site_table(dict(zip(planes, by_layer, strict=True)), "accuracy")
    band = pd.cut(sites["accuracy"].round(12), [*BANDS.values(), np.inf], right=False, labels=list(BANDS))
    bands = sites.groupby(["kind", band.rename("band")], observed=False).size().reset_index(name="sites")
    return {"components": sites, "bands": bands.astype({"band": str})}


def projections(
    data: SiteData, probe: LogisticProbe, develop: pd.DataFrame, test: pd.DataFrame
) -> pd.DataFrame:
    """Figure 4: test rows on a probe's direction and on that of a second probe, orthogonal to the first."""
    mean, scale = data.x(develop).mean(0), data.x(develop).std(0)
    scale[scale == 0] = 1
    train, shown = (data.x(develop) - mean) / scale, (data.x(test) - mean) / scale
    y, axes = develop["label"].to_numpy(), list[np.ndarray]()
    for _ in range(2):
        w = LogisticProbe(probe.C).fit(train, y, class_weights(develop)).coef_
        w -= sum((w @ axis) * axis for axis in axes)
        axes.append(w / max(float(np.linalg.norm(w)), 1e-30))
        train = train - np.outer(train @ axes[-1], axes[-1])
    components = PCA(2, random_state=0).fit(data.x(develop) - mean).transform(data.x(test) - mean)
    return test[["id", "label", "domain"]].assign(
        kind=data.site.kind,
        site=str(data.site),
        probe_1=shown @ axes[0],
        probe_2=shown @ axes[1],
        component_1=components[:, 0],
        component_2=components[:, 1],
    )


def heads_against_layers(predictions: pd.DataFrame) -> pd.DataFrame:
    """The claim in the paper's title: the best head minus the best layer, on the same test rows."""
    head, layer = (predictions[predictions["kind"] == kind] for kind in ("heads", "residual"))
    on_head, on_layer = (balanced_accuracy(rows, rows["logit"]) for rows in (head, layer))
    gain = estimate(difference(on_head, on_layer), units(head))
    right = [((rows["logit"] > 0) == rows["label"]).to_numpy(dtype=float) for rows in (head, layer)]
    p = sign_flip_p((right[0] - right[1]) * class_weights(head), units(head))
    return pd.DataFrame([gain.main_columns("difference") | {"p": p}])
