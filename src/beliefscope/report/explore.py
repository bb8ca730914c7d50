"""The data behind the page's Explore section."""

from typing import Any

import pandas as pd
from scipy.special import expit

from beliefscope.report.findings import ModelResults, Report

SOURCES = ["residual", "heads", "answer"]
HEAD_COLUMNS = ["layer", "head", "accuracy", "accuracy_std", "control", "rank"]


def explorable(report: Report) -> dict[str, Any]:
    """Every test statement once, and for each model its heads and its P(true) of those statements, in their order."""
    logits = list(map(_logits, report.models))
    ids = list(dict.fromkeys(name for own in logits for name in own.index))
    statements = report.statements.set_index("id").loc[ids, ["statement", "domain", "form", "label"]]
    models = [
        {"heads": _heads(results), "p": _plain(expit(own.reindex(ids))).to_numpy().tolist()}
        for results, own in zip(report.models, logits, strict=True)
    ]
    return {"statements": _plain(statements).to_dict("records"), "models": models}


def _heads(results: ModelResults) -> list[dict[str, Any]]:
    """The best few also have the figures of the test blocks."""
    if (sites := results.table("probe", "sites")).empty:
        return []
    heads = sites.loc[sites["kind"] == "heads", HEAD_COLUMNS]
    tested = results.table("accuracy", "held_out").reindex(
        columns=["kind", "rank", "accuracy", "low", "high"]
    )
    tested = tested[tested["kind"] == "heads"].set_index("rank").drop(columns="kind").add_prefix("test_")
    return _plain(heads.join(tested, on="rank")).to_dict("records")


def _logits(results: ModelResults) -> pd.DataFrame:
    """By id. The forms that Accuracy does not test come from Logic's probe of all forms."""
    parts = [pd.DataFrame(columns=["id", "kind", "logit"])]
    if len(tested := results.table("accuracy", "predictions")):
        parts.append(tested[tested["rank"] == 0])
    if len(others := results.table("accuracy", "baseline_predictions")):
        parts.append(others.query("baseline == 'answer' and kind == 'residual'").assign(kind="answer"))
    if len(logic := results.table("logic", "predictions")):
        parts.append(logic[(logic["trained_on"] == "all") & ~logic["form"].isin(tested.get("form", []))])
    rows = pd.concat(parts).astype({"logit": float})
    return rows.pivot_table("logit", "id", "kind", sort=False).reindex(columns=SOURCES)


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(4).astype(object).where(table.notna(), None)
