"""Affirmative statements. The stage asks the model about them itself, once it has chosen the prompt format."""

import pandas as pd

from beliefscope.experiments.needs import Needs
from beliefscope.experiments.reliance.params import RelianceParams
from beliefscope.experiments.statements import Statements, evenly_drawn
from beliefscope.params.file import Params
from beliefscope.stats.splits import block_folds, require_both_labels
from beliefscope.stats.tables import Tables


def sample(statements: Statements, params: Params) -> Needs:
    return Needs({"reliance": statements.choose(params[RelianceParams].data)})


def check(samples: Tables, params: Params) -> None:
    by_role(samples["reliance"], params[RelianceParams])


def by_role(rows: pd.DataFrame, params: RelianceParams) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The statements of develop, tune and test."""
    develop = evenly_drawn(rows, "develop", params.develop_statements)
    require_both_labels(develop, "the develop blocks")
    block_folds(develop)
    return (
        develop,
        evenly_drawn(rows, "tune", params.tune_statements),
        evenly_drawn(rows, "test", params.statements),
    )
