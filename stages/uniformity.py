"""Uniformity across domains."""

from beliefscope.criteria.results import Tables
from beliefscope.criteria.uniformity import SCORES, uniformity
from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.experiment import conduct, needed, sample
from beliefscope.store.reader import ActivationStore


def main(params: Params, model: str) -> None:
    def work() -> Tables:
        sites, store = needed("probe", model, "sites"), layout.activations(model, "extract/accuracy")
        return uniformity(
            ActivationStore(store), sample("uniformity"), sites, params.uniformity, params.probe.C
        )

    conduct("uniformity", model, SCORES, work, params.uniformity.runs_on(model))


stage.run_for_model(main)
