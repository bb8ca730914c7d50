"""What an experiment tells the pipeline about itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from beliefscope.errors import InputError
from beliefscope.importing import imported
from beliefscope.params.section import ExperimentParams, Section
from beliefscope.sites import KINDS

# The modules of an experiment's folder that the pipeline loads, each only when it needs it.
Part = Literal["sample", "run", "verdict", "exhibits", "planning"]
PLUGIN_SECTIONS = ("prompts", "probe")  # of params.yaml, which a plugin may read beside its own


@dataclass(frozen=True)
class Stage:
    """One DVC stage of an experiment."""

    name: str
    # Reported as null when the stage cannot run, so that its metrics keep their keys.
    scores: Sequence[str] = ()
    function: str = "run"  # in the experiment's `run` module
    has_plot: bool = False  # whether dvc.yaml expects a CSV file for `dvc plots`
    export: str | None = None  # the folder under reports/exports/<model> that it fills


@dataclass(frozen=True)
class ExperimentFile:
    """A plugin that holds all the parts of an experiment."""

    path: Path
    definitions: Any


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """The value of `EXPERIMENT` in an experiment's folder or file, which gives the experiment its name."""

    title: str
    question: str = ""  # what its verdict answers; an experiment without one gives no verdict
    params: type[ExperimentParams] | None = ExperimentParams  # its section of params.yaml; None always runs
    needs: Sequence[str] = ("probe",)  # the experiments whose tables it reads

    # For the built-in experiments.
    section: str = ""  # the experiment whose section of the report it joins; by default it has its own
    claim: str = ""  # for the report's answer, what a yes means. It follows "The representation is shown to"
    kinds: Sequence[str] = KINDS  # of site, for which it gives a verdict
    stages: Sequence[Stage] = ()  # by default one, named like the experiment
    more_params: Mapping[str, type[Section]] = field(default_factory=dict)  # further sections, by key
    consults: Sequence[str] = ()  # earlier experiments whose results its verdict uses, if they ran
    uses_model: bool = False  # if so, it has a `planning` module, and the probe report leaves it out

    # Set by the registry.
    name: str = ""
    plugin: ExperimentFile | None = None

    @property
    def sections(self) -> dict[str, type[Section]]:
        """Its sections of params.yaml, by key."""
        return ({self.name: self.params} if self.params else {}) | dict(self.more_params)

    @property
    def anchor(self) -> str:
        """Of its section of the page. A plugin's name might be one that the page uses itself."""
        return f"plugin-{self.name}" if self.plugin else self.section or self.name

    def visible_params(self, params: Any) -> Any:
        """The params that its code may read. A plugin gets only those that DVC watches for it."""
        return _PluginParams(params, (*PLUGIN_SECTIONS, *self.sections)) if self.plugin else params

    def module(self, part: Part) -> str:
        return f"{__package__}.{self.name}.{part}"

    def load(self, part: Part) -> Any:
        return self.plugin.definitions if self.plugin else imported(self.module(part))

    def optional(self, part: Part, name: str) -> Callable[..., Any] | None:
        """A function that the part may define. In a plugin, `warnings` may instead be Python's own module."""
        found = getattr(self.load(part), name, None)
        return found if callable(found) else None


@dataclass(frozen=True)
class _PluginParams:
    _params: Any
    _keys: tuple[str, ...]

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        if key not in self._keys:
            raise InputError(
                f"A plugin reads params.{key}; allowed: {', '.join(self._keys)}. Its own section is named after its file."
            )
        return getattr(self._params, key)
