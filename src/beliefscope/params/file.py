"""Read and validate the whole of params.yaml. This module holds no value that a result depends on."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path, PurePath
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, cast

from pydantic import Field, ValidationError, create_model, model_validator

from beliefscope.errors import InputError
from beliefscope.experiments.interface import Experiment
from beliefscope.experiments.registry import built_in_experiments, experiments_in, name_taken
from beliefscope.params.corpus import AugmentParams, Dataset, SplitParams
from beliefscope.params.faults import explain
from beliefscope.params.models import ExtractParams, ModelName, ModelOptions, Prompts, Runtime
from beliefscope.params.probe import ProbeParams
from beliefscope.params.section import ExperimentParams, Section
from beliefscope.params.yaml_files import read_yaml

S = TypeVar("S", bound=Section)


class Params(Section):
    """The sections that every workspace has. `schema` adds those of the experiments."""

    experiments: ClassVar[Mapping[str, Experiment]]  # those of the workspace, in the order in which they run

    # The version of this file's format.
    version: Literal[1] = 1
    # Hub ids or folders.
    models: Annotated[list[ModelName], Field(min_length=1)] = ["HuggingFaceTB/SmolLM2-360M-Instruct"]
    model_options: dict[str, ModelOptions] = {}
    # Names of datasets, and files of statements.
    datasets: Annotated[list[Dataset], Field(min_length=1)] = ["facts"]
    augment: AugmentParams = AugmentParams()
    splits: SplitParams = SplitParams()
    prompts: Prompts = Prompts()
    extract: ExtractParams = ExtractParams()
    runtime: Runtime = Runtime()
    probe: ProbeParams = ProbeParams()

    def __getitem__(self, section: type[S]) -> S:
        """An experiment's section, by its class."""
        return next(value for value in vars(self).values() if type(value) is section)

    def options(self, model: str) -> ModelOptions:
        return self.model_options.get(model, ModelOptions())

    def source(self, model: str) -> str:
        """The hub id or folder from which the model of this name is loaded."""
        return self.options(model).source or model

    def switch(self, experiment: str) -> ExperimentParams:
        """What says on which models an experiment runs. One without a section of its own runs on all."""
        return getattr(self, experiment) if self.experiments[experiment].params else ExperimentParams()

    @model_validator(mode="after")
    def _models_agree(self) -> Self:
        if len({PurePath(model) for model in self.models}) < len(self.models):
            raise ValueError(f"models is {self.models}; allowed: each model once")
        for outer, inner in permutations(self.models, 2):
            if PurePath(inner).is_relative_to(outer):
                raise ValueError(
                    f"models has {inner!r} inside {outer!r}; allowed: names whose result folders do not nest. "
                    "Give the inner one a label, with its path as `source` in model_options"
                )
        for name in self.model_options:
            if name not in self.models:
                raise ValueError(
                    f"model_options has the key {name!r}; allowed: the names in models. Remove or rename that entry"
                )
        for name in self.experiments:
            enabled = self.switch(name).enabled
            if isinstance(enabled, list) and (unknown := set(enabled) - set(self.models)):
                raise ValueError(f"{name}.enabled has {min(unknown)!r}; allowed: the names in models")
        return self


def schema(experiments: Mapping[str, Experiment] | None = None) -> type[Params]:
    """`Params` with the sections of these experiments; by default, of the built-in ones."""
    experiments = built_in_experiments() if experiments is None else experiments
    fields: dict[str, Any] = {}
    for experiment in experiments.values():
        for key, section in experiment.sections.items():
            if key in fields or key in Params.model_fields or hasattr(Params, key) or key == "experiments":
                raise name_taken(experiment.name)
            fields[key] = section, section()
    extended = create_model("Params", __base__=Params, **fields)
    extended.experiments = experiments
    return extended


def load_params(path: Path = Path("params.yaml")) -> Params:
    """The folder of `path` is the workspace, whose plugins may add sections."""
    return validate(read_yaml(path), str(path), experiments_in(path.parent / "plugins"))


def validate(raw: Any, source: str, experiments: Mapping[str, Experiment] | None = None) -> Params:
    extended = schema(experiments)
    try:
        return extended.model_validate(raw)
    except ValidationError as error:
        raise InputError("\n".join(f"{source}: {line}" for line in explain(error, raw, extended))) from None


def visible_params(params: Params, experiment: Experiment) -> Params:
    """A plugin gets only the sections that its stages depend on. Tests hold the built-in experiments to theirs."""
    keys = dict.fromkeys(key.partition(".")[0] for key in (*experiment.reads, *experiment.sections))
    return cast(Params, _PluginParams(params, tuple(keys))) if experiment.is_plugin else params


@dataclass(frozen=True)
class _PluginParams:
    _params: Params
    _keys: tuple[str, ...]

    def __getitem__(self, section: type[S]) -> S:
        return getattr(self, next(key for key, value in self._params if type(value) is section))

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        if key not in self._keys:
            raise InputError(
                f"A plugin reads params.{key}; allowed: {', '.join(self._keys)}. Its own section is named after its "
                "file, and `reads` names any others."
            )
        return getattr(self._params, key)
