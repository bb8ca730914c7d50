"""The steps of a run for one model: their order, their names for the user, and about how long each takes."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from beliefscope.activations.session import Session
from beliefscope.pipeline.durations import START_SECONDS, stage_seconds
from beliefscope.pipeline.experiment import FIRST_ANSWER
from beliefscope.pipeline.planning import Promised, plan_of
from beliefscope.pipeline.stores import tasks_for
from beliefscope.stats.tables import Tables
from beliefscope.workspace.layout import STORE_STAGES

EARLY = "early tasks"  # the step that computes only what the first answer needs. No stage can have that name
DOING = {
    EARLY: "Computing the activations for the first answer.",
    "extract": "Computing activations.",
    "elicit": "Asking the model whether statements are true.",
    "ask": "Having the model answer questions.",
}


@dataclass(frozen=True)
class Steps:
    stages: list[str]  # all of the model's, in the order of the graph
    pending: list[str]  # those whose earlier results will not be kept
    first: list[str]  # those that give the first answer, if it is worth giving before the others run
    early_tasks: list[str]  # and the tasks that they read
    sayings: dict[str, str]  # for each step that has something to do
    seconds: dict[str, float]  # for each that is pending too


def steps_of(
    session: Session, samples: Tables, promised: Promised, is_current: Callable[[str], bool]
) -> Steps:
    """`is_current` says whether a stage's earlier results will be kept."""
    experiments = session.params.experiments
    stages = [*STORE_STAGES, *(stage.name for own in experiments.values() for stage in own.stages)]
    pending = [name for name in stages if not is_current(name)]
    plan = plan_of(session, samples, promised, pending)
    sayings = _sayings(session, plan)

    first = [*experiments[FIRST_ANSWER].needs, FIRST_ANSWER]
    is_stored = plan["stage"].isin(STORE_STAGES)
    is_early = is_stored & plan.index.isin(tasks_for(session, first))
    would_wait = plan.loc[is_stored & ~is_early, "tokens to compute"].any()
    if would_wait and FIRST_ANSWER in sayings and FIRST_ANSWER in pending:
        plan.loc[is_early, "stage"] = EARLY
    else:
        first = []
    seconds = {name: float(START_SECONDS) for name in pending if name in sayings}
    seconds |= stage_seconds(session, samples, plan, pending).to_dict()
    return Steps(stages, pending, first, list(plan.index[plan["stage"] == EARLY]), sayings, seconds)


def _sayings(session: Session, plan: pd.DataFrame) -> dict[str, str]:
    params = session.params
    doing = {name: DOING[name] for name in (EARLY, *plan["stage"]) if name in DOING}
    for name, own in params.experiments.items():
        if params.switch(name).runs_on(session.name):
            doing |= {
                stage.name: stage.doing or f"{own.title}. {own.question}".strip() for stage in own.stages
            }
    whose = f"{session.name}: " if len(params.models) > 1 else ""
    return {name: whose + text for name, text in doing.items()}
