"""What an experiment tells the pipeline about itself, and the functions that it may define.

A built-in experiment and a plugin have the same interface. A plugin defines its functions in one file. A built-in one
spreads them over the modules of its folder, so that a stage loads, and depends on, only those that it calls.
"""

from __future__ import annotations

import ast
import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar, cast

from beliefscope.errors import InputError
from beliefscope.importing import imported
from beliefscope.params.section import ExperimentParams, Section
from beliefscope.sites import KINDS
from beliefscope.workspace.layout import STORE_STAGES

if TYPE_CHECKING:
    from beliefscope.activations.session import Session
    from beliefscope.experiments.inputs import Inputs
    from beliefscope.experiments.needs import Additions, Needs, Prepared
    from beliefscope.experiments.statements import Statements
    from beliefscope.experiments.verdicts import Verdict
    from beliefscope.params.file import Params
    from beliefscope.report.exhibit import Exhibit
    from beliefscope.report.findings import ModelResults
    from beliefscope.stats.paired import Measure
    from beliefscope.stats.tables import Tables

# The modules of an experiment's folder.
Part = Literal["prepare", "sample", "tabulate", "run", "verdict", "exhibits", "planning"]
F = TypeVar("F")
CLAIMING = {
    "yes": "is shown to",
    "partly": "is shown only in part to",
    "no": "does not",
    "unclear": "is not shown to",
}


class Function(Generic[F]):
    """One that an experiment may define. It is loaded when it is first asked for."""

    def __init__(self, part: Part, default: F | None = None) -> None:
        self.part, self.default = part, default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, experiment: Experiment, owner: type) -> F:
        return cast(F, experiment.function(self.part, self.name, required=not self.default) or self.default)


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Stage:
    """One stage of an experiment. It runs once for each model."""

    name: str
    # Reported as null when the stage cannot run, so that its metrics keep their keys.
    scores: Sequence[str] = ()
    function: str = "run"
    about: str = ""  # for dvc.yaml; by default, the experiment's question
    plot: str = ""  # how `dvc plots` draws its table `plot`, as in dvc.yaml
    doing: str = ""  # for the line of progress; by default, the experiment's title and question
    cost: float = 3  # seconds of analysis on 2 cores, for a million values of its sample at one layer
    export: str | None = None  # the folder under reports/exports/<model> that it fills


