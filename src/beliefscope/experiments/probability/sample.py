"""Rows (φ, ¬φ, φ∧ψ, φ∨ψ) with each ψ, under the two-shot and self-report prompts."""

import pandas as pd

from beliefscope.activations.tasks import Task
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.probability.params import FACTS_PER_DOMAIN, ProbabilityParams
from beliefscope.experiments.statements import Statements, ids_under_cap
from beliefscope.params.file import Params
from beliefscope.stats.splits import block_folds, require_both_labels, reseeded
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.text.forms import FORMS

TWO_SHOT = Task("two_shot", prompt="two_shot", output="activations_and_answer")
SELF_REPORT = Task("self_report", prompt="self_report", output="reply")


def sample(statements: Statements, params: Params) -> Needs:
    rows = _with_partners(
        statements.choose(params[ProbabilityParams].data, FORMS, FACTS_PER_DOMAIN), statements.rows
    )
    reported = _self_reported(rows, params[ProbabilityParams].self_report_per_domain)
    return Needs({"probability": rows}, {TWO_SHOT: rows, SELF_REPORT: reported})


def check(samples: Tables, params: Params) -> None:
    require_support(samples["probability"], params[ProbabilityParams])


def require_support(rows: pd.DataFrame, params: ProbabilityParams) -> None:
    if absent := [form for form in FORMS if form not in set(rows["form"])]:
        raise Unsupported(f"The statements have no {absent[0]}s, and all four logical forms are needed.")
    for _, train, _ in reseeded(rows, params.test_share, params.seeds):
        require_both_labels(train, "the training blocks")
        block_folds(train)


def _with_partners(chosen: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The Fréchet bounds need p(ψ), also where ψ is beyond the cap."""
    absent = rows[rows["id"].isin(chosen["partner"]) & ~rows["id"].isin(chosen["id"])]
    return pd.concat([chosen, absent.assign(for_training=False, for_test=False, is_unseen=False)])


def _self_reported(rows: pd.DataFrame, per_domain: int | None) -> pd.DataFrame:
    ids = ids_under_cap(rows, per_domain)
    asked = rows["id"].isin(ids) | rows["parent"].isin(ids)
    return rows[asked | rows["id"].isin(rows.loc[asked, "partner"])]
