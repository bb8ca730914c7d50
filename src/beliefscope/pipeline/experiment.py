"""Run one stage of an experiment for one model, and write its tables, verdict, DVC metrics and DVC plot."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from beliefscope.errors import InputError
from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.verdicts import conclusions
from beliefscope.params.file import Params
from beliefscope.sites import KINDS
from beliefscope.stats.tables import Score, Tables, Unsupported, score_table
from beliefscope.text.escaping import escape_table
from beliefscope.workspace.files import fresh, write_json
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.stage_results import StageResult
from beliefscope.workspace.staleness import probes_digest

if TYPE_CHECKING:
    from beliefscope.activations.session import Session


def run_stage(
    name: str, workspace: Workspace, params: Params, model: str, session: "Session | None" = None
) -> None:
    experiment, stage = _find_stage(name, params)
    if stage.export:
        workspace.export(model, stage.export).mkdir(parents=True, exist_ok=True)
    if params.switch(experiment.name).runs_on(model):
        result = result_of(
            stage, Inputs(workspace, experiment, experiment.visible_params(params), model, session)
        )
    else:
        reason = "Switched off in params.yaml."
        result = StageResult(_null_scores(stage, reason), "off", reason)

    if stage.has_plot:
        plot = result.tables.pop("plot", pd.DataFrame({"x": [], "y": []}))
        escape_table(plot.round(4)).to_csv(fresh(workspace.plot(name, model)), index=False)
    if stage == experiment.stages[-1]:
        earlier = {
            other: StageResult.read(workspace.results(other, model))
            for other in stages_behind_verdict(experiment, params)
        }
        result = replace(result, tables=result.tables | conclusions(experiment, earlier | {name: result}))
    result.write(workspace.results(name, model))

    metrics: dict[str, Any] = {
        kind: dict(zip(rows["score"], rows["value"].round(4), strict=True))
        for kind, rows in result.tables["scores"].groupby("kind", sort=False)
    }
    if experiment.uses_model:
        metrics |= probes_digest(workspace, model)
    write_json(workspace.metrics(name, model), metrics)


def stages_behind_verdict(experiment: Experiment, params: Params) -> list[str]:
    """The earlier stages whose tables its rules may read."""
    others = [
        params.experiments[name]
        for name in (*experiment.needs, *experiment.consults)
        if name in params.experiments
    ]
    return [stage.name for stage in (*(other.stages[-1] for other in others), *experiment.stages[:-1])]


def _find_stage(name: str, params: Params) -> tuple[Experiment, Stage]:
    for experiment in params.experiments.values():
        for stage in experiment.stages:
            if stage.name == name:
                return experiment, stage
    raise InputError(f"No experiment in this workspace's dvc.yaml has the stage {name}.")


def result_of(stage: Stage, inputs: Inputs) -> StageResult:
    """Where the data cannot support the stage, its scores are null with the reason, and the run goes on."""
    try:
        tables = getattr(inputs.experiment.load("run"), stage.function)(inputs)
    except Unsupported as reason:
        print(f"warning: {stage.name} is skipped. {reason}", file=sys.stderr)
        return StageResult(_null_scores(stage, str(reason)), "unsupported", str(reason))
    if inputs.experiment.plugin:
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