@dataclass(frozen=True)
class Preparation:
    """A stage before `sample` that makes a table of the experiment's own from files under data/."""

    name: str  # of the stage and of the table
    about: str
    reads: Sequence[str]  # keys of params.yaml


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """The value of `EXPERIMENT` in an experiment's folder or file, which gives the experiment its name."""

    title: str
    question: str = ""  # what its verdict answers; an experiment without one gives no verdict
    # Further questions, each with a verdict of its own: by the name of the criterion, its title and the question.
    more_questions: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    params: type[ExperimentParams] | None = ExperimentParams  # its section of params.yaml; None always runs
    # By key, further sections, which its last stage reads.
    more_params: Mapping[str, type[Section]] = field(default_factory=dict)
    stages: Sequence[Stage] = ()  # by default one, named like the experiment
    preparation: Preparation | None = None

    # What it reads. The stage graph is made from these, so naming less means fewer needless runs.
    needs: Sequence[str] = ("probe",)  # the experiments whose tables and samples it reads
    consults: Sequence[str] = ()  # the same, for those that it can do without
    reads: Sequence[str] = ("prompts", "probe")  # keys of params.yaml, besides its own sections
    # The keys that `sample` reads; by default, all that it may read.
    sample_reads: Sequence[str] | None = None
    addition_reads: Sequence[str] = ()  # the keys that `additions` reads; without any, it is not called
    uses_plugin_files: bool = False  # whether its params can name a file in plugins/, such as a classifier
    stores: Sequence[str] = STORE_STAGES  # paths under activations/<model>
    folders: Sequence[str] = ()  # under data/, in which its params may name a file
    exports: Sequence[str] = ()  # folders under reports/exports/<model>, of the experiments that it consults
    uses_model: bool = False  # whether it runs the model itself. The probe report then leaves it out

    # How its results are reported.
    section: str = ""  # the experiment whose section of the report it joins; by default it has its own
    # For the report's opening: what each verdict means, as a short sentence. Or one `claim`, such as "survive capitals".
    sentences: Mapping[str, str] = field(default_factory=dict)
    claim: str = ""
    kinds: Sequence[str] = KINDS  # of site, for which it gives a verdict
    evidence: str = ""  # the table that its verdicts rest on, unless one names another
    undermining: Sequence[str] = ()  # the scores whose notes put the main finding in doubt
    # An AUROC below chance draws a warning. These are the scores that hold one, each with what it is the AUROC of,
    auroc_scores: Mapping[str, str] = field(default_factory=dict)
    may_invert: Sequence[str] = ()  # and the tables in which such an AUROC is no sign of a fault.

    # Set by the registry.
    name: str = ""
    file: Path = Path()  # that sets EXPERIMENT
    definitions: Mapping[str, Any] = field(default_factory=dict)  # of that file
    is_plugin: bool = False

    # Its functions. docs/extending.md says what each does. One without a default must be defined if it is called.
    prepare: ClassVar[Function[Callable[[Path, Params], Prepared]]] = Function("prepare")
    additions: ClassVar[Function[Callable[[Params], Iterable[Additions]]]] = Function("sample", _nothing)
    sample: ClassVar[Function[Callable[[Statements, Params], Needs]]] = Function("sample")
    check: ClassVar[Function[Callable[[Tables, Params], object]]] = Function("sample", _nothing)
    tabulate: ClassVar[Function[Callable[[Inputs], Tables]]] = Function("tabulate")
    plan: ClassVar[Function[Callable[[Session, Tables], Iterable[tuple[str, int, int, int]]]]] = Function(
        "planning", _nothing
    )
    run: ClassVar[Function[Callable[[Inputs], Tables]]] = Function("run")
    verdicts: ClassVar[Function[Callable[[Tables], Iterable[Verdict]]]] = Function("verdict")
    warnings: ClassVar[Function[Callable[[Tables], Iterable[Sequence[Any]]]]] = Function("verdict", _nothing)
    takeaway: ClassVar[Function[Callable[[Tables], Iterable[str]]]] = Function("verdict", _nothing)
    exhibits: ClassVar[Function[Callable[[ModelResults], Iterable[Exhibit]]]] = Function("exhibits", _nothing)
    measures: ClassVar[Function[Callable[[ModelResults], Iterable[Measure]]]] = Function("exhibits", _nothing)

    @property
    def sections(self) -> dict[str, type[Section]]:
        """Its sections of params.yaml, by key."""
        return ({self.name: self.params} if self.params else {}) | dict(self.more_params)

    @property
    def is_off_by_default(self) -> bool:
        return self.params is not None and not self.params().enabled

    @property
    def anchor(self) -> str:
        """Of its section of the page. A plugin's name might be one that the page uses itself."""
        return self.section or (f"plugin-{self.name}" if self.is_plugin else self.name)

    def sentence(self, verdict: str) -> str:
        """Empty if the experiment has no part in the opening."""
        if self.claim and verdict in CLAIMING and verdict not in self.sentences:
            return f"The representation {CLAIMING[verdict]} {self.claim}."
        return self.sentences.get(verdict, "")

    @property
    def tabulates(self) -> bool:
        return callable(self.definitions.get("tabulate")) or len(self.files("tabulate")) > 1

    def files(self, part: Part) -> list[Path]:
        """Those that are loaded for the functions of this part."""
        module = self.file.with_name(f"{part}.py")
        return [self.file, module] if not self.is_plugin and module.is_file() else [self.file]

    def function(self, part: Part, name: str, *, required: bool = True) -> Any:
        """None if it is neither defined nor required."""
        definitions, file = self.definitions, self.files(part)[-1]
        if file != self.file:
            definitions = vars(imported(f"{__package__}.{self.name}.{part}"))
        if callable(found := definitions.get(name)):  # `warnings` may instead be Python's own module
            return found
        _refuse_misspelling(name, definitions, file)
        if required:
            raise InputError(f"{file} must define the function `{name}`.")
        return None


FUNCTIONS = {name: own for name, own in vars(Experiment).items() if isinstance(own, Function)}


def _refuse_misspelling(name: str, definitions: Mapping[str, Any], file: Path) -> None:
    """A function whose name is close to an absent one, and that nothing in its file uses, would never run."""
    others = [key for key, value in definitions.items() if inspect.isfunction(value) and key not in FUNCTIONS]
    for close in difflib.get_close_matches(name, others, cutoff=0.8):
        nodes = ast.walk(ast.parse(file.read_bytes()))
        if not any(isinstance(node, ast.Name) and node.id == close for node in nodes):
            raise InputError(f"{file} defines `{close}`, which nothing calls. Did you mean `{name}`?")
