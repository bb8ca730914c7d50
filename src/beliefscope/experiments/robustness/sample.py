"""The sweep's affirmative statements, and the rewrites of some of them."""

from math import ceil

import pandas as pd

from beliefscope.experiments.needs import Needs
from beliefscope.experiments.robustness.params import PLAIN, RobustnessParams
from beliefscope.experiments.robustness.rewrites import rewrite, with_family
from beliefscope.experiments.robustness.tasks import tasks_by_position
from beliefscope.experiments.statements import Statements, ids_under_cap
from beliefscope.params.file import Params
from beliefscope.stats.splits import block_folds, develop_and_test, has_both_labels, in_role
from beliefscope.stats.tables import Tables, Unsupported


def sample(statements: Statements, params: Params) -> Needs:
    rows = pd.concat([with_family(statements.choose(params.probe.data)), rewrites_of(statements, params)])
    return Needs({"robustness": rows}, dict.fromkeys(tasks_by_position(params).values(), rows))


def rewrites_of(statements: Statements, params: Params) -> pd.DataFrame:
    """Every domain has an equal share of `robustness.statements`."""
    rows, count = statements.choose(params.probe.data), params[RobustnessParams].statements
    per_domain = count and ceil(count / max(rows["domain"].nunique(), 1))
    return rewrite(rows, ids_under_cap(rows, per_domain), params[RobustnessParams], params.splits.blocks)


def check(samples: Tables, params: Params) -> None:
    rows = samples["robustness"]
    develop, _ = develop_and_test(rows[rows["family"] == PLAIN], ["affirmative"])
    block_folds(develop, params.probe.folds)
    if not any(
        has_both_labels(own) for family, own in in_role(rows, "test").groupby("family") if family != PLAIN
    ):
        raise Unsupported(
            "Too few statements: no family of rewrites has enough true and false ones in the test blocks. Raise "
            "robustness.statements, or add robustness.templates or a `paraphrase` column."
        )
