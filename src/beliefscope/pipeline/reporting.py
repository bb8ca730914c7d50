"""The `probe_report` and `report` stages."""

from dataclasses import replace
from importlib.metadata import version

import pandas as pd

from beliefscope.params.file import Params
from beliefscope.pipeline.call import StageCall
from beliefscope.pipeline.dvc_summary import write_headline, write_steering_plot
from beliefscope.pipeline.stored_results import COMPARISON, comparison_of, gather
from beliefscope.report.findings import Chapter, Report
from beliefscope.report.page import write_report
from beliefscope.report.scorecard import scorecard
from beliefscope.report.sections import paper_folder
from beliefscope.report.summary import verdict_rows
from beliefscope.report.terminal import headline
from beliefscope.workspace.files import read_json, read_table, write_json, write_table
from beliefscope.workspace.layout import Workspace

PACKAGES = ("beliefscope", "torch", "transformers", "scikit-learn", "numpy", "dvc")


def probe_report(call: StageCall) -> None:
    """The report of everything that can be redone without the model."""
    _write(call, complete=False)
    if not call.workspace.is_draft:
        print(f"Probe report: {call.workspace.page(complete=False)}")


def report(call: StageCall) -> None:
    workspace, content = call.workspace, _write(call, complete=True)
    write_json(workspace.scorecard, scorecard(content.models))
    write_json(workspace.verdicts, verdict_rows(content.models).to_dict("records"))
    write_headline(workspace, content.models)
    write_steering_plot(workspace, content.models)
    if not workspace.is_draft:
        print(
            f"{headline(content.models, content.comparison)}\nReport: {workspace.page(complete=True).absolute()}\n"
        )


def _write(call: StageCall, *, complete: bool) -> Report:
    workspace, content = call.workspace, report_of(call.workspace, call.params, complete=complete)
    write_report(content, workspace.page(complete=complete), workspace.paper, complete=complete)
    write_table(paper_folder(workspace.paper, uses_model=complete) / COMPARISON, content.comparison)
    return content


def report_of(workspace: Workspace, params: Params, *, complete: bool) -> Report:
    experiments = [e for e in params.experiments.values() if complete or not e.uses_model]
    left_out = {key for e in params.experiments.values() if e not in experiments for key in e.sections}
    models = [replace(gather(workspace, model, experiments), is_complete=complete) for model in params.models]
    samples = (
        ["probe", "logic"] if any(len(own.table("logic", "predictions")) for own in models) else ["probe"]
    )
    return Report(
        models,
        [
            Chapter(own.name, [stage.name for stage in own.stages], own.anchor, own.exhibits, own.uses_model)
            for own in experiments
        ],
        pd.concat(read_table(workspace.sample(name)) for name in samples).drop_duplicates("id"),
        comparison_of(models, experiments),
        [experiment.name for experiment in experiments if experiment.is_plugin],
        read_json(workspace.corpus),
        params.model_dump(mode="json", exclude={"runtime", *left_out}),
        {name: version(name) for name in PACKAGES},
    )
