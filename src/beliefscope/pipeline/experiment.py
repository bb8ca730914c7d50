"""Run one stage of an experiment for one model, and write its tables, verdict, DVC metrics and DVC plot."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from beliefscope import activations
from beliefscope.errors import InputError
from beliefscope.experiments.conclusions import conclusions
from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.importing import imported
from beliefscope.params.file import Params, visible_params
from beliefscope.pipeline.call import StageCall
from beliefscope.probes.device import fitting_on
from beliefscope.sites import KINDS
from beliefscope.stats.tables import Score, Tables, Unsupported, score_table
from beliefscope.text.escaping import escape_table
from beliefscope.text.phrasing import in_kind
from beliefscope.workspace.files import fresh, read_json, read_table, write_json
from beliefscope.workspace.stage_results import StageResult

if TYPE_CHECKING:
    from beliefscope.activations.session import Session

FIRST_ANSWER = "accuracy"  # the experiment that an audit runs first, and whose verdict is printed at once


def run_stage(call: StageCall) -> None:
    name, workspace, params, model = call.stage, call.workspace, call.params, call.model
    experiment, stage = next(
        (e, own) for e in params.experiments.values() for own in e.stages if own.name == name
    )
    if stage.export:
        workspace.export(model, stage.export).mkdir(parents=True, exist_ok=True)
    if params.switch(experiment.name).runs_on(model):
        with _session(call, experiment) as session, fitting_on(params.runtime.device):
            inputs = Inputs(workspace, experiment, visible_params(params, experiment), model, session)
            result = result_of(stage, inputs)
    else:
        reason = "Switched off in params.yaml."
        result = StageResult(_null_scores(stage, reason), "off", reason)

    if stage.plot:
        plot = result.tables.pop("plot", pd.DataFrame({"x": [], "y": []}))
        escape_table(plot.round(4)).to_csv(fresh(workspace.plot(name, model)), index=False)
    if stage == experiment.stages[-1]:
        earlier = {
            other: StageResult.read(workspace.results(other, model))
            for other in stages_behind_verdict(experiment, params)
        }
        result = replace(result, tables=result.tables | conclusions(experiment, earlier | {name: result}))
    result = replace(result, experiment=experiment.name, title=experiment.title)
    result.write(workspace.results(name, model))
    # Under DVC, this stage may be the last that the user asked for.
    is_awaited = name == FIRST_ANSWER or not workspace.is_draft
    if is_awaited and result.status == "done" and len(result.tables.get("verdict", ())):
        print(*_answer(experiment, model, result.tables), sep="\n", file=sys.stderr)

    metrics: dict[str, Any] = {
        kind: dict(zip(rows["score"], rows["value"].round(4), strict=True))
        for kind, rows in result.tables["scores"].groupby("kind", sort=False)
    }
    write_json(workspace.metrics(name, model), metrics)


def _answer(experiment: Experiment, model: str, tables: Tables) -> Iterator[str]:
    yield f"{experiment.question} The answer for {model}, whose caveats are left to the report:"
    for row in tables["verdict"].itertuples():
        yield "  " + in_kind(row.kind, f"{row.verdict.replace('_', ' ').capitalize()}. {row.reason}")


def stages_behind_verdict(experiment: Experiment, params: Params) -> list[str]:
    """The earlier stages whose tables its rules may read."""
    others = [params.experiments[name] for name in (*experiment.needs, *experiment.consults)]
    return [stage.name for stage in (*(other.stages[-1] for other in others), *experiment.stages[:-1])]


@contextmanager
def _session(call: StageCall, experiment: Experiment) -> Iterator["Session | None"]:
    """One that is opened here is closed afterwards, so that Ray's workers remove their files."""
    if not experiment.uses_model:
        yield None
        return
    # An import statement would put the model's code in the fingerprint of every experiment.
    opened = imported(f"{activations.__name__}.session:Session")
    with (
        nullcontext(call.session)
        if call.session
        else opened.open(call.workspace, call.params, call.model) as session
    ):
        if not call.session:  # an audit has done this before it loaded any weights
            check_own_prompts(session, experiment)
        yield session
        session.checkpoints.discard()  # the stage has reached its end


def check_own_prompts(session: "Session", experiment: Experiment) -> None:
    """Its plan encodes the prompts that it will run, and so refuses any that the model could not answer."""
    names = read_json(session.workspace.needs(experiment.name))["samples"]
    with suppress(Unsupported):
        list(experiment.plan(session, {name: read_table(session.workspace.sample(name)) for name in names}))


def result_of(stage: Stage, inputs: Inputs) -> StageResult:
    """Where the data cannot support the stage, its scores are null with the reason, and the run goes on."""
    try:
        tables = inputs.experiment.function("run", stage.function)(inputs)
    except Unsupported as reason:
        print(f"warning: {stage.name} is skipped. {reason}", file=sys.stderr)
        return StageResult(_null_scores(stage, str(reason)), "unsupported", str(reason))
    if inputs.experiment.is_plugin:
        tables = _plugin_tables(tables, stage.name)
    return StageResult({"scores": score_table([])} | tables)


def _null_scores(stage: Stage, reason: str) -> Tables:
    return {"scores": score_table(Score(kind, name, note=reason) for name in stage.scores for kind in KINDS)}


def _plugin_tables(tables: Any, plugin: str) -> Tables:
    """A user's tables in the shape of ours: no index, and `scores` with all its columns."""
    if not isinstance(tables, dict) or not all(isinstance(table, pd.DataFrame) for table in tables.values()):
        raise InputError(f"The function `run` of {plugin} must return a dict of DataFrames.")
    for name in tables:
        if not str(name).isidentifier() or name in ("verdict", "warnings", "takeaway"):
            raise InputError(
                f"{plugin} has a table named {name!r}; allowed: any word but verdict, warnings and takeaway."
            )
    tables = {name: table.reset_index(drop=not any(table.index.names)) for name, table in tables.items()}
    if "scores" in tables:
        try:
            tables["scores"] = score_table(Score(**row) for row in tables["scores"].to_dict("records"))
        except TypeError:
            raise InputError(
                f"The table `scores` of {plugin} needs the columns kind, score and value, and may have low, high, "
                "control and note."
            ) from None
    return tables
