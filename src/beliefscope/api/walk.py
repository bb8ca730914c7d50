"""An audit's walk through the table of stages. It fills a draft, and runs only what is not current."""

import sys
from collections.abc import Mapping
from functools import partial
from itertools import takewhile
from typing import Any

from beliefscope.activations.session import Session
from beliefscope.api.kept import Kept
from beliefscope.api.models import Models, open_sessions
from beliefscope.api.settings import Settings
from beliefscope.params.file import Params
from beliefscope.pipeline import running
from beliefscope.pipeline.call import StageCall
from beliefscope.pipeline.drafting import Draft
from beliefscope.pipeline.durations import report_seconds
from beliefscope.pipeline.experiment import check_own_prompts
from beliefscope.pipeline.graph import PipelineStage
from beliefscope.pipeline.identification import identity_of
from beliefscope.pipeline.planning import Promised
from beliefscope.pipeline.sampling import stored_samples, unsupported_experiments
from beliefscope.pipeline.steps import EARLY, Steps, steps_of
from beliefscope.pipeline.stores import check_requests, fill_early
from beliefscope.progress import Progress
from beliefscope.workspace.layout import STORE_STAGES


class Walk:
    def __init__(self, draft: Draft, settings: Settings) -> None:
        self._draft, self._settings = draft, settings
        self._stages = {stage.name: stage for stage in draft.stages}
        self._said: set[str] = set()
        self._progress = Progress({})
        self.params: Params = settings.validated()

    def run(self, models: Models, changes: Mapping[str, Any]) -> None:
        """`changes` are the params that the call sets."""
        sessions = self._prepare(models, changes)
        for session in sessions:
            self._check(session)
        self._visit(self._stages["verify"])
        samples, promised = stored_samples(self._draft.workspace), Promised()
        steps = {
            own.name: steps_of(own, samples, promised, partial(self._is_current, session=own))
            for own in sessions
        }
        seconds = {
            (model, name): value for model, own in steps.items() for name, value in own.seconds.items()
        }
        with Progress(seconds | {("", "report"): sum(map(report_seconds, sessions))}) as self._progress:
            for session in sessions:
                with session:
                    self._run_model(session, steps[session.name])
            self._progress.start(("", "report"), "Writing the report.")
            for stage in self._draft.stages[-2:]:
                self._visit(stage)

    def _prepare(self, models: Models, changes: Mapping[str, Any]) -> list[Session]:
        """Settles the params, the samples and the models' identities."""
        kept = Kept(self._draft, self._settings)
        kept.add_candidates(changes)
        self._sample()
        sessions = open_sessions(self._draft.workspace, self.params, models)
        self._settings.pin({session.name: session.identity for session in sessions})
        self._sample()
        for session in sessions:
            if session.identity.dtype != "float32" and not session.borrowed:
                check_requests(session, *STORE_STAGES)  # since choosing a safe dtype may load the weights
                session.identity = identity_of(session.workspace, self.params, session.name, may_load=True)
            self._visit(self._stages["identify"], session)
        while kept.drop_outdated(self.params):
            self._sample()
        self._announce([name for name, own in kept.models.items() if own])
        return sessions

    def _sample(self) -> None:
        self.params = self._settings.write(self._draft.workspace)
        for stage in takewhile(lambda own: not own.per_model, self._draft.stages):
            self._visit(stage)

    def _announce(self, kept: list[str]) -> None:
        params, samples = self.params, stored_samples(self._draft.workspace)
        unsupported = unsupported_experiments(samples, params)
        asked = [name for name in params.experiments if params.switch(name).enabled and name not in kept]
        running_now = ", ".join(name for name in asked if name not in unsupported)
        count = (samples["probe"]["form"] == "affirmative").sum()
        self._say(f"{count:,} statements. Running {running_now or 'no experiment'}.")
        if kept:
            self._say(f"Keeping the earlier results of {', '.join(kept)}.")
        for name in filter(unsupported.__contains__, asked):
            self._say(f"warning: The data cannot support {name}. {unsupported[name]}")
        for warning in self._settings.portability_warnings():
            self._say(f"warning: {warning}")

    def _check(self, session: Session) -> None:
        """Refuses what the model could not do, before the weights of any model are loaded."""
        check_requests(
            session,
            *(
                name
                for name in STORE_STAGES
                if not running.reuse(self._stages[name], self._call(name, session))
            ),
        )
        for name, experiment in self.params.experiments.items():
            if experiment.uses_model and self.params.switch(name).runs_on(session.name):
                check_own_prompts(session, experiment)

    def _run_model(self, session: Session, steps: Steps) -> None:
        if steps.early_tasks:
            self._progress.start((session.name, EARLY), steps.sayings[EARLY])
        for name in STORE_STAGES:
            if steps.first and name in steps.pending:
                running.clear(self._stages[name], self._call(name, session))
                fill_early(session, name, steps.early_tasks, session.workspace)
        for name in dict.fromkeys([*steps.first, *steps.stages]):
            self._visit(
                self._stages[name], session, steps.sayings.get(name, ""), may_reuse=self._may_reuse(name)
            )

    def _is_current(self, stage: str, session: Session) -> bool:
        return self._may_reuse(stage) and running.reuse(self._stages[stage], self._call(stage, session))

    def _may_reuse(self, stage: str) -> bool:
        owners = (own for own in self.params.experiments.values() if stage in (s.name for s in own.stages))
        read = {key.partition(".")[0] for own in owners for key in (*own.reads, *own.sections)}
        return read.isdisjoint(self._settings.unrecorded_sections())

    def _visit(
        self,
        stage: PipelineStage,
        session: Session | None = None,
        saying: str = "",
        *,
        may_reuse: bool = True,
    ) -> None:
        call = self._call(stage.name, session)
        if may_reuse and running.reuse(stage, call):
            self._progress.skip((call.model, stage.name))
        else:
            if saying:
                self._progress.start((call.model, stage.name), saying)
            running.clear(stage, call)
            running.run(stage, call)
        for note in running.notes(stage, call):
            self._say(f"warning: {note}")

    def _call(self, stage: str, session: Session | None) -> StageCall:
        if session:
            session.params = self.params
        return StageCall(stage, self._draft.workspace, self.params, session.name if session else "", session)

    def _say(self, line: str) -> None:
        if line and line not in self._said:
            self._said.add(line)
            print(line, file=sys.stderr)
