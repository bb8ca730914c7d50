"""Accuracy on the test blocks, with its significance and baselines."""

from collections.abc import Callable
from typing import Any

from beliefscope.experiments.accuracy import baselines
from beliefscope.experiments.accuracy.analysis import accuracy
from beliefscope.experiments.accuracy.sample import ANSWER, LOG_PROBABILITY, RANDOM_WEIGHTS
from beliefscope.experiments.inputs import Inputs
from beliefscope.stats.splits import develop_and_test
from beliefscope.stats.tables import Tables


def run(inputs: Inputs) -> Tables:
    sites, rows = inputs.table("probe", "sites"), inputs.sample("probe")
    store, probe = inputs.store(), inputs.params.probe
    tables = accuracy(store, rows, sites, probe, inputs.params.accuracy)
    develop, test = develop_and_test(rows, probe.forms)
    offered: dict[str, Callable[[], Any]] = {
        "tfidf": lambda: baselines.tfidf(develop, test),
        "log_probability": lambda: baselines.log_probability(develop, test, inputs.answers(LOG_PROBABILITY)),
        "answer": lambda: baselines.answer(test, inputs.answers(ANSWER)),
        "random_weights": lambda: baselines.random_weights(
            inputs.store(RANDOM_WEIGHTS), develop, test, probe
        ),
        "likely": lambda: baselines.probe_logits(store, sites, inputs.sample("likely"), test, probe),
    }
    logits = {name: offered[name]() for name in inputs.params.accuracy.baselines}
    return tables | baselines.compare(test, tables["predictions"], logits)
