"""What each model and its probe make of each test statement."""

from collections.abc import Sequence

import pandas as pd
from scipy.special import expit

from beliefscope.report.findings import ModelResults

COLUMNS = ["id", "statement", "domain", "label", "model", "answer", "probe"]


def by_statement(models: Sequence[ModelResults], statements: pd.DataFrame) -> pd.DataFrame:
    """A row for each test statement and model. `answer` is 1 if the model calls it true, at its best threshold.

    `probe` is the uncalibrated P(true) at the model's best layer.
    """
    parts, texts = [], statements.set_index("id")["statement"]
    for results in models:
        if len(rows := results.table("accuracy", "predictions")):
            rows = rows.query("rank == 0 and kind == 'residual'")
            baselines = results.table("accuracy", "baseline_predictions").reindex(
                columns=["id", "baseline", "logit"]
            )
            margins = (
                baselines[baselines["baseline"] == "answer"].drop_duplicates("id").set_index("id")["logit"]
            )
            answers = rows["id"].map((margins > 0).astype(int)).astype("Int64")
            own = {
                "statement": rows["id"].map(texts),
                "answer": answers,
                "probe": expit(rows["logit"].astype(float)),
            }
            parts.append(rows.assign(model=results.model, **own)[COLUMNS])
    if not parts:
        return pd.DataFrame(columns=COLUMNS).astype({"probe": float})
    return pd.concat(parts).sort_values(["domain", "statement", "id"], kind="stable", ignore_index=True)
