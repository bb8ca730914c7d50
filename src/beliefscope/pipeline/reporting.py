"""The `probe_report` and `report` stages."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from beliefscope.params.file import Params
from beliefscope.params.yaml_files import read_yaml
from beliefscope.pipeline.dvc_summary import write_headline, write_steering_plot
from beliefscope.pipeline.gathering import comparison_of, gather
from beliefscope.report.findings import Chapter, Report
from beliefscope.report.page import write_report
from beliefscope.report.scorecard import scorecard
from beliefscope.report.sections import paper_folder
from beliefscope.report.summary import verdict_rows
from beliefscope.report.terminal import headline
from beliefscope.workspace.files import fresh, read_json, read_table, write_json
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.provenance import Provenance
from beliefscope.workspace.staleness import rests_on_current_probes

PACKAGES = ("beliefscope", "torch", "transformers", "scikit-learn", "numpy", "dvc")


def probe_report(workspace: Workspace, params: Params) -> None:
    write_probe_report(workspace, params)
    print(f"Probe report: {workspace.page(complete=False)}")


def report(workspace: Workspace, params: Params) -> None:
    written = write_complete_report(workspace, params)
    print(
        f"{headline(written.models, written.comparison)}\nReport: {workspace.page(complete=True).absolute()}\n"
    )


def write_probe_report(workspace: Workspace, params: Params) -> None:
    """The report of everything that can be redone without the model."""
    content = report_of(workspace, params, complete=False)
    write_report(content, workspace.page(complete=False), workspace.paper, complete=False)
    _write_provenance(workspace, content, complete=False)
    _withdraw_stale_files(workspace, params)


def write_complete_report(workspace: Workspace, params: Params) -> Report:
    content = report_of(workspace, params, complete=True)
    write_report(content, workspace.page(complete=True), workspace.paper, complete=True)
    _write_provenance(workspace, content, complete=True)
    write_json(workspace.scorecard, scorecard(content.models))
    _write_verdicts(workspace, content)
    if _is_declared(workspace, workspace.headline):
        write_headline(workspace, content.models)
    if _is_declared(workspace, workspace.steering_plot):
        write_steering_plot(workspace, content.models)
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
            Chapter(experiment.anchor, exhibits, experiment.uses_model)
            for experiment in experiments
            if (exhibits := experiment.optional("exhibits", "exhibits"))
        ],
        pd.concat(read_table(workspace.sample(name)) for name in samples).drop_duplicates("id"),
        comparison_of(models, experiments),
        [experiment.name for experiment in experiments if experiment.plugin],
        read_json(workspace.corpus),
        params.model_dump(mode="json", exclude={"runtime", *left_out}),
        {name: version(name) for name in PACKAGES},
    )


def _write_provenance(workspace: Workspace, content: Report, *, complete: bool) -> None:
    titles = {finding.experiment: finding.title for finding in content.models[0].findings}
    paths = [workspace.corpus, workspace.sample("probe")]
    paths += [
        workspace.results(stage, results.model)
        for results in content.models
        for stage in ("identify", *results.stages)
    ]
    Provenance.of(workspace, titles, paths).write(paper_folder(workspace.paper, uses_model=complete))


def _is_declared(workspace: Workspace, path: Path) -> bool:
    """Whether this workspace's dvc.yaml lists the file as an output of `report`. An older one may not."""
    stage, name = (
        read_yaml(workspace.pipeline)["stages"]["report"],
        path.relative_to(workspace.root).as_posix(),
    )
    return any(name in output for key in ("outs", "metrics", "plots") for output in stage.get(key, []))


def _write_verdicts(workspace: Workspace, content: Report) -> None:
    """Writes reports/verdicts.json.

    An older dvc.yaml does not list that file, so DVC would leave it stale when it restores another run from its
    cache. In such a workspace it is a link into a folder that DVC does restore.
    """
    records = verdict_rows(content.models).to_dict("records")
    if _is_declared(workspace, workspace.verdicts):
        write_json(workspace.verdicts, records)
    else:
        tracked = paper_folder(workspace.paper, uses_model=True) / workspace.verdicts.name
        write_json(tracked, records)
        fresh(workspace.verdicts).symlink_to(tracked.relative_to(workspace.reports))


def _withdraw_stale_files(workspace: Workspace, params: Params) -> None:
    """`dvc exp show` lists every metrics file that it finds, current or not. Later stages write these again."""
    for path in (workspace.headline, workspace.scorecard, workspace.verdicts):
        path.unlink(missing_ok=True)
    stages = [stage.name for e in params.experiments.values() if e.uses_model for stage in e.stages]
    for model in params.models:
        for stage in stages:
            if not rests_on_current_probes(workspace, stage, model):
                workspace.metrics(stage, model).unlink(missing_ok=True)
