"""Finding the workspace's own exports."""

from pathlib import Path

from beliefscope.errors import InputError


def own_export(name: str, model: str | None) -> Path:
    """That of `model`, or of the first model in params.yaml."""
    from beliefscope.params.file import load_params
    from beliefscope.pipeline import layout

    if not Path("params.yaml").is_file():
        raise InputError(f"There is no params.yaml here. Run this in a workspace, or give --{name} PATH.")
    models = load_params().models
    return layout.export(model if model in models else models[0], name)
