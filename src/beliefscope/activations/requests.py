"""The tables that tell the model's stages what to compute: a row per model, task and statement.

They describe each task in full, so those stages depend on no experiment's code.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict

import pandas as pd

from beliefscope.activations.tasks import ACCURACY_PROMPT, Task
from beliefscope.errors import InputError

OTHER_MODELS = ""  # stands for every model that no `enabled` list names
# For a generated text, a row may give words to start it with, or the whole text, which is then only read.
OPTIONAL_COLUMNS = ["context", "opening", "text"]
Requests = list[tuple[Task, pd.DataFrame]]


def request_table(requests: Iterable[tuple[Task, pd.DataFrame]]) -> pd.DataFrame:
    # The empty request gives the table its columns when nothing is asked.
    nothing = (ACCURACY_PROMPT, pd.DataFrame(columns=["id", "statement"]))
    parts = [_rows_of(task, rows) for task, rows in (nothing, *requests)]
    table = pd.concat(parts).drop_duplicates().sort_values(["task", "id"])
    if len(clashes := table.loc[table.duplicated(["task", "id"]), "task"]):
        raise InputError(
            f"The task {clashes.iloc[0]} is given two texts for one statement id. To ask about reworded "
            "statements, make a task with a name of its own."
        )
    return table


def _rows_of(task: Task, rows: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(rows, pd.DataFrame) or not {"id", "statement"} <= set(rows.columns):
        raise InputError(f"The task {task.name} needs a DataFrame with the columns `id` and `statement`.")
    optional = OPTIONAL_COLUMNS if task.output == "text" else ["context"]
    given = rows.reindex(columns=optional).reindex(columns=OPTIONAL_COLUMNS).astype(object).fillna("")
    table = pd.concat([rows[["id", "statement"]], given], axis=1).astype(str)
    return table.assign(task=task.name, settings=json.dumps(asdict(task)))


def requests_of(model: str, table: pd.DataFrame) -> Requests:
    """The model's tasks, each with its rows, sorted by name."""
    is_own = table["model"] == model
    rows = table[is_own if is_own.any() else table["model"] == OTHER_MODELS]
    return [(Task(**json.loads(part["settings"].iloc[0])), part) for _, part in rows.groupby("task")]
