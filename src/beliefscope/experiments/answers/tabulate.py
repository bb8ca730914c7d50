"""The model's answers as one table, a row for each. docs/formats.md has its columns."""

from itertools import count, takewhile

import pandas as pd

from beliefscope.activations.tasks import Task
from beliefscope.experiments.answers.sample import ANSWERS, JUDGEMENT, MARKED, SAMPLED
from beliefscope.experiments.inputs import Inputs
from beliefscope.stats.tables import Tables


def tabulate(inputs: Inputs) -> Tables:
    def responses(name: str) -> pd.DataFrame:
        return inputs.answers(Task(name, output="text"))

    rows = inputs.sample("questions").set_index("id")
    given, judged = pd.concat([responses(ANSWERS), responses(MARKED)]), responses(JUDGEMENT)
    sampled = list(takewhile(len, (responses(SAMPLED.format(seed=seed))["text"] for seed in count())))
    table = rows[["question_id", "marker"]].assign(
        answer=given["text"],
        is_supplied=rows["answer"] != "",
        is_cut=given["is_cut"].astype(bool),
        log_probability=given["log_probability"],
        tokens=given["tokens"].astype(int),
        p_true=judged["p_true"],
        p_false=judged["p_false"],
        samples=[None if marker else [own[row] for own in sampled] for row, marker in rows["marker"].items()],
    )
    return {"answers": table.reset_index()}
