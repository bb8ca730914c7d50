"""Store last-token residuals and heads."""

from beliefscope.params.file import Params
from beliefscope.pipeline import layout, stage
from beliefscope.pipeline.extraction import extraction_work
from beliefscope.pipeline.requests import requests_of
from beliefscope.pipeline.session import Session
from beliefscope.pipeline.tables import read_table
from beliefscope.pipeline.work import fulfil


def main(params: Params, model: str) -> None:
    works = extraction_work(
        Session.open(params, model), requests_of(model, read_table(layout.sample("extract")))
    )
    fulfil(works, layout.activations(model, "extract"))


stage.run_for_model(main)
