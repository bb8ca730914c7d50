"""Which experiments there are. A workspace has those whose stages its dvc.yaml lists."""

import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from beliefscope.errors import InputError
from beliefscope.experiments.declaration import Experiment as Experiment
from beliefscope.experiments.declaration import Plugin, Stage
from beliefscope.params.yaml_files import read_yaml

# The folders beside this file, in the order in which they run and appear in the report.
BUILT_IN = (
    "probe",
    "accuracy",
    "use",
    "logic",
    "probability",
    "uniformity",
    "certainty",
    "export",
    "review",
)
PLUGINS = "plugins"  # the workspace's folder for the user's own experiments and probes


def built_in_experiments() -> dict[str, Experiment]:
    return {name: _named(import_module(f"{__package__}.{name}").EXPERIMENT, name) for name in BUILT_IN}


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
            declared = load_plugin(root / PLUGINS / f"{name}.py") if run_plugins else Experiment(title=name)
            if declared is None:
                raise InputError(
                    f"dvc.yaml has the stage {name}, but {PLUGINS}/{name}.py sets no EXPERIMENT."
                )
            found[name] = _named(declared, name)
    return found


def load_plugin(path: Path) -> Experiment | None:
    """Runs the file afresh, so that an edit counts at once. None if it holds no experiment."""
    if not path.is_file():
        raise InputError(f"The plugin {path} is missing.")
    with importable(path.parent):
        definitions = SimpleNamespace(**runpy.run_path(str(path), run_name=f"{PLUGINS}_{path.stem}"))
    if not hasattr(definitions, "EXPERIMENT"):
        return None
    declared = definitions.EXPERIMENT
    if not isinstance(declared, Experiment):
        raise InputError(f"{path}: EXPERIMENT must be a beliefscope.Experiment.")
    for function in ("sample", "run", *(["verdicts"] if declared.question else [])):
        if not callable(getattr(definitions, function, None)):
            raise InputError(f"{path} must define the function `{function}`.")
    readable = [name for name, other in built_in_experiments().items() if not other.uses_model]
    if unknown := set(declared.needs) - set(readable):
        raise InputError(f"{path}: needs has {min(unknown)!r}; allowed: {', '.join(readable)}.")
    return _named(replace(declared, plugin=Plugin(path, definitions)), path.stem)


@contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Within the context, the folder's modules are imported afresh, in place of any others of the same names."""
    entry, names = str(folder.resolve()), {path.stem for path in folder.glob("[!_]*.py")}
    hidden = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    sys.path.insert(0, entry)
    sys.path_importer_cache.pop(entry, None)
    try:
        yield
    finally:
        sys.path.remove(entry)
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)


def _named(experiment: Experiment, name: str) -> Experiment:
    return replace(experiment, name=name, stages=experiment.stages or (Stage(name),))
