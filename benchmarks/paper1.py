"""All of paper 1's analysis on a synthetic store in the shape of Llama-3.1-8B. Linux only.

    python benchmarks/paper1.py [PER_DOMAIN ...]

The statements and settings are those of the `paper1` profile, under each of these caps on a domain's statements.
The profile's own is 2000. A statement and its three derived forms take 2.1 MB of temporary disk. Every stage runs in
a process of its own, as under DVC.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from scale import fill

from beliefscope.pipeline.drafting import initialise
from beliefscope.pipeline.params_file import default_document, overlay, write_params
from beliefscope.workspace.files import read_table, write_table
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.stage_results import StageResult
from beliefscope.workspace.templates import TEMPLATES

MODEL = "meta-llama/Llama-3.1-8B"
ANALYSIS = ("probe", "accuracy", "logic", "probability", "uniformity")


def run(workspace: Workspace, stage: str) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    start, command = time.perf_counter(), [sys.executable, "stages/experiment.py", stage, MODEL]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, cwd=workspace.root, stderr=log, env=os.environ | {"GOMP_SPINCOUNT": "3000"}
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{stage} failed:\n{log.read()[-3000:]}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def stand_in_for_the_model(workspace: Workspace) -> int:
    """Writes what `extract` and `elicit` would, and returns the rows stored. Both prompts share one set of shards."""
    asked = pd.concat(read_table(workspace.sample(stage)) for stage in ("extract", "elicit"))
    asked = asked.loc[asked["model"] == MODEL, ["task", "id"]]
    statements = read_table(workspace.statements)
    rows = statements[statements["id"].isin(asked["id"])].sort_values("statement")
    stores = [workspace.activations(MODEL, name) for name in ("extract/accuracy", "elicit/two_shot")]
    fill(workspace.pools / "synthetic", rows, *stores)
    p = np.random.default_rng(0).uniform(0.05, 0.95, len(asked))
    answers = {
        "p_true": p,
        "p_false": 1 - p,
        "reply": np.char.mod("%.1f", p),
        "log_probability": 30 * np.log(p),
    }
    write_table(workspace.elicited(MODEL), asked.assign(**answers, tokens=10.0))
    return len(rows)


def measure(workspace: Workspace, per_domain: int) -> None:
    list(initialise(workspace.root))
    params = default_document()
    overlay(params, YAML(typ="safe").load(TEMPLATES / "profiles/paper1.yaml"))
    overlay(params, {"augment": {"per_domain": per_domain}})
    write_params(workspace.params, params)
    figures = {stage: run(workspace, stage) for stage in ("augment", "questions", "conversations", "sample")}
    rows = stand_in_for_the_model(workspace)
    for stage in ANALYSIS:
        figures[stage] = run(workspace, stage)
        if (result := StageResult.read(workspace.results(stage, MODEL))).status != "done":
            sys.exit(f"{stage} did not run: {result.reason}")
    sites = read_table(workspace.results("probe", MODEL) / "sites.parquet")
    if set(sites.loc[sites["rank"] == 0, "layer"]) != {17}:
        sys.exit("The sweep missed the planted sites.")
    table = pd.DataFrame(figures, ["seconds", "GB of memory"])
    seconds, memory = table.loc["seconds", list(ANALYSIS)].sum(), table.loc["GB of memory"].max()
    size = sum(shard.stat().st_size for shard in workspace.pools.rglob("*.h5")) / 1e9
    print(
        f"\n{len(read_table(workspace.sample('probe'))):,} statements, {rows:,} rows, {size:.1f} GB on disk"
    )
    print(table.to_string(float_format="{:.1f}".format))
    print(
        f"The analysis: {seconds:.0f} s, or {1000 * seconds / rows:.1f} ms a row, in {memory:.1f} GB",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("per_domain", type=int, nargs="*", default=[500, 2000])
    for cap in parser.parse_args().per_domain:
        with tempfile.TemporaryDirectory() as folder:
            measure(Workspace(Path(folder)), cap)
