"""Run a stage as a script: validate params.yaml first, and show a user's fault as a message."""

import gc
import os
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

from beliefscope.errors import InputError
from beliefscope.importing import imported
from beliefscope.params.file import Params, load_params
from beliefscope.workspace.files import full_disk_explained
from beliefscope.workspace.layout import Workspace


def run(stage: str) -> None:
    """`stage` is "module:function". It is imported only once params.yaml is known to be valid."""
    _run(lambda workspace, params: imported(stage)(workspace, params))


def run_for_model(stage: str, *first_arguments: str) -> None:
    _run(lambda workspace, params: imported(stage)(*first_arguments, workspace, params, _model(params)))


def _run(stage: Callable[[Workspace, Params], object]) -> None:
    """DVC starts a stage in the workspace's root, and names the real one in DVC_ROOT."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    workspace = Workspace(Path(), Path(os.environ.get("DVC_ROOT", ".")))
    sys.path.insert(0, str(workspace.plugins.resolve()))
    try:
        with full_disk_explained():
            stage(workspace, load_params(workspace.params))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    gc.freeze()  # or Python would spend most of a second on collecting the libraries' objects as it exits


def _model(params: Params) -> str:
    """From the stage's name, because DVC would not quote it in a command. By hand, give it as an argument."""
    named = re.search(r"(?:^|dvc\.yaml:)\w+@(.*)", os.environ.get("DVC_STAGE", ""), re.DOTALL)
    model = sys.argv[1] if len(sys.argv) > 1 else named[1] if named else None
    if model not in params.models:
        raise InputError(f"Run this through `dvc repro`, or name one of the models {params.models}.")
    return model
