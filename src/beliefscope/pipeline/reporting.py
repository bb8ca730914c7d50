"""The `probe_report` and `report` stages."""

from importlib.metadata import version

from beliefscope.params.file import Params
from beliefscope.params.yaml_files import read_yaml
from beliefscope.pipeline.gathering import gather
from beliefscope.report.page import paper_folder, write_report
from beliefscope.report.results import Chapter, Report
from beliefscope.report.scorecard import scorecard
from beliefscope.report.summary import headline, verdict_rows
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
    print(f"{headline(written.models)}\n\nReport: {workspace.page(complete=True).absolute()}\n")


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
    return content


def report_of(workspace: Workspace, params: Params, *, complete: bool) -> Report:
    experiments = [e for e in params.experiments.values() if complete or not e.uses_model]
    left_out = {key for e in params.experiments.values() if e not in experiments for key in e.sections}
    return Report(
        [gather(workspace, model, experiments) for model in params.models],
        [
            Chapter(experiment.section or experiment.title, exhibits, experiment.uses_model)
            for experiment in experiments
            if (exhibits := experiment.optional("exhibits", "exhibits"))
        ],
        read_table(workspace.sample("probe")),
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


def _write_verdicts(workspace: Workspace, content: Report) -> None:
    """Writes reports/verdicts.json.

    An older dvc.yaml does not list that file, so DVC would leave it stale when it restores another run from its
    cache. In such a workspace it is a link into a folder that DVC does restore.
    """
    records = verdict_rows(content.models).to_dict("records")
    outputs = read_yaml(workspace.pipeline)["stages"]["report"]["outs"]
    if any("reports/verdicts.json" in output for output in outputs):
        write_json(workspace.verdicts, records)
    else:
        tracked = paper_folder(workspace.paper, uses_model=True) / workspace.verdicts.name
        write_json(tracked, records)
        fresh(workspace.verdicts).symlink_to(tracked.relative_to(workspace.reports))


def _withdraw_stale_files(workspace: Workspace, params: Params) -> None:
    """`dvc exp show` lists every metrics file that it finds, current or not. Later stages write these again."""
    workspace.scorecard.unlink(missing_ok=True)
    workspace.verdicts.unlink(missing_ok=True)
    stages = [stage.name for e in params.experiments.values() if e.uses_model for stage in e.stages]
    for model in params.models:
        for stage in stages:
            if not rests_on_current_probes(workspace, stage, model):
                workspace.metrics(stage, model).unlink(missing_ok=True)
