"""What `audit` gets from building aside, for a run in which DVC writes the results in place."""

from pathlib import Path

from beliefscope.pipeline.call import StageCall
from beliefscope.pipeline.graph import for_models, stages_of
from beliefscope.workspace.layout import FOR_PEOPLE, RESULT_SUFFIXES, Workspace
from beliefscope.workspace.records import Record, digest
from beliefscope.workspace.replacing import keep


def keep_users_files(call: StageCall) -> None:
    """DVC deletes a stage's folders before it runs it. So what the user saved or edited there is copied out first."""
    workspace = call.workspace
    for stage in stages_of(call.params.experiments):
        for model in call.params.models if stage.per_model else [""]:
            record = Record.read(workspace, stage.name, model)
            outputs = [name for name in for_models(stage.outputs, [model]) if name.startswith("reports/")]
            for name in workspace.files(outputs) if stage.has_record else ():
                path = workspace.path(name)
                if record.outputs.get(name) != digest(path) if record else _may_be_the_users(path, workspace):
                    keep(workspace, name)


def _may_be_the_users(path: Path, workspace: Workspace) -> bool:
    """Among results that an earlier release left without a record. `init` wrote dvc.yaml when it upgraded them."""
    is_newer = path.stat().st_mtime > workspace.pipeline.stat().st_mtime
    is_for_people = path.suffix in FOR_PEOPLE and (is_newer or path.name == "review.csv")
    return is_for_people or path.suffix not in RESULT_SUFFIXES


def withdraw_stale_metrics(call: StageCall) -> None:
    """`dvc exp show` lists every metrics file that it finds, even if its stage has not run with the current probes.

    After the probe report, a run without the model ends. A full run goes on, and writes these files again.
    """
    workspace, params = call.workspace, call.params
    for path in (workspace.headline, workspace.scorecard, workspace.verdicts):
        path.unlink(missing_ok=True)
    for stage in (
        stage.name for own in params.experiments.values() if own.uses_model for stage in own.stages
    ):
        for model in params.models:
            record = Record.read(workspace, stage, model)
            if not record or record.changes(workspace)[0] or record.changed_results(workspace):
                workspace.metrics(stage, model).unlink(missing_ok=True)
