"""The steps of an audit for one model: their order, their names for the user, and about how long each takes."""

from collections.abc import Callable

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


class ModelSteps:
    def __init__(
        self, session: Session, samples: Tables, promised: Promised, is_current: Callable[[str], bool]
    ) -> None:
        """`is_current` says whether a stage's earlier results will be kept."""
        self.session, params = session, session.params
        owners = {stage.name: (own, stage) for own in params.experiments.values() for stage in own.stages}
        pending = [name for name in (*STORE_STAGES, *owners) if not is_current(name)]
        plan = plan_of(session, samples, promised, pending)
        self._doing = {EARLY: DOING[EARLY]} | {name: DOING[name] for name in plan["stage"] if name in DOING}
        for name, (own, stage) in owners.items():
            if params.switch(own.name).runs_on(session.name):
                self._doing[name] = stage.doing or f"{own.title}. {own.question}".strip()

        first = [*params.experiments[FIRST_ANSWER].needs, FIRST_ANSWER]
        is_early = plan.index.isin(tasks_for(session, first)) & plan["stage"].isin(STORE_STAGES)
        is_wanted = FIRST_ANSWER in self._doing and FIRST_ANSWER in pending
        self.order, self.early_tasks, self.early_stores = [*STORE_STAGES, *owners], [], []
        if is_wanted and plan.loc[~is_early & plan["stage"].isin(STORE_STAGES), "tokens to compute"].any():
            self.order = list(dict.fromkeys([*first, *self.order]))
            self.early_tasks = list(plan.index[is_early])
            self.early_stores = [name for name in STORE_STAGES if name in pending]
            plan.loc[is_early, "stage"] = EARLY
        self.seconds = dict.fromkeys(self._doing.keys() & set(pending), START_SECONDS)
        self.seconds |= stage_seconds(session, samples, plan, pending).to_dict()

    def saying(self, step: str) -> str:
        """Empty for a stage that has nothing to do."""
        is_alone = len(self.session.params.models) == 1
        return f"{self.session.name}: " * (step in self._doing and not is_alone) + self._doing.get(step, "")
