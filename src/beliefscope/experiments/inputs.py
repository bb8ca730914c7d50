"""What an experiment's `run` can read for one model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from beliefscope.activations.store import ActivationStore
from beliefscope.activations.tasks import ACCURACY_PROMPT, Moment, Task
from beliefscope.errors import InputError
from beliefscope.experiments.interface import Experiment
from beliefscope.exports.files import Arrays, write_export
from beliefscope.exports.metadata import Metadata
from beliefscope.params.file import Params
from beliefscope.sites import Site
from beliefscope.stats.tables import Unsupported, best_sites
from beliefscope.workspace.files import existing, read_json, read_table
from beliefscope.workspace.layout import FINISHED, Workspace
from beliefscope.workspace.stage_results import StageResult

if TYPE_CHECKING:
    from beliefscope.activations.session import Session


@dataclass(frozen=True)
class Inputs:
    workspace: Workspace
    experiment: Experiment
    params: Params
    model: str
    opened: "Session | None" = None

    @property
    def session(self) -> "Session":
        """The model itself."""
        if not (self.opened and self.experiment.uses_model):
            raise InputError(f"To run the model itself, {self.experiment.name} must set `uses_model`.")
        return self.opened

    def sample(self, name: str) -> pd.DataFrame:
        """A table from `Needs.samples`: its own, or that of an experiment that it needs or consults."""
        readable = (self.experiment.name, *self.experiment.needs, *self.experiment.consults)
        if not any(name in read_json(self.workspace.needs(owner))["samples"] for owner in readable):
            raise InputError(
                f"{self.experiment.name} has no sample {name!r}. To read another experiment's, list it in the `needs`."
            )
        return read_table(self.workspace.sample(name))

    def store(self, task: Task = ACCURACY_PROMPT, moment: Moment = "after") -> ActivationStore:
        """The activations of a task: `read(site, ids)` gives them as [row, dim]. `moment` is for a generated text."""
        folder = self.workspace.activations(self.model, f"{task.stage}/{task.name}")
        if task.output == "text" and moment not in task.moments:
            raise InputError(
                f"The task {task.name} keeps no activations {moment} its text. Set its `moments`."
            )
        return ActivationStore(folder, task.prefix(moment) if task.output == "text" else "")

    def has_store(self, task: Task) -> bool:
        """False if the task had no statements."""
        finished = self.workspace.activations(self.model, task.stage) / FINISHED
        return task.name in existing(finished).read_text().split()

    def answers(self, task: Task) -> pd.DataFrame:
        """By row id: `p_true` and `p_false`, `reply`, `text` and `is_cut`, or `log_probability` and `tokens`."""
        table = read_table(self.workspace.elicited(self.model, task.stage))
        return table[table["task"] == task.name].set_index("id")

    def tabulated(self, name: str) -> pd.DataFrame:
        """A table from its own `tabulate`."""
        return read_table(self.workspace.activations(self.model, f"ask/{name}.parquet"))

    def table(self, stage: str, name: str) -> pd.DataFrame:
        """A table of an earlier stage. If that stage could not run, neither can this one, for the same reason."""
        own_stages = (own.name for own in self.experiment.stages)
        if stage not in (*self.experiment.needs, *self.experiment.consults, *own_stages):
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

    def export(self, kind: type[Metadata], about: Mapping[str, Any], arrays: Arrays) -> None:
        write_export(self.workspace.export(self.model, kind.name), kind, about, arrays)
