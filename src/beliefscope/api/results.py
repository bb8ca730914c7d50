"""A finished run, for a notebook."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from warnings import warn

import pandas as pd

from beliefscope.errors import InputError
from beliefscope.experiments.interface import Experiment
from beliefscope.experiments.registry import BUILT_IN, experiments_in
from beliefscope.params.file import Params
from beliefscope.params.yaml_files import read_yaml
from beliefscope.pipeline.gathering import comparison_of, finding_of, gather
from beliefscope.report.findings import ModelResults
from beliefscope.report.notebook import notebook_html
from beliefscope.report.scorecard import scorecard
from beliefscope.report.sections import paper_folder
from beliefscope.report.summary import verdict_rows
from beliefscope.report.terminal import headline
from beliefscope.workspace.files import plain_json, read_json
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.provenance import Provenance
from beliefscope.workspace.stage_results import StageResult
from beliefscope.workspace.staleness import rests_on_current_probes


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """The tables are read once, so a later run in the same folder does not change them."""

    folder: Path  # the workspace
    report: Path  # the page
    _models: list[ModelResults]
    _experiments: dict[str, Experiment]
    _data_notes: list[str]

    @classmethod
    def load(cls, folder: str | PathLike[str] = ".") -> "Results":
        """Of any workspace in which a run has reached the probe report. None of its plugins is executed."""
        workspace = Workspace(Path(folder).expanduser().absolute())
        if not workspace.params.is_file():
            raise InputError(f"{folder} is not a workspace: it has no params.yaml.")
        if not workspace.page(complete=False).is_file():
            raise InputError(
                f"{folder} has no finished run. Run `dvc repro` or `dvc pull` there, or audit again."
            )
        names = read_yaml(workspace.params).get("models", Params.model_fields["models"].default)
        probes, whole = (
            Provenance.read(paper_folder(workspace.paper, uses_model=uses)) for uses in (False, True)
        )
        experiments = _reported_experiments(workspace, probes)
        stale = {name: _stale(workspace, name, experiments) for name in names}
        models = [_current_results(workspace, name, experiments, stale[name]) for name in names]
        complete = (
            workspace.scorecard.is_file()
            and not any(stale.values())
            and not (whole and whole.changed(workspace))
        )
        notes = [f"Data: {note}" for note in read_json(workspace.corpus)["notes"]]
        changed = probes.changed(workspace) if probes else []
        if whole and workspace.scorecard.is_file() and not any(stale.values()):
            changed += whole.changed(workspace)
        if changed:
            warn(
                f"These results may come from different runs: {changed[0]} has changed since the report was made. "
                "Run `dvc repro`, or `dvc repro probe_report`, to bring all of them up to date.",
                stacklevel=2,
            )
        return cls(workspace.root, workspace.page(complete=complete), models, experiments, notes)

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

    @cached_property
    def _differences(self) -> pd.DataFrame:
        # A plugin's file is not run here, so only its name shows that it is one.
        return comparison_of(
            self._models, [own for name, own in self._experiments.items() if name in BUILT_IN]
        )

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


def _reported_experiments(workspace: Workspace, provenance: Provenance | None) -> dict[str, Experiment]:
    """A plugin's title comes from the report, since its file is not run. One that was added later is left out."""
    found = experiments_in(workspace.root, run_plugins=False)
    if provenance is None:
        return {name: experiment for name, experiment in found.items() if name in BUILT_IN}
    return {
        name: replace(experiment, title=provenance.titles.get(name, experiment.title))
        for name, experiment in found.items()
        if name in provenance.titles or experiment.uses_model
    }


def _stale(workspace: Workspace, model: str, experiments: dict[str, Experiment]) -> set[str]:
    return {
        name
        for name, experiment in experiments.items()
        if experiment.uses_model and not rests_on_current_probes(workspace, experiment.stages[-1].name, model)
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
