"""`beliefscope profile NAME`."""

import argparse
from pathlib import Path

from beliefscope.cli.arguments import DEFAULT_PROFILE, PROFILES
from beliefscope.errors import InputError
from beliefscope.experiments.registry import experiments_in
from beliefscope.params.file import validate
from beliefscope.params.yaml_files import plain_data, read_yaml
from beliefscope.pipeline.params_file import default_document, overlay, write_params
from beliefscope.workspace.layout import Workspace


def run(args: argparse.Namespace) -> None:
    """A profile is laid over the defaults, so the result never depends on what params.yaml held before."""
    workspace = Workspace()
    if not workspace.pipeline.is_file():
        raise InputError("There is no dvc.yaml here. Run this in a workspace.")
    known = {path.stem: path for folder in (PROFILES, Path("profiles")) for path in folder.glob("*.yaml")}
    source = known.get(args.name, Path(args.name))
    if source.is_file():
        changes = read_yaml(source)
    elif args.name == DEFAULT_PROFILE:
        changes = {}
    else:
        names = ", ".join(sorted({DEFAULT_PROFILE, *known}))
        raise InputError(f"There is no profile {args.name!r}. Choose from {names}, or name a file.")
    if not isinstance(changes, dict):
        raise InputError(f"{source} must be a mapping, like params.yaml.")
    experiments = experiments_in(workspace.plugins)
    document = default_document(experiments)
    overlay(document, changes)
    validate(plain_data(document), str(source), experiments)
    if backup := write_params(workspace.params, document):
        print(f"Kept the old params.yaml as {backup}.")
    print(f"params.yaml now holds the profile {source.stem}. `beliefscope plan` says what it needs.")
