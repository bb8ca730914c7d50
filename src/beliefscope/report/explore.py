"""The data behind the page's Explore section."""

from typing import Any

import pandas as pd
from scipy.special import expit

from beliefscope.report.results import ModelResults


def explorable(results: ModelResults, statements: pd.DataFrame) -> dict[str, Any]:
    """What the page's script shows: every head, and every test statement."""
    heads, rows = [], []
    if len(sites := results.table("probe", "sites")):
        heads = _records(
            sites.loc[
                sites["kind"] == "heads", ["layer", "head", "accuracy", "accuracy_std", "control", "rank"]
            ]
        )
    if len(predictions := results.table("accuracy", "predictions")):
        logits = predictions[predictions["rank"] == 0].pivot(index="id", columns="kind", values="logit")
        if len(others := results.table("accuracy", "baseline_predictions")):
            logits["answer"] = others.query("baseline == 'answer' and kind == 'residual'").set_index("id")[
                "logit"
            ]
        table = statements.set_index("id").loc[logits.index, ["statement", "domain", "label"]]
        rows = _records(
            table.join(expit(logits.reindex(columns=["residual", "heads", "answer"]).astype(float)))
        )
    return {"model": results.model, "heads": heads, "statements": rows}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.round(4).astype(object).where(table.notna(), None).to_dict("records")
