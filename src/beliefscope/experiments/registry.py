"""Which experiments there are: the built-in ones, and the plugins of a workspace."""

import pkgutil
import re
import runpy
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from beliefscope.errors import InputError
from beliefscope.experiments.interface import FUNCTIONS, Experiment, Stage

# The folders beside this file, in the order in which they run and appear in the report.
BUILT_IN = (
    "probe",
    "accuracy",
    "reliance",
    "use",
    "logic",
    "probability",
    "uniformity",
    "certainty",
    "robustness",
    "export",
    "answers",
    "honesty",
    "truthfulness",
    "review",
)


def built_in_experiments() -> dict[str, Experiment]:
    modules = {name: import_module(f"{__package__}.{name}") for name in BUILT_IN}
    return {name: _registered(name, vars(module), is_plugin=False) for name, module in modules.items()}


def experiments_in(plugins: Path) -> dict[str, Experiment]:
    """The built-in experiments, and one for each file in the folder `plugins` that sets EXPERIMENT."""
    found = built_in_experiments()
    for path in sorted(plugins.glob("*.py")):
        # Other files are not run, since one with a probe may be slow to import.
        if re.search(rb"\bEXPERIMENT\b", path.read_bytes()) and (experiment := _plugin(path)):
            if path.stem in found:
                raise name_taken(path.stem)
            found[path.stem] = experiment
    return found


def name_taken(name: str) -> InputError:
    return InputError(
        f"An experiment is named after its file, and the name {name} is taken. Rename {name}.py."
    )


def _plugin(path: Path) -> Experiment | None:
    """Runs the file afresh, so that an edit counts at once. None if it holds no experiment."""
    try:
        with importable(path.parent):
            definitions = runpy.run_path(str(path), run_name=f"plugins_{path.stem}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path} imports {error.name}. Install that, or add its file as a plugin too."
        ) from error
    if "EXPERIMENT" not in definitions:
        return None
    if not isinstance(definitions["EXPERIMENT"], Experiment):
        raise InputError(f"{path}: EXPERIMENT must be a beliefscope.Experiment.")
    if not path.stem.isidentifier():
        raise InputError(
            f"{path} sets EXPERIMENT, so it needs a name that could be imported. Rename or move it."
        )
    experiment = _registered(path.stem, definitions, is_plugin=True)
    required = ["sample", *(stage.function for stage in experiment.stages)]
    if experiment.question:
        required.append("verdicts")
    for name in (*required, *FUNCTIONS):  # so that a fault shows now, and not at the end of a long run
        experiment.function("run", name, required=name in required)
    built_in = built_in_experiments().items()
    readable = [name for name, other in built_in if experiment.uses_model or not other.uses_model]
    if unknown := {*experiment.needs, *experiment.consults} - set(readable):
        raise InputError(f"{path}: needs has {min(unknown)!r}; allowed: {', '.join(readable)}.")
    return experiment


@contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Within the context, the folder's modules are imported afresh, in place of any others of the same names."""
    entry = str(folder.resolve())
    names = {module.name for module in pkgutil.iter_modules([entry])} - {"__main__"}

    def forget() -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}

    hidden = forget()
    sys.path.insert(0, entry)
    sys.path_importer_cache.pop(entry, None)
    try:
        yield
    finally:
        sys.path.remove(entry)
        forget()
        sys.modules.update(hidden)


def _registered(name: str, definitions: Mapping[str, Any], *, is_plugin: bool) -> Experiment:
    declared = definitions["EXPERIMENT"]
    return replace(
        declared,
        name=name,
        stages=declared.stages or (Stage(name),),
        file=Path(definitions["__file__"]).resolve(),
        definitions=definitions,
        is_plugin=is_plugin,
    )
