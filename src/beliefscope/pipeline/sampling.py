"""The `sample` stage: each experiment's statements, and so what the models must be asked.

The requests never depend on the blocks' roles, so a new split seed needs no model.
"""

from collections.abc import Mapping

import pandas as pd

from beliefscope.activations.requests import OTHER_MODELS, request_table
from beliefscope.errors import InputError
from beliefscope.experiments.needs import Needs, Task
from beliefscope.experiments.statements import Statements
from beliefscope.params.file import Params
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.workspace.files import FORMAT_VERSION, read_table, write_json, write_table
from beliefscope.workspace.layout import STORE_STAGES, Workspace
from beliefscope.workspace.provenance import digest


def sample(workspace: Workspace, params: Params) -> None:
    # A dvc.yaml without the review stage does not track the user's rows.
    own_rows = read_table(workspace.own_rows) if workspace.own_rows.is_file() else pd.DataFrame()
    write_samples(workspace, samples_of(Statements.of(read_table(workspace.statements), own_rows), params))


def write_samples(workspace: Workspace, samples: Tables) -> None:
    for name, table in samples.items():
        write_table(workspace.sample(name), table)
    statements = {workspace.statements.relative_to(workspace.root).as_posix(): digest(workspace.statements)}
    write_json(workspace.samples_record, {"format_version": FORMAT_VERSION, "inputs": {"files": statements}})


def samples_of(statements: Statements, params: Params) -> Tables:
    """The experiments' tables of statements, and the requests for `extract` and `elicit`."""
    needs: dict[str, Needs] = {}
    for name, experiment in params.experiments.items():
        if params.switch(name).enabled:
            needs[name] = experiment.load("sample").sample(statements, experiment.visible_params(params))
        elif not experiment.plugin:  # dvc.yaml expects its samples even so
            needs[name] = experiment.load("sample").sample(statements.emptied(), params)
    _require_distinct_names(needs)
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
        samples[stage] = pd.concat(request_table(own, model, stage) for model, own in requests.items())
    return samples


def unsupported_experiments(samples: Tables, params: Params) -> dict[str, str]:
    """The experiments that are switched on and that the statements cannot support, with the reasons."""
    reasons: dict[str, str] = {}
    for name, experiment in params.experiments.items():
        if not params.switch(name).enabled:
            continue
        if inherited := [reasons[other] for other in experiment.needs if other in reasons]:
            reasons[name] = inherited[0]
        elif check := experiment.optional("sample", "check"):
            try:
                check(samples, experiment.visible_params(params))
            except Unsupported as reason:
                reasons[name] = str(reason)
    return reasons


def _require_distinct_names(needs: Mapping[str, Needs]) -> None:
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
