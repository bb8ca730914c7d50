"""What an experiment's `run` can read for one model."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.errors import InputError
from beliefscope.experiments.interface import Experiment
from beliefscope.experiments.needs import ACCURACY_PROMPT, Task
from beliefscope.exports.files import Arrays, write_export
from beliefscope.params.file import Params
from beliefscope.sites import Site
from beliefscope.stats.tables import Unsupported, best_sites
from beliefscope.workspace.files import existing, read_table
from beliefscope.workspace.layout import ASK, FINISHED, Workspace
from beliefscope.workspace.stage_results import StageResult
from beliefscope.workspace.staleness import stage_inputs

if TYPE_CHECKING:
    from beliefscope.activations.session import Session


@dataclass(frozen=True)
class Inputs:
    workspace: Workspace
    experiment: Experiment
    params: Params
    model: str
    session: "Session | None" = None  # the model, if this process has opened it already

    def sample(self, name: str) -> pd.DataFrame:
        """A table of statements from `Needs.samples`."""
        return read_table(self.workspace.sample(name))

    def store(self, task: Task = ACCURACY_PROMPT) -> ActivationStore:
        """The activations of a task: `read(site, ids)` gives them as [row, dim]."""
        return ActivationStore(self._folder(task) / task.name)

    def has_store(self, task: Task) -> bool:
        """False if the task had no statements."""
        return task.name in existing(self._folder(task) / FINISHED).read_text().split()

    def answers(self, task: Task) -> pd.DataFrame:
        """By statement id: `p_true` and `p_false`, `reply`, or `log_probability` and `tokens`."""
        table = read_table(self.workspace.elicited(self.model))
        return table[table["task"] == task.name].set_index("id")

    def asked(self) -> pd.DataFrame:
        """Each of the model's answers, beside its question. docs/formats.md has the columns."""
        questions = (
            read_table(self.workspace.questions).drop(columns="answer").rename(columns={"id": "question_id"})
        )
        return read_table(self.workspace.answers(self.model)).merge(questions, on="question_id")

    def answer_store(self, name: str, prefix: str = "") -> ActivationStore:
        """A store of the `ask` stage."""
        return ActivationStore(self.workspace.activations(self.model, f"{ASK}/{name}"), prefix)

    def table(self, stage: str, name: str) -> pd.DataFrame:
        """A table of an earlier stage. If that stage could not run, neither can this one, for the same reason."""
        if stage not in (
            *self.experiment.needs,
            *self.experiment.consults,
            *(own.name for own in self.experiment.stages),
        ):
            raise InputError(
                f"To read the tables of {stage}, list it in the `needs` of {self.experiment.name}."
            )
        result = StageResult.read(self.workspace.results(stage, self.model))
        if result.status != "done":
            raise Unsupported(
                f"It needs {stage}, which is switched off." if result.status == "off" else result.reason
            )
        if name not in result.tables:
            raise InputError(f"{stage} has no table {name!r}. It has {', '.join(result.tables)}.")
        return result.tables[name]

    def best_sites(self) -> list[Site]:
        """The sweep's best layer and, if the model has heads, its best head. Both were chosen on develop."""
        return best_sites(self.table("probe", "sites"))

    def export(self, name: str, about: Mapping[str, Any], arrays: Arrays) -> None:
        """For a built-in experiment: writes its export, with the digests of what the stage was given."""
        stage = next(stage.name for stage in self.experiment.stages if stage.export == name)
        inputs = stage_inputs(self.workspace, self.params, stage, self.model)
        write_export(self.workspace.export(self.model, name), name, {**about, "inputs": inputs}, arrays)

    def _folder(self, task: Task) -> Path:
        return self.workspace.activations(self.model, task.stage)
