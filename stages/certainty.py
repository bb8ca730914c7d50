"""The three experiments of paper 2."""

from beliefscope.criteria.certainty import SCORES, certainty
from beliefscope.criteria.results import Tables
from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.experiment import conduct, elicited, sample
from beliefscope.store.reader import ActivationStore


def main(params: Params, model: str) -> None:
    def work() -> Tables:
        store = ActivationStore(layout.activations(model, "extract/certainty"))
        has_bert = "bert" in set(sample("elicit")["task"])
        bert = ActivationStore(layout.activations(model, "elicit/bert")) if has_bert else None
        return certainty(store, sample("certainty"), elicited(model), bert, params.certainty.training)

    conduct("certainty", model, SCORES, work, params.certainty.runs_on(model))


stage.run_for_model(main)
