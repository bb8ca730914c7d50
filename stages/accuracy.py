"""Accuracy on the test blocks, with its significance and baselines."""

from collections.abc import Callable
from typing import Any

from beliefscope.criteria import accuracy, baselines
from beliefscope.criteria.results import Tables
from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.experiment import conduct, elicited, needed, sample
from beliefscope.store.reader import ActivationStore


def main(params: Params, model: str) -> None:
    def store(task: str) -> ActivationStore:
        return ActivationStore(layout.activations(model, f"extract/{task}"))

    def work() -> Tables:
        sites, rows, probe = needed("probe", model, "sites"), sample("probe"), params.probe
        tables = accuracy.accuracy(store("accuracy"), rows, sites, probe, params.accuracy)
        develop, test = accuracy.split(rows, probe)
        asked = {task: part.set_index("id") for task, part in elicited(model).groupby("task")}
        offered: dict[str, Callable[[], Any]] = {
            "tfidf": lambda: baselines.tfidf(develop, test),
            "log_probability": lambda: baselines.log_probability(develop, test, asked["log_probability"]),
            "answer": lambda: baselines.answer(test, asked["answer"]),
            "random_weights": lambda: baselines.random_weights(store("random_weights"), develop, test, probe),
            "likely": lambda: baselines.probe_logits(store("accuracy"), sites, sample("likely"), test, probe),
        }
        logits = {str(name): offered[name]() for name in params.accuracy.baselines}
        return tables | baselines.compare(test, tables["predictions"], logits)

    conduct("accuracy", model, accuracy.SCORES, work, params.accuracy.runs_on(model))


stage.run_for_model(main)
