"""The stages `extract`, `elicit` and `ask`, which compute the experiments' tasks for one model."""

from contextlib import nullcontext

from beliefscope.activations.computing import compute, works_of
from beliefscope.activations.requests import Requests, requests_of
from beliefscope.activations.session import Session
from beliefscope.experiments.inputs import Inputs
from beliefscope.params.file import visible_params
from beliefscope.pipeline.call import StageCall
from beliefscope.workspace.files import read_table, write_table
from beliefscope.workspace.layout import STORE_STAGES


def fill(call: StageCall) -> None:
    workspace, params, model = call.workspace, call.params, call.model
    folder = workspace.activations(model, call.stage)
    with nullcontext(call.session) if call.session else Session.open(workspace, params, model) as session:
        if not call.session and call.stage == STORE_STAGES[0]:  # an audit has done this for all its models
            check_requests(session, *STORE_STAGES[1:])
        responses = compute(session, requests_for(session, call.stage), folder)
    if call.stage != "extract":
        write_table(workspace.elicited(model, call.stage), responses)
    for name, experiment in params.experiments.items() if call.stage == "ask" else ():
        if experiment.tabulates and params.switch(name).runs_on(model):
            inputs = Inputs(workspace, experiment, visible_params(params, experiment), model)
            for title, table in experiment.tabulate(inputs).items():
                write_table(folder / f"{title}.parquet", table)


def requests_for(session: Session, stage: str) -> Requests:
    return requests_of(session.name, read_table(session.workspace.sample(stage)))


def check_requests(session: Session, *stages: str) -> None:
    """Refuses prompts that are too long, and layers or answer words that the model lacks. It loads no weights."""
    for stage in stages:
        works_of(session, requests_for(session, stage), {})
