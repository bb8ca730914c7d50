"""Read the results of the models that params.yaml names. A dropped model's files may still lie around."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from beliefscope.experiments.conclusions import as_tables, conclusions, general_warnings
from beliefscope.experiments.interface import Experiment
from beliefscope.experiments.verdicts import Verdict
from beliefscope.report.findings import Finding, ModelResults
from beliefscope.stats.paired import compare
from beliefscope.stats.tables import Tables
from beliefscope.workspace.files import read_json
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.stage_results import StageResult

WITHOUT_CONTROLS = (
    "These results were stored without the controls that a verdict needs, and `dvc repro` would add them."
)
COMPARISON = "comparison.parquet"  # in each report's folder under reports/paper


def gather(workspace: Workspace, model: str, experiments: Iterable[Experiment]) -> ModelResults:
    read = [
        (experiment, {s.name: StageResult.read(workspace.results(s.name, model)) for s in experiment.stages})
        for experiment in experiments
    ]
    tables = {name: result.tables for _, stages in read for name, result in stages.items()}
    results = ModelResults(model, read_json(workspace.identity(model)), tables)
    return replace(
        results, findings=[finding_of(experiment, stages, results.kinds) for experiment, stages in read]
    )


def finding_of(experiment: Experiment, stages: dict[str, StageResult], kinds: list[str]) -> Finding:
    """`kinds` are those of the model: one without attention gets no verdict on heads."""
    last, concluded = stages[experiment.stages[-1].name], _upgraded_conclusions(experiment, stages)
    verdicts, warnings = (
        concluded[name][concluded[name]["kind"].isin([*kinds, "all"])] for name in ("verdict", "warnings")
    )
    verdicts = verdicts.assign(gist=verdicts["gist"].where(verdicts["gist"] != "", verdicts["reason"]))
    if experiment.sentence(
        "yes"
    ):  # an earlier release's verdict has no sentence, and its rule may not support today's
        verdicts["sentence"] = verdicts["sentence"].where(verdicts["sentence"] != "", verdicts["gist"])
    return Finding(
        experiment.name,
        experiment.title,
        experiment.question,
        bool(experiment.sentence("yes") or verdicts["sentence"].any()),
        experiment.anchor,
        last.status == "off",
        last.reason,
        verdicts,
        warnings.assign(topic=warnings["topic"].where(warnings["topic"] != "", warnings["warning"])),
        concluded["takeaway"]["sentence"].tolist(),
        experiment.more_questions,
    )


def _upgraded_conclusions(experiment: Experiment, stages: dict[str, StageResult]) -> Tables:
    """With all of today's columns, whichever release stored the results."""
    last = stages[experiment.stages[-1].name]
    if "verdict" in last.tables:
        stored = last.tables
    elif last.status == "done" and experiment.name != "certainty":  # only its rules need no later control
        kinds = experiment.kinds if experiment.question else ()
        stored = as_tables(
            [Verdict(kind, "unclear", WITHOUT_CONTROLS) for kind in kinds],
            general_warnings(experiment, last.tables),
            [],
        )
    else:
        stored = conclusions(experiment, stages)
    return {
        name: stored.get(name, empty)
        .reindex(columns=empty.columns)
        .astype(object)
        .fillna({"severity": "limits"})
        .fillna("")
        .astype(str)
        for name, empty in as_tables([], [], []).items()
    }


def comparison_of(models: Sequence[ModelResults], experiments: Sequence[Experiment]) -> pd.DataFrame:
    """Paired differences in the measures that the experiments offer. One model has none."""
    offering = experiments if len(models) > 1 else []
    return compare(
        {results.model: {own.name: own.measures(results) for own in offering} for results in models}
    )
