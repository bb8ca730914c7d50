"""A finished run, for a notebook."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from warnings import warn

import pandas as pd

from beliefscope.errors import InputError
from beliefscope.experiments.interface import Experiment, Stage
from beliefscope.experiments.registry import built_in_experiments
from beliefscope.params.file import Params
from beliefscope.params.yaml_files import read_yaml
from beliefscope.pipeline.stored_results import COMPARISON, comparison_of, finding_of, gather
from beliefscope.report.by_statement import by_statement
from beliefscope.report.findings import ModelResults
from beliefscope.report.notebook import notebook_html
from beliefscope.report.scorecard import scorecard
from beliefscope.report.sections import paper_folder
from beliefscope.report.summary import verdict_rows
from beliefscope.report.terminal import headline
from beliefscope.workspace.files import plain_json, read_json, read_table
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.lock import locked
from beliefscope.workspace.records import Record, upstream_changes
from beliefscope.workspace.replacing import PLAN, finish_replacing
from beliefscope.workspace.stage_results import LISTING, StageResult

SWEPT = "activations/samples/probe.json"
REPLACING_SECONDS = 30  # to wait for an audit that is replacing the results


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """The tables are read once, so a later run in the same folder does not change them."""

    folder: Path  # the workspace
    report: Path  # the page
    _models: list[ModelResults]
    _experiments: dict[str, Experiment]
    _data_notes: list[str]
    _stored_comparison: pd.DataFrame | None  # the page's, if the page shows these tables
    _statements: pd.DataFrame  # those of the sweep

    @classmethod
    def load(cls, folder: str | PathLike[str] = ".") -> "Results":
        """Of any workspace in which a run has reached the probe report. None of its plugins is executed."""
        workspace = Workspace(Path(folder).expanduser().absolute())
        if not workspace.params.is_file():
            raise InputError(f"{folder} is not a workspace: it has no params.yaml.")
        if (
            workspace.draft.top / PLAN
        ).exists():  # an audit is replacing the results, or was killed while it did
            with locked(workspace, REPLACING_SECONDS):
                finish_replacing(workspace)
        if not workspace.page(complete=False).is_file():
            raise InputError(
                f"{folder} has no finished run. Run `dvc repro` or `dvc pull` there, or audit again."
            )
        names = read_yaml(workspace.params).get("models", Params.model_fields["models"].default)
        experiments = _experiments_on_disk(workspace, names[0])
        stale = {name: _stale(workspace, name, experiments) for name in names}
        models = [_current_results(workspace, name, experiments, stale[name]) for name in names]
        # An experiment that has no results at all came with a later release, and the report is whole without it.
        is_outdated = any(
            workspace.results(experiments[own].stages[-1].name, name).is_dir()
            for name in names
            for own in stale[name]
        )
        has_whole_report = workspace.scorecard.is_file() and not is_outdated
        changed_since_whole = _changed_since(workspace, "report") if has_whole_report else []
        if changed := _changed_since(workspace, "probe_report") + changed_since_whole:
            warn(
                f"These results may come from different runs: {changed[0]} has changed since the report was made. "
                "Run `dvc repro`, or `dvc repro probe_report`, to bring all of them up to date.",
                stacklevel=2,
            )
        elif moved := [change for name in names for change in _upstream(workspace, name)]:
            warn(
                f"These results are out of date, because of a change to {moved[0]}. Run `dvc repro`, or the audit, again.",
                stacklevel=2,
            )
        complete = has_whole_report and not changed
        stored = paper_folder(workspace.paper, uses_model=True) / COMPARISON
        comparison = read_table(stored) if complete and stored.is_file() else None
        swept = {own.files.get(SWEPT) for name in names if (own := Record.read(workspace, "probe", name))}
        if len(swept) > 1:  # the models ran on different data, so no difference between them means anything
            comparison = comparison_of([], [])
        notes = [f"Data: {note}" for note in read_json(workspace.corpus)["notes"]]
        texts = (
            read_table(path)
            if (path := workspace.sample("probe")).is_file()
            else pd.DataFrame(columns=["id", "statement"])
        )
        return cls(
            workspace.root, workspace.page(complete=complete), models, experiments, notes, comparison, texts
        )

    @property
    def verdicts(self) -> pd.DataFrame:
        """`model`, `criterion`, `kind`, `verdict` and `reason`, as in reports/verdicts.json."""
        return verdict_rows(self._models)

    @property
    def scorecard(self) -> dict[str, dict[str, dict[str, float | None]]]:
        """The scores of paper 1 by model and kind of site, as in reports/scorecard.json."""
        return plain_json(scorecard(self._models))

    @property
    def comparison(self) -> pd.DataFrame:
        """Paired differences for every pair of models, the later minus the earlier, corrected for their number."""
        return self._differences.copy()

    @property
    def statements(self) -> pd.DataFrame:
        """For each of Accuracy's test statements and each model: the `label`, its `answer`, and its `probe`'s P(true)."""
        return by_statement(self._models, self._statements)

    @cached_property
    def _differences(self) -> pd.DataFrame:
        if self._stored_comparison is not None:
            return self._stored_comparison
        return comparison_of(self._models, list(self._experiments.values()))

    def table(self, experiment: str, name: str, model: str | PathLike[str] | None = None) -> pd.DataFrame:
        """A result table of an experiment or a stage. With several models and no `model`, it gains that column."""
        # A folder such as ../run goes by its absolute path.
        spellings = {str(model), str(Path(str(model)).expanduser().resolve())}
        chosen = [results for results in self._models if model is None or results.model in spellings]
        if not chosen:
            raise InputError(
                f"model is {model!r}; allowed: {', '.join(results.model for results in self._models)}."
            )
        owners = {stage.name: owner for owner in self._experiments.values() for stage in owner.stages}
        stage = (
            self._experiments[experiment].stages[-1].name if experiment in self._experiments else experiment
        )
        if stage not in owners:
            raise InputError(
                f"experiment is {experiment!r}; allowed: {', '.join(self._experiments | owners)}."
            )
        tables = {results.model: results.stages.get(stage, {}) for results in chosen}
        found = {model: own[name] for model, own in tables.items() if name in own}
        if not found:
            finding = next(f for f in chosen[0].findings if f.experiment == owners[stage].name)
            offered = ", ".join(sorted({name for own in tables.values() for name in own}))
            why = f"It did not run. {finding.not_run}" if finding.not_run else f"It has {offered}."
            raise InputError(f"{experiment} has no table {name!r}. {why}")
        if len(chosen) == 1:
            return found[chosen[0].model].copy()
        return pd.concat(found, names=["model"]).reset_index("model").reset_index(drop=True)

    def __repr__(self) -> str:
        files = [f"{title}: {path}" for title, path in self._files()]
        return "\n".join([headline(self._models, self._differences), *files])

    def _repr_html_(self) -> str:
        return notebook_html(self._models, self._differences, self._data_notes, self._files())

    def _files(self) -> list[tuple[str, Path]]:
        workspace = Workspace(self.folder)
        reviews = [workspace.export(results.model, "review") / "review.csv" for results in self._models]
        return [
            *(("Scores for your rows", path) for path in reviews if path.is_file()),
            ("Report", self.report),
        ]


def _experiments_on_disk(workspace: Workspace, model: str) -> dict[str, Experiment]:
    """Those with results, and those that need the model and run by default. A plugin is known only by what it stored."""
    built_in, folder = built_in_experiments(), workspace.reports / "tables"
    listings = {
        path.name: read_json(listing)
        for path in sorted(folder.iterdir())
        if (listing := workspace.results(path.name, model) / LISTING).is_file()
    }
    found = {
        name: own
        for name, own in built_in.items()
        if own.stages[-1].name in listings or (own.uses_model and not own.is_off_by_default)
    }
    for stage, listing in sorted(
        listings.items(), key=lambda own: "verdict" in own[1]["tables"]
    ):  # last stages last
        name = listing.get("experiment", stage)
        if name not in built_in and (workspace.plugins / f"{name}.py").is_file():
            stages = [*(found[name].stages if name in found else ()), Stage(stage)]
            title = listing.get("title") or _stored_titles(workspace).get(name, name)
            found[name] = Experiment(title=title, name=name, stages=stages, is_plugin=True)
    return found


def _stored_titles(workspace: Workspace) -> dict[str, str]:
    """Results whose listings lack a title have it here."""
    path = paper_folder(workspace.paper, uses_model=False) / "made_from.json"
    return read_json(path)["titles"] if path.is_file() else {}


def _changed_since(workspace: Workspace, stage: str, model: str = "") -> list[str]:
    """Among the results that the stage read. Figures and pages are not results, and the user may edit them."""
    record = Record.read(workspace, stage, model)
    changed = record.changed_results(workspace) if record else []
    return [name for name in changed if not name.startswith(("reports/paper/", "reports/probe_report"))]


def _upstream(workspace: Workspace, model: str) -> list[str]:
    """What has changed in the data and params of the sweep, on which the other results rest."""
    record = Record.read(workspace, "probe", model)
    return upstream_changes(workspace, record) if record else []


def _stale(workspace: Workspace, model: str, experiments: dict[str, Experiment]) -> set[str]:
    """The probe report withdraws the metrics of a stage that needs the model and is out of date."""
    return {
        name
        for name, experiment in experiments.items()
        for stage in (experiment.stages if experiment.uses_model or experiment.is_plugin else ())
        if not workspace.metrics(stage.name, model).is_file() or _changed_since(workspace, stage.name, model)
    }


def _current_results(
    workspace: Workspace, model: str, experiments: dict[str, Experiment], stale: set[str]
) -> ModelResults:
    """An experiment that needs the model, and has not run since the probes changed, counts as not run."""
    results = gather(workspace, model, [experiments[name] for name in experiments if name not in stale])
    findings = {finding.experiment: finding for finding in results.findings}
    absent = StageResult({}, "unsupported", "It has not run with the current probes. Run `dvc repro`.")
    for name in stale:
        stages = {stage.name: absent for stage in experiments[name].stages}
        findings[name] = finding_of(experiments[name], stages, results.kinds)
    return replace(results, findings=[findings[name] for name in experiments])
