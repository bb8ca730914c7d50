"""What comes before `extract` under DVC: refusing what later stages would, estimating the run, and the first answer.

DVC runs a stage whole, so Accuracy's own stage waits for every experiment's prompts. Its answer is therefore worked out
once before, in a draft that is thrown away. The activations stay in the pool, so only the probes are fitted twice.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from beliefscope.activations.pulled import adopt_stores
from beliefscope.activations.session import Session
from beliefscope.pipeline import dvc_progress, running
from beliefscope.pipeline.call import StageCall
from beliefscope.pipeline.experiment import run_stage
from beliefscope.pipeline.graph import stages_of
from beliefscope.pipeline.sampling import stored_samples
from beliefscope.pipeline.steps import DOING, EARLY, Steps, steps_of
from beliefscope.pipeline.stores import check_requests, fill_early, tasks_for
from beliefscope.progress import Progress
from beliefscope.workspace.files import link_or_copy
from beliefscope.workspace.layout import STORE_STAGES, Workspace

LEAST_SAVING = 3  # how many times its own cost the second fit must take off the wait. On a GPU it seldom does


@contextmanager
def previewed(call: StageCall) -> Iterator[StageCall]:
    with Session.open(call.workspace, call.params, call.model) as session:
        check_requests(session, *STORE_STAGES[1:])
        call = replace(call, session=session)
        preview(call, session)
        with dvc_progress.shown(call):
            yield call


def preview(call: StageCall, session: Session) -> None:
    adopt_stores(call.workspace)
    stages = {stage.name: stage for stage in stages_of(call.params.experiments)}

    def is_current(name: str) -> bool:
        return running.reuse(stages[name], replace(call, stage=name))

    steps = steps_of(session, stored_samples(call.workspace), {}, is_current)
    seconds = dict(steps.seconds)
    second_fit = sum(seconds.get(name, 0) for name in steps.first)
    is_worth_it = (
        steps.first and seconds.get("extract", 0) + seconds.get("elicit", 0) > LEAST_SAVING * second_fit
    )
    if is_worth_it:
        seconds[EARLY] = seconds.get(EARLY, 0) + second_fit
    else:
        seconds[call.stage] = seconds.get(call.stage, 0) + seconds.pop(EARLY, 0)
    with Progress(seconds) as progress:
        if is_worth_it:
            progress.start(EARLY, steps.sayings[EARLY])
            _answer_aside(call, session, steps)
    dvc_progress.keep(call.model, progress, {call.stage: DOING[call.stage]} | steps.sayings)


def _answer_aside(call: StageCall, session: Session, steps: Steps) -> None:
    # Queued experiments share the real workspace's scratch folder, so this draft goes into that of DVC's copy.
    workspace, folder = call.workspace, (Workspace().scratch / "preview").resolve()
    draft = replace(workspace, draft_name=str(folder))
    shutil.rmtree(folder, ignore_errors=True)
    try:
        for name in workspace.files(["activations/samples", "plugins"]):
            link_or_copy(workspace.path(name), draft.path(name))
        for stage in STORE_STAGES:
            fill_early(session, stage, tasks_for(session, steps.first), draft)
        for stage in steps.first:
            run_stage(StageCall(stage, draft, call.params, call.model))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
