"""The tables that tell `extract` and `elicit` what to compute: a row per model, task and statement.

They describe each task in full, so those two stages depend on no experiment's code.
"""

from collections.abc import Iterable
from dataclasses import asdict, fields

import pandas as pd

from beliefscope.errors import InputError
from beliefscope.experiments.needs import ACCURACY_PROMPT, Task

OTHER_MODELS = ""  # stands for every model that no `enabled` list names
TASK_COLUMNS = ["task", *(field.name for field in fields(Task)[1:])]
Requests = list[tuple[Task, pd.DataFrame]]


def request_table(requests: Iterable[tuple[Task, pd.DataFrame]], model: str, stage: str) -> pd.DataFrame:
    # The empty request gives the table its columns when nothing is asked.
    nothing = (ACCURACY_PROMPT, pd.DataFrame(columns=["id", "statement"]))
    parts = [
        rows[["id", "statement"]]
        .assign(context=rows["context"].fillna("") if "context" in rows else "")
        .astype(str)
        .assign(**dict(zip(TASK_COLUMNS, asdict(task).values(), strict=True)))
        for task, rows in (nothing, *((task, rows) for task, rows in requests if task.stage == stage))
    ]
    table = pd.concat(parts).drop_duplicates().sort_values(["task", "id"])
    if len(clashes := table.loc[table.duplicated(["task", "id"]), "task"]):
        raise InputError(
            f"The task {clashes.iloc[0]} is given two texts for one statement id. To ask about reworded "
            "statements, make a task with a name of its own."
        )
    return table.assign(model=model)


def requests_of(model: str, table: pd.DataFrame) -> Requests:
    """In the order of the tasks' names."""
    if not set(TASK_COLUMNS) <= set(table.columns):
        raise InputError("The samples are from an earlier version. Run `dvc repro sample`.")
    is_own = table["model"] == model
    rows = table[is_own if is_own.any() else table["model"] == OTHER_MODELS]
    return [(Task(*part[TASK_COLUMNS].iloc[0]), part) for _, part in rows.groupby("task")]
