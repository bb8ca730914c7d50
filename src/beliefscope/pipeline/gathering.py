"""Read the results of the models that params.yaml names. A dropped model's files may still lie around."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from beliefscope.experiments.interface import Experiment
from beliefscope.experiments.verdicts import conclusions
from beliefscope.report.findings import Finding, ModelResults
from beliefscope.stats.paired import compare
from beliefscope.workspace.files import read_json
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.stage_results import StageResult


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
    last = stages[experiment.stages[-1].name]
    # Results that were stored without a verdict get theirs from the same rules, as far as their tables allow.
    judged = last.tables if "verdict" in last.tables else conclusions(experiment, stages)

    def of_these_kinds(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["kind"].isin([*kinds, "all"])]

    # Tables that were stored without a gist or a severity get the same defaults as a plugin's.
    verdicts, warnings = of_these_kinds(judged["verdict"]), of_these_kinds(judged["warnings"])
    gists = verdicts.get("gist", verdicts["reason"])
    return Finding(
        experiment.name,
        experiment.title,
        experiment.question,
        experiment.claim,
        experiment.anchor,
        last.status == "off",
        last.reason,
        verdicts.assign(gist=gists.where(gists != "", verdicts["reason"])),
        warnings.assign(severity=warnings.get("severity", "limits")),
        judged["takeaway"]["sentence"].tolist() if "takeaway" in judged else [],
    )


def comparison_of(models: Sequence[ModelResults], experiments: Iterable[Experiment]) -> pd.DataFrame:
    """Paired differences in the measures that the built-in experiments offer. One model has none."""
    offered = {
        e.name: e.optional("exhibits", "measures") for e in experiments if not e.plugin and len(models) > 1
    }
    return compare(
        {
            results.model: {name: measures(results) for name, measures in offered.items() if measures}
            for results in models
        }
    )
