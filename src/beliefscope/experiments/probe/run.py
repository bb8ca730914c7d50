"""Sweep probes over every site, test the best against the text alone, and find the mass-mean directions."""

import pandas as pd
from safetensors.numpy import save_file

from beliefscope.experiments.inputs import Inputs
from beliefscope.experiments.probe.reading import reading
from beliefscope.lm.engine.drift_limit import drift_warning
from beliefscope.stats.directions import DIRECTIONS_FILE, directions_work, named_directions
from beliefscope.stats.site_search import in_one_pass, sweep_tables, sweep_work
from beliefscope.stats.splits import in_role
from beliefscope.stats.tables import Score, Tables, score_table
from beliefscope.workspace.files import FORMAT_VERSION, fresh


def run(inputs: Inputs) -> Tables:
    store, rows, params = inputs.store(), inputs.sample("probe"), inputs.params.probe
    swept, directions = in_one_pass(
        [sweep_work(rows, params), directions_work(rows, params.seed)], store, "probe"
    )
    tables = sweep_tables(swept)
    path = fresh(inputs.workspace.results("probe", inputs.model) / DIRECTIONS_FILE)
    save_file(named_directions(directions), path, {"format_version": str(FORMAT_VERSION)})
    tables |= reading(store, rows, tables["sites"], params)
    tables["data"] = _counts(rows[rows["form"].isin(params.forms)])
    scores = _parted_groups(rows)
    if "depth" in store.attributes:  # which `extract` records if it keeps only some layers
        tables["depth"] = pd.DataFrame({"layers": [store.attributes["depth"]]})
    if "drift" in store.attributes:  # which `extract` measures for a 16-bit model
        measured = {key: store.attributes[key] for key in ("dtype", "drift", "drift_layer")}
        scores.append(Score("all", "drift", measured["drift"], note=drift_warning(*measured.values())))
        tables["precision"] = pd.DataFrame([measured])
    if scores:
        tables["scores"] = pd.concat([tables["scores"], score_table(scores)], ignore_index=True)
    return tables


def _counts(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(is_tested=rows.index.isin(in_role(rows, "test").index))
    return rows.groupby(["dataset", "domain"], as_index=False).agg(
        statements=("id", "size"), tested=("is_tested", "sum")
    )


def _parted_groups(rows: pd.DataFrame) -> list[Score]:
    """Only `splits.by: row` puts a group in several blocks."""
    share = (rows.groupby("cluster")["block"].transform("nunique") > 1).mean()
    note = (
        f"The split is by row, and {share:.0%} of the statements share their subject with another block. So probes "
        "are tested on subjects that they trained on, which can raise or lower every figure. Set splits.by to group "
        "unless you are replicating such a split."
    )
    return [Score("all", "parted_groups", share, note=note)] if share else []
