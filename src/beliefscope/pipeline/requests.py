"""The tables that tell `extract` and `elicit` what to compute: a row per model, task and statement."""

from collections.abc import Mapping

import pandas as pd

OTHERS = ""  # stands for every model that no `enabled` list names


def request_table(tasks: Mapping[str, pd.DataFrame], model: str) -> pd.DataFrame:
    table = pd.concat(
        rows[["id", "statement"]].assign(task=task, model=model) for task, rows in tasks.items()
    )
    return table.drop_duplicates(["task", "id"]).sort_values(["task", "id"]).astype(str)


def requests_of(model: str, table: pd.DataFrame) -> pd.DataFrame:
    own = table["model"] == model
    return table[own if own.any() else table["model"] == OTHERS]
