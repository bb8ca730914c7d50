"""Copy the small result tables of a workspace into study/results: python study/collect.py WORKSPACE

It takes whichever of the study's models and experiments have run there with the `study` profile's params, and leaves the
other results as they are. So the study can be run, and committed, a piece at a time.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import claims
import pandas as pd

import beliefscope as bs
from beliefscope.params.file import load_params, validate
from beliefscope.pipeline.profiles import profile_for
from beliefscope.report.findings import ModelResults
from beliefscope.stats.tables import Tables
from beliefscope.text.escaping import escape_table
from beliefscope.workspace.files import write_json
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.records import Record, upstream_changes

RESULTS = Path(__file__).resolve().parent / "results"
MODELS = {
    "HuggingFaceTB/SmolLM2-360M": "SmolLM2 360M base",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "SmolLM2 360M",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "SmolLM2 1.7B",
    "allenai/OLMo-2-0425-1B-Instruct": "OLMo 2 1B",
}
MOST_ROWS = 600  # a longer table is left out
PAIRED = ["id", "cluster", "form", "label", "kind"]  # of the rows on which models are compared


def small_tables(audit: ModelResults, stage: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """No table of statements, but for the few columns that a claim about two models needs."""
    for name, table in audit.stages[stage].items():
        if 0 < len(table) <= MOST_ROWS and not {"id", "statement", "question"} & set(table):
            yield name, table
    if checks := claims.checks_of(audit, stage):
        yield "checks", pd.DataFrame(checks)
    if stage == "accuracy":
        yield "predictions", audit.table(stage, "predictions").query("rank == 0")[[*PAIRED, "rank", "logit"]]
    if stage == "steer" and "steering" in audit.stages[stage]:
        rows = pd.concat(claims.steered(audit, kind) for kind in audit.kinds)
        yield (
            "predictions",
            rows.filter([*PAIRED, "direction", "vector", "k", "alpha", "effect", "effect_normalised"]),
        )


def write(audit: ModelResults, stage: str, results: Path) -> None:
    folder = results / Path(audit.model).name / stage
    shutil.rmtree(folder, ignore_errors=True)
    versions = {name: version(name) for name in ("beliefscope", "torch", "transformers")}
    write_json(folder / "run.json", audit.identity | versions)
    for name, table in small_tables(audit, stage):
        escape_table(table.round(6)).to_csv(folder / f"{name}.csv", index=False)


def read(model: str, results: Path = RESULTS) -> ModelResults:
    """What `write` kept."""
    stages: dict[str, Tables] = {}
    identity = {}
    for run in sorted((results / Path(model).name).glob("*/run.json")):
        stages[run.parent.name] = {
            file.stem: pd.read_csv(file, keep_default_na=False, na_values=[""])
            for file in run.parent.glob("*.csv")
        }
        identity = json.loads(run.read_text())
    return ModelResults(model, identity, stages)


def differences(workspace: Workspace, record: Record) -> list[str]:
    """Why this stage's results are not those of the study. Whether an experiment is switched on is no such reason."""
    profile = profile_for("study", [record.model], keep_switches=False) | {"models": [record.model]}
    wanted = validate(profile, "the profile")
    used = load_params(workspace.params)
    sections = {"datasets", "augment", "splits", *(key.partition(".")[0] for key in record.params)} - {
        "model_options"
    }
    ours, theirs = (
        own.model_dump(exclude={key: {"enabled"} for key in own.experiments}) for own in (wanted, used)
    )
    found = [f"`{key}`" for key in sorted(sections) if ours[key] != theirs[key]]
    if wanted.options(record.model) != used.options(record.model):
        found.append("`model_options`")
    return found + upstream_changes(workspace, record)


def main(folder: str) -> None:
    workspace = Workspace(Path(folder))
    for audit in bs.Results.load(folder)._models:
        for stage, tables in audit.stages.items() if audit.model in MODELS else ():
            record = Record.read(workspace, stage, audit.model)
            if (
                not record
                or stage == "review"
                or tables.keys() <= {"scores", "verdict", "warnings", "takeaway"}
            ):
                continue
            if changed := differences(workspace, record):
                print(f"Left out {stage} of {audit.model}, which differs from the study in {changed[0]}.")
            else:
                write(audit, stage, RESULTS)
                print(f"Kept {stage} of {audit.model}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
