"""`beliefscope profile NAME`."""

import argparse
from pathlib import Path

from beliefscope.errors import InputError
from beliefscope.experiments.registry import experiments_in
from beliefscope.params.file import validate
from beliefscope.params.yaml_files import plain_data
from beliefscope.pipeline.params_file import default_document, overlay, write_params
from beliefscope.pipeline.profiles import read_profile
from beliefscope.workspace.layout import Workspace


def run(args: argparse.Namespace) -> None:
    """A profile is laid over the defaults, so the result never depends on what params.yaml held before."""
    workspace = Workspace()
    if not workspace.pipeline.is_file():
        raise InputError("There is no dvc.yaml here. Run this in a workspace.")
    changes = read_profile(args.name)
    experiments = experiments_in(workspace.plugins)
    document = default_document(experiments)
    overlay(document, changes)
    validate(plain_data(document), args.name, experiments)
    if backup := write_params(workspace.params, document):
        print(f"Kept the old params.yaml as {backup}.")
    print(f"params.yaml now holds the profile {Path(args.name).stem}. `beliefscope plan` says what it needs.")
