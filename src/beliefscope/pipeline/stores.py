"""The stages `extract`, `elicit` and `ask`, which compute the experiments' tasks for one model."""

from collections.abc import Collection, Iterable
from contextlib import nullcontext
from itertools import product

from beliefscope.activations.computing import compute, works_of
from beliefscope.activations.requests import Requests, requests_of
from beliefscope.activations.session import Session
from beliefscope.experiments.inputs import Inputs
from beliefscope.params.file import visible_params
from beliefscope.pipeline.call import StageCall
from beliefscope.workspace.files import read_json, read_table, write_table
from beliefscope.workspace.layout import STORE_STAGES, Workspace


def fill(call: StageCall) -> None:
    workspace, params, model = call.workspace, call.params, call.model
    with nullcontext(call.session) if call.session else Session.open(workspace, params, model) as session:
        _store(session, call.stage, requests_for(session, call.stage), workspace)
    for name, experiment in params.experiments.items() if call.stage == "ask" else ():
        if experiment.tabulates and params.switch(name).runs_on(model):
            inputs = Inputs(workspace, experiment, visible_params(params, experiment), model)
            for title, table in experiment.tabulate(inputs).items():
                write_table(workspace.activations(model, f"ask/{title}.parquet"), table)


def fill_early(session: Session, stage: str, tasks: Collection[str], into: Workspace) -> None:
    """Computes only these tasks, so that an experiment can run before the stage has. `fill` must still follow."""
    requests = requests_for(session, stage)
    # Others of the same prompt may ride on their passes, as they do when the whole stage runs.
    templates = {task.template for task, _ in requests if task.name in tasks}
    requests = [(task, rows) for task, rows in requests if task.template in templates]
    _store(session, stage, requests, into, tasks)


def _store(
    session: Session, stage: str, requests: Requests, into: Workspace, only: Collection[str] | None = None
) -> None:
    responses = compute(session, requests, into.activations(session.name, stage), only)
    if stage != "extract":
        write_table(into.elicited(session.name, stage), responses)


def tasks_for(session: Session, experiments: Iterable[str]) -> set[str]:
    """Those of the experiments, and any whose passes give one of them its answers."""
    names = {task for name in experiments for task in read_json(session.workspace.needs(name))["tasks"]}
    tasks = [task for stage in STORE_STAGES for task, _ in requests_for(session, stage)]
    return names | {
        task.name
        for task, wanted in product(tasks, tasks)
        if wanted.name in names
        and wanted.reads_answer
        and (task.template, task.output) == (wanted.template, "activations_and_answer")
    }


def requests_for(session: Session, stage: str) -> Requests:
    return requests_of(session.name, read_table(session.workspace.sample(stage)))


def check_requests(session: Session, *stages: str) -> None:
    """Refuses prompts that are too long, and layers or answer words that the model lacks. It loads no weights."""
    for stage in stages:
        works_of(session, requests_for(session, stage), {})
