"""The `sample` stage: each experiment's statements, and so what the models must be asked.

The requests never depend on the blocks' roles, so a new split seed needs no model.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from beliefscope.activations.requests import OTHER_MODELS, request_table
from beliefscope.activations.tasks import Task
from beliefscope.errors import InputError
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.statements import Statements
from beliefscope.params.file import Params, visible_params
from beliefscope.pipeline.call import StageCall
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.workspace.files import FORMAT_VERSION, read_table, write_json, write_table
from beliefscope.workspace.layout import STORE_STAGES, Workspace
from beliefscope.workspace.records import digest


def sample(call: StageCall) -> None:
    workspace, params = call.workspace, call.params
    names = [own.preparation.name for own in params.experiments.values() if own.preparation]
    prepared = {name: read_table(workspace.prepared(name)) for name in names}
    needs = needs_of(
        Statements.of(read_table(workspace.statements), read_table(workspace.own_rows), **prepared), params
    )
    for name, table in samples_of(needs, params).items():
        write_table(workspace.sample(name), table)
    # An experiment's stages depend on this file, and so not on what the others ask for.
    for name, own in needs.items():
        asked = request_table(own.tasks.items()).to_csv(index=False, lineterminator="\n")
        words = params.prompts.answers if any(task.reads_answer for task in own.tasks) else []
        content = {
            "samples": {table: digest(workspace.sample(table)) for table in own.samples},
            "requests": hashlib.sha256(asked.encode()).hexdigest(),
            "answer_words": words,
            "tasks": [task.name for task in own.tasks],
        }
        write_json(workspace.needs(name), {"format_version": FORMAT_VERSION, **content})


def needs_of(statements: Statements, params: Params) -> dict[str, Needs]:
    """By experiment, with the tasks as params.yaml completes them. One that is switched off needs nothing."""
    statements = replace(statements, swept=params.probe.data)
    needs = {
        name: experiment.sample(statements, visible_params(params, experiment))
        if params.switch(name).enabled
        else Needs()
        for name, experiment in params.experiments.items()
    }
    _check_needs(needs)
    return {
        name: replace(own, tasks={task.resolved(params): rows for task, rows in own.tasks.items()})
        for name, own in needs.items()
    }


def samples_of(needs: Mapping[str, Needs], params: Params) -> Tables:
    """The experiments' tables of statements, and the requests for each of the model's stages."""
    samples = {
        name: rows.drop(columns="datasets", errors="ignore")
        for own in needs.values()
        for name, rows in own.samples.items()
    }
    switches = {name: params.switch(name) for name in needs}
    named_models = {model for on in switches.values() if isinstance(on.enabled, list) for model in on.enabled}
    requests = {
        model: [
            pair for name, own in needs.items() if switches[name].runs_on(model) for pair in own.tasks.items()
        ]
        for model in sorted({OTHER_MODELS, *named_models})
    }
    for stage in STORE_STAGES:
        samples[stage] = pd.concat(
            request_table(pair for pair in own if pair[0].stage == stage).assign(model=model)
            for model, own in requests.items()
        )
    return samples


def stored_samples(workspace: Workspace) -> Tables:
    return {path.stem: read_table(path) for path in workspace.samples.glob("*.parquet")}


def unsupported_experiments(samples: Tables, params: Params) -> dict[str, str]:
    """The experiments that are switched on and that the statements cannot support, with the reasons."""
    reasons: dict[str, str] = {}
    for name, experiment in params.experiments.items():
        if not params.switch(name).enabled:
            continue
        if inherited := [reasons[other] for other in experiment.needs if other in reasons]:
            reasons[name] = inherited[0]
        else:
            try:
                experiment.check(samples, visible_params(params, experiment))
            except Unsupported as reason:
                reasons[name] = str(reason)
    return reasons


def _check_needs(needs: Mapping[str, Needs]) -> None:
    """Samples and tasks are stored by name, so a second of one name would replace the first."""
    samples, tasks = set(STORE_STAGES), dict[str, Task]()
    for experiment, own in needs.items():
        if not isinstance(own, Needs):
            raise InputError(f"The function `sample` of {experiment} must return a beliefscope.Needs.")
        for name in own.samples:
            if name in samples or not name.isidentifier():
                raise InputError(
                    f"{experiment} has a sample named {name!r}; allowed: a word that no other has."
                )
            samples.add(name)
        for task in own.tasks:
            if tasks.setdefault(task.name, task) != task:
                raise InputError(
                    f"{experiment} has a task named {task.name!r}, and so has another. Rename it."
                )
        generated: dict[str, pd.DataFrame] = {}
        for task, rows in own.tasks.items():
            if task.after and not (
                task.after in generated and rows["id"].isin(generated[task.after]["id"]).all()
            ):
                raise InputError(
                    f"The task {task.name} comes after {task.after!r}; allowed: an earlier task of {experiment} that "
                    "generates text for all the same ids."
                )
            if task.output == "text":
                generated[task.name] = rows
