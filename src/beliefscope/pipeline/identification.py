"""The `identify` stage: a model's name, pinned to a revision and a dtype."""

from dataclasses import replace

from beliefscope.lm import loading
from beliefscope.lm.identity import Identity
from beliefscope.params.file import Params
from beliefscope.workspace.layout import Workspace


def identify(workspace: Workspace, params: Params, model: str) -> None:
    identity_of(workspace, params, model).save(workspace.identity(model))


def identity_of(workspace: Workspace, params: Params, model: str) -> Identity:
    """Resolved afresh. A folder keeps the path that params.yaml gives, so that the workspace can move."""
    source, options = params.source(model), params.options(model)
    located = str(workspace.root / source) if (workspace.root / source).is_dir() else source
    return replace(
        loading.identify(located, options.revision, options.dtype, params.runtime.device), model=source
    )
