"""Coherence across logical forms."""

from beliefscope.criteria.logic import SCORES, logic
from beliefscope.criteria.results import Tables
from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.experiment import conduct, needed, sample
from beliefscope.store.reader import ActivationStore


def main(params: Params, model: str) -> None:
    def work() -> Tables:
        sites, store = needed("probe", model, "sites"), layout.activations(model, "extract/accuracy")
        return logic(ActivationStore(store), sample("logic"), sites, params.logic, params.probe.C)

    conduct("logic", model, SCORES, work, params.logic.runs_on(model))


stage.run_for_model(main)
