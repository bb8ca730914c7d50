"""Finding the workspace's own exports."""

import sys
from pathlib import Path

from beliefscope.errors import InputError
from beliefscope.params.file import load_params
from beliefscope.workspace.layout import Workspace

OPTIONS = {"probe": "--probe", "checker": "--checker", "lies": "--monitor"}  # by export


def find_export(name: str, given: Path | None, model: str | None) -> tuple[Path, str | None]:
    """The export, and where its model is now, if not where it says. By default, the first enabled model's."""
    if given:
        return given, model

    workspace, option = Workspace(), OPTIONS.get(name, "--steering")
    if not workspace.params.is_file():
        raise InputError(f"There is no params.yaml here. Run this in a workspace, or give {option} PATH.")
    params = load_params(workspace.params)
    experiment = next(
        key for key, own in params.experiments.items() for stage in own.stages if stage.export == name
    )
    models, switch, moved_to = params.models, params.switch(experiment), None
    if model is None:
        chosen = next(filter(switch.runs_on, models), models[0])
        if len(models) > 1:
            print(f"Using {chosen}. --model chooses another.", file=sys.stderr)
    elif named := [known for known in models if Path(known) == Path(model)]:
        chosen = named[0]
    elif len(models) == 1:
        chosen, moved_to = models[0], model
    else:
        raise InputError(
            f"--model is {model!r}; allowed: {', '.join(models)}. For a model that has moved, also give {option} PATH."
        )
    folder = workspace.export(chosen, name)
    if not switch.runs_on(chosen) and not any(folder.glob("*")):
        raise InputError(
            f"There is no exported {'monitor' if name == 'lies' else name}, because {experiment} is switched off for "
            f"{chosen}. Run the audit with "
            f"{experiment} among --only, or set {experiment}.enabled in params.yaml and run `dvc repro`."
        )
    return folder, moved_to
