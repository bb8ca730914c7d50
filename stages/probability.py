"""Coherence of probabilities."""

from beliefscope.criteria.probability import SCORES, probability
from beliefscope.criteria.results import Tables
from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.experiment import conduct, elicited, needed, sample
from beliefscope.store.reader import ActivationStore


def main(params: Params, model: str) -> None:
    def work() -> Tables:
        sites, rows = needed("probe", model, "sites"), sample("probability")
        store = ActivationStore(layout.activations(model, "elicit/two_shot"))
        return probability(store, rows, sites, elicited(model), params.probability, params.probe.C)

    conduct("probability", model, SCORES, work, params.probability.runs_on(model))


stage.run_for_model(main)
