"""The experiments that an audit did not ask for, and whose earlier results it keeps because they are still current."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from beliefscope.api.settings import Settings
from beliefscope.experiments.interface import Experiment
from beliefscope.params.file import Params
from beliefscope.pipeline import running
from beliefscope.pipeline.call import StageCall
from beliefscope.pipeline.drafting import Draft
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.records import Record


class Kept:
    """They are switched on in the settings, each with the params that it last ran with."""

    def __init__(self, draft: Draft, settings: Settings) -> None:
        self._draft, self._settings = draft, settings
        self._as_called: dict[str, Any] = {}  # their sections, before the earlier values were put in
        self.models: dict[str, list[str]] = {}  # by experiment

    def add_candidates(self, changes: Mapping[str, Any]) -> None:
        """`changes` are the params that the call sets."""
        params, published = self._settings.validated(), self._draft.workspace.published
        corpus = Record.read(published, "augment")
        if not corpus or corpus.params["datasets"] != self._settings.section("datasets"):
            return
        asked = [own for name, own in params.experiments.items() if params.switch(name).enabled]
        # What the call asks for must never depend on the settings of an earlier call.
        fixed = {*changes, *(key.partition(".")[0] for own in asked for key in own.reads)}
        for name, experiment in params.experiments.items():
            if experiment in asked or "enabled" in changes.get(name, {}):
                continue
            records = {model: _usable_record(published, experiment, model) for model in params.models}
            if found := [record for record in records.values() if record]:
                self.models[name] = [record.model for record in found]
                for key in experiment.sections:
                    self._as_called[key] = self._settings.section(key)
                    if key not in fixed:
                        self._settings.replace(key, found[0].params[key])
        self._switch(params, lambda name, model: True)

    def drop_outdated(self, params: Params) -> bool:
        """Whether there were any. The draft must hold its samples and the models' identities."""
        stages, before = {stage.name: stage for stage in self._draft.stages}, dict(self.models)

        def is_current(name: str, model: str) -> bool:
            calls = (
                StageCall(own.name, self._draft.workspace, params, model)
                for own in params.experiments[name].stages
            )
            return not any(running.is_outdated(stages[call.stage], call) for call in calls)

        self._switch(params, is_current)
        return self.models != before

    def _switch(self, params: Params, stays: Callable[[str, str], bool]) -> None:
        """An experiment stays only with those that it needs, which come before it."""
        for name in list(self.models):
            experiment = params.experiments[name]
            models = [
                model
                for model in self.models[name]
                if stays(name, model)
                and all(
                    model in self.models[other]
                    if other in self.models
                    else params.switch(other).runs_on(model)
                    for other in experiment.needs
                )
            ]
            self.models[name] = models
            if models:
                self._settings.update({name: {"enabled": models == params.models or models}})
            else:
                for key in experiment.sections:
                    self._settings.replace(key, self._as_called[key])


def _usable_record(workspace: Workspace, experiment: Experiment, model: str) -> Record | None:
    """Of its last stage, if it was switched on, its params are still valid and the files that they name still exist."""
    record = Record.read(workspace, experiment.stages[-1].name, model)
    if not record or not record.params.get(experiment.name, {}).get("enabled"):
        return None
    try:
        for key, section in experiment.sections.items():
            section.model_validate(record.params.get(key))
    except ValidationError:
        return None
    prepared = experiment.preparation and Record.read(workspace, experiment.preparation.name)
    data = [
        name
        for own in (record, prepared)
        if own
        for name in own.files
        if not name.startswith(("reports/", "activations/"))
    ]
    return record if all(workspace.path(name).is_file() for name in data) else None
