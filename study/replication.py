"""From the `replication` profile to our defaults, one change at a time: python study/replication.py WORKSPACE.

The workspace holds a finished run of the profile, whose test figures go to against_wording.csv. Each step's accuracy
by layer goes to replication.csv. The steps share the workspace's activations, and replace its params and results.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import beliefscope as bs
from beliefscope.corpus.statements.build import build_corpus
from beliefscope.params.corpus import FACTS_PER_DOMAIN
from beliefscope.params.file import Params, load_params, schema, validate
from beliefscope.params.yaml_files import read_yaml
from beliefscope.pipeline.params_file import overlay

HERE = Path(__file__).resolve().parent
PROFILE = HERE.parent / "profiles/replication.yaml"
DEFAULTS = schema()()
COMPOUNDS, NEGATIONS = ["cities_cities_conj", "cities_cities_disj"], ["neg_cities", "neg_sp_en_trans"]
# Each step keeps those before it. It has the files that it leaves out, and its changes to the params.
STEPS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "The authors' recipe": ([], {}),
    "Without the compounds": (COMPOUNDS, {}),
    "Without the negations": (NEGATIONS, {}),
    "Split by subject": ([], {"splits": {"by": "group"}}),
    "Our C": ([], {"probe": {"C": DEFAULTS.probe.model_dump()["C"]}}),
    "No BOS": ([], {"prompts": {"accuracy": "{statement} This statement is:"}}),
    "Our prompt": ([], {"prompts": {"accuracy": DEFAULTS.prompts.accuracy}}),
    "Half of the rows in develop": ([], {"splits": DEFAULTS.splits.model_dump()}),
    "Our cap on each domain": ([], {"augment": {"per_domain": FACTS_PER_DOMAIN}}),
}


def recipe() -> tuple[Params, pd.DataFrame]:
    """The profile's params, and its statements."""
    params = validate(read_yaml(PROFILE), PROFILE.name)
    return params, build_corpus(params.datasets, params.augment, params.splits).statements


def by_layer(sites: pd.DataFrame) -> pd.DataFrame:
    """From a sweep's table, in the columns of the authors' file."""
    best = sites.groupby(["layer", "kind"])["accuracy"].max().unstack()
    return pd.DataFrame({"residual": best["residual"], "best_head": best["heads"]}).round(4).reset_index()


def curves(model: str, rows: pd.DataFrame, params: dict[str, Any], folder: Path) -> Iterator[pd.DataFrame]:
    """The rows go in as a table, so that every step has the same sample to start from."""
    params = {key: value for key, value in params.items() if key not in ("models", "datasets")}
    overlay(params, {"accuracy": {"enabled": False}})  # the sweep is all that is needed
    for step, (files, changes) in STEPS.items():
        rows = rows[~rows["domain"].isin(files)]
        overlay(params, changes)
        results = bs.audit(
            model, rows[["statement", "label", "domain", "group"]], params=params, folder=folder
        )
        swept = results.table("probe", "reading_predictions").query(
            "kind == 'residual' and role == 'develop'"
        )
        yield by_layer(results.table("probe", "sites")).assign(condition=step, rows=len(swept))


def against_wording(folder: Path) -> pd.DataFrame:
    """The best layer's probe on the test rows, beside a model of the text alone."""
    if load_params(folder / "params.yaml").datasets != read_yaml(PROFILE)["datasets"]:
        sys.exit(f"Run `beliefscope profile replication && dvc repro` in {folder} first.")
    table = bs.Results.load(folder).table("probe", "reading").query("kind == 'residual'")
    return table.select_dtypes("number").round(4)


def main(folder: str) -> None:
    against_wording(Path(folder)).to_csv(HERE / "against_wording.csv", index=False)
    params, rows = recipe()
    found = []
    for curve in curves(params.models[0], rows, read_yaml(PROFILE), Path(folder)):
        found.append(curve)
        pd.concat(found).to_csv(HERE / "replication.csv", index=False)  # a later step may be interrupted


if __name__ == "__main__":
    main(*sys.argv[1:])
