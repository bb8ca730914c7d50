"""`beliefscope check MODEL`."""

import argparse
from pathlib import Path

from beliefscope.params.file import load_params, validate
from beliefscope.workspace.creation import is_workspace
from beliefscope.workspace.layout import Workspace


def run(args: argparse.Namespace) -> None:
    """In a workspace, its params.yaml gives the prompts and whatever the flags leave open."""
    workspace = Workspace()
    if is_workspace(workspace.root):
        params = load_params(workspace.params)
    else:
        params = validate({"models": ["model"], "datasets": ["facts"]}, "the defaults")

    def given(*flags: str) -> dict[str, str]:
        return {flag: getattr(args, flag) for flag in flags if getattr(args, flag) is not None}

    name = next((known for known in params.models if Path(known) == Path(args.model)), args.model)
    options = params.options(name).model_copy(update=given("revision", "base", "dtype"))
    runtime = params.runtime.model_copy(update=given("device", "device_map") | {"workers": None})
    params = params.model_copy(update={"model_options": {name: options}, "runtime": runtime})

    from beliefscope.activations.session import Session
    from beliefscope.pipeline.checking import findings
    from beliefscope.pipeline.identification import current_identity

    session = Session(workspace, params, name, current_identity(workspace, params, name))
    for heading, finding in findings(session):
        print(f"{heading:<12} {finding}", flush=True)
