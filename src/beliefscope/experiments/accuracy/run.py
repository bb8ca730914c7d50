"""Accuracy on the test blocks, with its significance and baselines."""

from collections.abc import Callable
from typing import Any

from beliefscope.experiments.accuracy import baselines
from beliefscope.experiments.accuracy.analysis import accuracy
from beliefscope.experiments.accuracy.params import AccuracyParams
from beliefscope.experiments.accuracy.sample import LOG_PROBABILITY, RANDOM_WEIGHTS, answer_tasks
from beliefscope.experiments.inputs import Inputs
from beliefscope.stats.splits import develop_and_test
from beliefscope.stats.tables import Tables


def run(inputs: Inputs) -> Tables:
    sites, rows = inputs.table("probe", "sites"), inputs.sample("probe")
    store, probe = inputs.store(), inputs.params.probe
    tables = accuracy(store, rows, sites, probe, inputs.params[AccuracyParams])
    develop, test = develop_and_test(rows, probe.forms)
    wanted, answers = inputs.params[AccuracyParams].baselines, {}
    if "answer" in wanted:
        answers = {name: inputs.answers(task) for name, task in answer_tasks(inputs.params).items()}
        tables["own_answer"] = baselines.answer_prompts(develop, answers)
    if "log_probability" in wanted:
        predictions = inputs.table("probe", "reading_predictions")
        tables["beyond_likelihood"] = baselines.beyond_likelihood(
            predictions, inputs.answers(LOG_PROBABILITY)
        )
    offered: dict[str, Callable[[], Any]] = {
        "tfidf": lambda: baselines.tfidf(develop, test),
        "log_probability": lambda: baselines.log_probability(develop, test, inputs.answers(LOG_PROBABILITY)),
        "answer": lambda: baselines.answer(test, answers, tables["own_answer"]),
        "random_weights": lambda: baselines.random_weights(
            inputs.store(RANDOM_WEIGHTS), develop, test, probe
        ),
        "likely": lambda: baselines.probe_logits(store, sites, inputs.sample("likely"), test, probe),
    }
    logits: dict[str, Any] = {name: offered[name]() for name in wanted}
    return tables | baselines.compare(test, tables["predictions"], logits)
