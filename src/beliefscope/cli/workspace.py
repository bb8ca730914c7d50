"""Finding the workspace's own exports."""

from pathlib import Path

from beliefscope.errors import InputError


def find_export(name: str, given: Path | None, model: str | None) -> tuple[Path, str | None]:
    """The export, and where its model is now, if not where it says. By default, that of the first model."""
    if given:
        return given, model

    from beliefscope.params.file import load_params
    from beliefscope.pipeline import layout

    if not Path("params.yaml").is_file():
        raise InputError(f"There is no params.yaml here. Run this in a workspace, or give --{name} PATH.")
    models = load_params().models
    if model in models:
        return layout.export(model, name), None
    return layout.export(models[0], name), model
