"""Finding the workspace's own exports."""

import sys
from pathlib import Path

from beliefscope.errors import InputError


def find_export(name: str, given: Path | None, model: str | None) -> tuple[Path, str | None]:
    """The export, and where its model is now, if not where it says. By default, the first enabled model's."""
    if given:
        return given, model

    from beliefscope.params.file import load_params
    from beliefscope.workspace.layout import Workspace

    workspace = Workspace()
    if not workspace.params.is_file():
        raise InputError(f"There is no params.yaml here. Run this in a workspace, or give --{name} PATH.")
    params = load_params(workspace.params)
    models, experiment = params.models, params.export if name == "probe" else params.use
    if model is None:
        first = next(filter(experiment.runs_on, models), models[0])
        if len(models) > 1:
            print(f"Using {first}. --model chooses another.", file=sys.stderr)
        return workspace.export(first, name), None
    if Path(model) in map(Path, models):
        return workspace.export(model, name), None
    if len(models) > 1:
        raise InputError(
            f"--model is {model!r}; allowed: {', '.join(models)}. For a model that has moved, also give --{name} PATH."
        )
    return workspace.export(models[0], name), model
