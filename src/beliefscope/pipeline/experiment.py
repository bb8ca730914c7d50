"""Run one experiment for one model, and write its tables, DVC metrics and DVC plot."""

import sys
from collections.abc import Callable, Sequence

import pandas as pd

from beliefscope.criteria.results import Tables, Unsupported, null_scores
from beliefscope.escaping import escape_table
from beliefscope.pipeline import layout
from beliefscope.pipeline.tables import fresh, read_table, read_tables, write_json, write_tables


def conduct(
    stage: str,
    model: str,
    scores: Sequence[str],
    work: Callable[[], Tables],
    enabled: bool = True,
    stamp: dict[str, str] | None = None,
) -> None:
    """Where the data cannot support the work, its scores are null with the reason, and the rest goes on."""
    try:
        tables = work() if enabled else null_scores(scores, "Switched off in params.yaml.")
    except Unsupported as reason:
        print(f"warning: {stage} is skipped. {reason}", file=sys.stderr)
        tables = null_scores(scores, str(reason))
    plot = tables.pop("plot", pd.DataFrame({"x": [], "y": []}))
    escape_table(plot.round(4)).to_csv(fresh(layout.plot(stage, model)), index=False)
    write_tables(layout.results(stage, model), tables)
    metrics = {
        kind: dict(zip(rows["score"], rows["value"].round(4), strict=True))
        for kind, rows in tables["scores"].groupby("kind", sort=False)
    }
    write_json(layout.metrics(stage, model), metrics | (stamp or {}))


def needed(stage: str, model: str, table: str) -> pd.DataFrame:
    """An earlier experiment's table. If that was skipped, so is this, for the same reason."""
    tables = read_tables(layout.results(stage, model))
    if table not in tables:
        raise Unsupported(tables["scores"]["note"].iloc[0])
    return tables[table]


def sample(name: str) -> pd.DataFrame:
    return read_table(layout.sample(name))


def elicited(model: str) -> pd.DataFrame:
    return read_table(layout.activations(model, "elicit") / "elicited.parquet")
