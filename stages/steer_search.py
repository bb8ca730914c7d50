"""Search K and α on the tune blocks."""

from beliefscope.criteria.results import Tables
from beliefscope.criteria.use import search
from beliefscope.params.file import Params
from beliefscope.pipeline import stage
from beliefscope.pipeline.experiment import conduct, sample
from beliefscope.pipeline.session import Session
from beliefscope.pipeline.staleness import probes_digest
from beliefscope.pipeline.steering import prepare


def main(params: Params, model: str) -> None:
    def work() -> Tables:
        return search(*prepare(Session.open(params, model)), sample("use"), params.use)

    conduct("steer_search", model, ["tune_effect"], work, params.use.runs_on(model), probes_digest(model))


stage.run_for_model(main)
