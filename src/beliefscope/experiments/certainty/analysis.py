"""Paper 2: does the model treat "I'm 100% certain that" like "I'm 0% certain that"?

Every classifier is tested on a topic that it never saw, and against `base_label`.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.experiments.certainty.hypothesis import by_percent, mean_accuracy, topic_accuracy, verdicts
from beliefscope.experiments.certainty.params import Training
from beliefscope.experiments.certainty.sample import Topics, leave_one_topic_out, plain_topics
from beliefscope.probes.base import Floats
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.probes.saplma import Recipe, train_networks
from beliefscope.progress import Counter
from beliefscope.sites import Site
from beliefscope.stats.estimates import class_weights, point
from beliefscope.stats.tables import Score, Tables, score_table

COLUMNS = ["id", "base_label", "domain", "cluster", "percent"]


def recipes(params: Training, verbal_rows: int) -> dict[str, Recipe]:
    plain = Recipe([params.plain_epochs], params.plain_batch, params.learning_rate, 0.0, params.standardise)
    batch = min(params.verbal_batch, max(1, math.ceil(verbal_rows / params.verbal_steps)))
    return {
        "plain": plain,
        "verbal": replace(plain, epochs=params.verbal_epochs, batch=batch, dropout=params.verbal_dropout),
    }


def classify(
    x: Floats, rows: pd.DataFrame, topics: Topics, recipe: Recipe, params: Training, device: str
) -> Iterator[tuple[pd.DataFrame, dict[str, object]]]:
    """For each classifier, its test predictions and its training accuracy. Epochs are 0 for the linear one."""
    # Balanced within each topic, so that whichever is left out, the rest are balanced.
    y, weight = rows["label"].to_numpy(dtype=np.int64), class_weights(rows, "domain", "prefix_kind")
    jobs = [(topic, seed) for topic in topics for seed in range(params.seeds)]

    def outcome(
        logits: Callable[[Floats], Floats], topic: str, **which: object
    ) -> tuple[pd.DataFrame, dict[str, object]]:
        train, test = topics[topic]
        accuracy = np.average((logits(x[train]) > 0) == y[train], weights=weight[train])
        predictions = rows.iloc[test][COLUMNS].assign(**which, logit=logits(x[test]).astype(np.float32))
        return predictions, {"domain": topic, **which, "accuracy": accuracy}

    for job, epochs, network in train_networks(
        x, y, [(topics[t][0], seed) for t, seed in jobs], recipe, weight, device
    ):
        yield outcome(network.logits, jobs[job][0], probe="saplma", epochs=epochs, seed=jobs[job][1])
    counts = np.array([np.bincount(train, minlength=len(x)) for train, _ in topics.values()], dtype=float)
    fitted = LogisticProbe(params.C).fit_each(x, y, counts * weight, counts) if topics else []
    for topic, linear in zip(topics, fitted, strict=True):
        yield outcome(linear.decision_function, topic, probe="linear", epochs=0, seed=0)


def certainty(
    store: ActivationStore,
    rows: pd.DataFrame,
    prompted: Mapping[str, pd.Series],
    bert: ActivationStore | None,
    params: Training,
    device: str = "cpu",
) -> Tables:
    """`prompted` holds each prompting baseline's logits, by statement id."""
    rows = rows.reset_index(drop=True)
    plain = rows["form"] == "affirmative"
    numeric, verbal = (rows["prefix_kind"] == kind for kind in ("numeric", "verbal"))
    splits = {"plain": plain_topics(rows), "verbal": leave_one_topic_out(rows, verbal, numeric)}
    recipe = recipes(params, max((len(train) for train, _ in splits["verbal"].values()), default=0))
    found, learnt = [], []
    for layer in Counter(store.layers(), label="certainty", total=len(store.layers()), unit="layer"):
        x = store.read(Site(layer), rows["id"])
        for trained_on, topics in splits.items():
            for predictions, training in classify(x, rows, topics, recipe[trained_on], params, device):
                found.append(predictions.assign(trained_on=trained_on, layer=layer))
                learnt.append({"trained_on": trained_on, "layer": layer, **training})
    predictions = pd.concat(found, ignore_index=True)
    unprefixed, prefixed = predictions[predictions["percent"].isna()], predictions.dropna(subset="percent")

    keys = ["trained_on", "probe", "epochs", "layer", "domain"]
    tables = {
        "predictions": predictions,
        "training": pd.DataFrame(learnt).groupby(keys)["accuracy"].mean().reset_index(),
    }
    methods = [
        unprefixed.assign(method=unprefixed["probe"]),
        *baselines(rows[plain], prompted, bert, recipe["plain"], params, device),
    ]
    tables["plain_predictions"] = pd.concat(methods, ignore_index=True).astype({"layer": "Int64"})[
        [*COLUMNS[:4], "method", "layer", "logit"]
    ]
    tables |= plain_tables(tables["plain_predictions"])
    labels = predictions.groupby(["domain", predictions["percent"].isna()])["base_label"].nunique()
    note = ""
    if lopsided := ", ".join(labels[labels < 2].index.get_level_values("domain").unique()):
        note = f"Where a topic's test statements have one label only, it is left out: {lopsided}."
    scores = [
        Score("residual", f"certainty_{probe}", *mean_accuracy(part), 0.5, note)
        for probe, part in unprefixed.groupby("probe")
    ]
    if len(prefixed):
        tables |= by_percent(prefixed) | {"verdicts": verdicts(prefixed)}
        saplma = tables["curve"].query("probe == 'saplma'")
        tables["plot"] = saplma.drop_duplicates("percent", keep="last")[["percent", "accuracy"]]
    return tables | {"scores": score_table(scores)}


def baselines(
    plain: pd.DataFrame,
    prompted: Mapping[str, pd.Series],
    bert: ActivationStore | None,
    recipe: Recipe,
    params: Training,
    device: str,
) -> Iterator[pd.DataFrame]:
    for method, logit in prompted.items():
        asked = plain.loc[plain["id"].isin(logit.index), COLUMNS]
        yield asked.assign(method=method, logit=logit[asked["id"]].to_numpy())
    if bert is not None:
        everything = pd.Series(True, plain.index)
        x, topics = bert.read(Site(0), plain["id"]), leave_one_topic_out(plain, everything, everything)
        for predictions, which in classify(x, plain, topics, recipe, params, device):
            if which["probe"] == "saplma":
                yield predictions.assign(method="bert")


def plain_tables(predictions: pd.DataFrame) -> Tables:
    """Table 1: by topic, and the average over topics with its interval."""
    topics, averages = [], []
    for (method, layer), part in predictions.groupby(["method", "layer"], dropna=False, sort=False):
        which = {"method": method, "layer": layer}
        for topic, own in part.groupby("domain"):
            topics.append(which | {"domain": topic, "accuracy": point(topic_accuracy(own), own)})
        averages.append(which | mean_accuracy(part).main_columns("accuracy") | {"rows": part["id"].nunique()})
    return {
        name: pd.DataFrame(t).astype({"layer": "Int64"})
        for name, t in (("topics", topics), ("plain", averages))
    }
