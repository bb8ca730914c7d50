"""Run a stage as DVC's script: check the workspace first, and show a user's fault as a message."""

import gc
import os
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from beliefscope.errors import InputError, show_warnings_plainly
from beliefscope.params.file import Params, load_params
from beliefscope.pipeline import dvc_progress, running
from beliefscope.pipeline.call import StageCall
from beliefscope.pipeline.dvc_file import is_current, outdated_message
from beliefscope.pipeline.graph import stages_of
from beliefscope.workspace.files import full_disk_explained
from beliefscope.workspace.layout import Workspace
from beliefscope.workspace.lock import locked_for_stage

WAIT_SECONDS = 2  # for the lock, which another stage holds for only a moment


def run(
    name: str,
    then: Callable[[StageCall], None] = lambda call: None,
    within: Callable[[StageCall], AbstractContextManager[StageCall]] = dvc_progress.shown,
) -> None:
    """DVC starts a stage in the workspace's root, and names the real one in DVC_ROOT."""
    gc.set_threshold(100_000)  # importing torch and transformers is a fifth faster without collections
    show_warnings_plainly()
    workspace = Workspace(Path(), Path(os.environ.get("DVC_ROOT", ".")))
    sys.path.insert(0, str(workspace.plugins.resolve()))
    try:
        with (
            full_disk_explained(),
            locked_for_stage(Workspace(), os.environ.get("DVC_STAGE", name), WAIT_SECONDS),
        ):
            params = load_params(workspace.params)
            stages = stages_of(params.experiments)
            stage = next((stage for stage in stages if stage.name == name), None)
            if not stage or not is_current(workspace.pipeline, stages):
                raise InputError(outdated_message(workspace.original or workspace.root))
            call = StageCall(name, workspace, params, _model(params) if stage.per_model else "")
            with within(call) as call:
                running.run(stage, call)
            for note in running.notes(stage, call):
                print(f"warning: {note}", file=sys.stderr)
            then(call)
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
