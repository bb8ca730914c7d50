"""Which experiments there are. A workspace has those whose stages its dvc.yaml lists."""

import pkgutil
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace

from beliefscope.errors import InputError
from beliefscope.experiments.interface import Experiment, ExperimentFile, Stage
from beliefscope.params.yaml_files import read_yaml
from beliefscope.workspace.layout import Workspace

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
    "review",
)


def built_in_experiments() -> dict[str, Experiment]:
    return {name: _with_name(import_module(f"{__package__}.{name}").EXPERIMENT, name) for name in BUILT_IN}


def experiments_in(root: Path, *, run_plugins: bool = True) -> dict[str, Experiment]:
    """Without `run_plugins` none of the user's code runs, and their experiments have only a name and a stage."""
    pipeline = read_yaml(root / "dvc.yaml") if (root / "dvc.yaml").is_file() else None
    if not isinstance(pipeline, dict) or not (stages := pipeline.get("stages")):
        return built_in_experiments()
    found = {
        name: experiment
        for name, experiment in built_in_experiments().items()
        if all(stage.name in stages for stage in experiment.stages)
    }
    for name, stage in stages.items():
        command = str(stage.get("do", stage).get("cmd"))
        if name not in BUILT_IN and command.endswith(f"stages/experiment.py {name}"):
            declared = (
                experiment_in_file(Workspace(root).plugins / f"{name}.py")
                if run_plugins
                else Experiment(title=name)
            )
            if declared is None:
                raise InputError(f"dvc.yaml has the stage {name}, but plugins/{name}.py sets no EXPERIMENT.")
            found[name] = _with_name(declared, name)
    return found


def experiment_in_file(path: Path) -> Experiment | None:
    """Runs a plugin afresh, so that an edit counts at once. None if it holds no experiment."""
    if not path.is_file():
        raise InputError(
            f"The plugin {path} is missing. Restore it. Or, to drop its experiment, delete dvc.yaml and the section "
            f"{path.stem} of params.yaml, and run `beliefscope init` in the workspace."
        )
    try:
        with importable(path.parent):
            definitions = SimpleNamespace(**runpy.run_path(str(path), run_name=f"plugins_{path.stem}"))
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path} imports {error.name}. Install that, or add its file as a plugin too."
        ) from error
    if not hasattr(definitions, "EXPERIMENT"):
        return None
    declared = definitions.EXPERIMENT
    if not isinstance(declared, Experiment):
        raise InputError(f"{path}: EXPERIMENT must be a beliefscope.Experiment.")
    if declared.stages or declared.more_params or declared.consults or declared.uses_model:
        raise InputError(
            f"{path}: stages, more_params, consults and uses_model are for built-in experiments only."
        )
    for function in ("sample", "run", *(["verdicts"] if declared.question else [])):
        if not callable(getattr(definitions, function, None)):
            raise InputError(f"{path} must define the function `{function}`.")
    readable = [name for name, other in built_in_experiments().items() if not other.uses_model]
    if unknown := set(declared.needs) - set(readable):
        raise InputError(f"{path}: needs has {min(unknown)!r}; allowed: {', '.join(readable)}.")
    return _with_name(replace(declared, plugin=ExperimentFile(path, definitions)), path.stem)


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


def _with_name(experiment: Experiment, name: str) -> Experiment:
    return replace(experiment, name=name, stages=experiment.stages or (Stage(name),))
