"""The user's rows. The sweep has the activations of all but those dropped for conflicting labels."""

import pandas as pd

from beliefscope.activations.tasks import Task
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.statements import Statements
from beliefscope.params.file import Params
from beliefscope.stats.splits import block_folds, require_both_labels
from beliefscope.stats.tables import Tables

CONFLICTING = Task("conflicting")


def sample(statements: Statements, params: Params) -> Needs:
    own = statements.own_rows
    return Needs({"review": own}, {CONFLICTING: own[own["conflicting"]]})


def check(samples: Tables, params: Params) -> None:
    if len(samples["review"]):
        training_rows(samples["probe"], params.probe.folds)


def training_rows(swept: pd.DataFrame, folds: int) -> pd.DataFrame:
    """The affirmative statements of the sweep in all roles, each with its `fold`."""
    rows = with_folds(swept[swept["form"] == "affirmative"], folds)
    for fold in range(folds):
        others = rows[rows["fold"] != fold]
        require_both_labels(others, "the blocks outside a fold")
        block_folds(others, folds)
    return rows


def with_folds(rows: pd.DataFrame, folds: int) -> pd.DataFrame:
    return rows.assign(fold=rows["block"] % folds)
