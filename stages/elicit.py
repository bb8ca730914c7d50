"""Ask the model itself: token probabilities, self-reports and likelihoods."""

from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.elicitation import elicitation_work, elicited_table
from beliefscope.pipeline.requests import requests_of
from beliefscope.pipeline.session import Session
from beliefscope.pipeline.tables import read_table, write_table
from beliefscope.pipeline.work import fulfil


def main(params: Params, model: str) -> None:
    session, folder = Session.open(params, model), layout.activations(model, "elicit")
    works = elicitation_work(session, requests_of(model, read_table(layout.sample("elicit"))))
    fulfil(works, folder)
    write_table(folder / "elicited.parquet", elicited_table(session, works, folder))


stage.run_for_model(main)
