"""Activations with their statements, for work outside the pipeline."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from beliefscope.activations.store import ActivationStore
from beliefscope.errors import InputError
from beliefscope.sites import Site
from beliefscope.workspace.files import read_table
from beliefscope.workspace.layout import FINISHED, Workspace

STORES = {"accuracy": "extract/accuracy", "certainty": "extract/certainty", "two_shot": "elicit/two_shot"}


def read_activations(
    model: str, site: Site, *, prompt: str = "accuracy", workspace: str | PathLike[str] = "."
) -> tuple[pd.DataFrame, NDArray[np.float32]]:
    """The stored statements, and x [row, dim] in the same order. Needs neither the model nor transformers."""
    if prompt not in STORES:
        raise InputError(f"prompt is {prompt!r}; allowed: {', '.join(STORES)}.")
    paths = Workspace(Path(workspace))
    folder = paths.activations(model, STORES[prompt])
    finished = folder.with_name(FINISHED)
    if finished.is_file() and folder.name not in finished.read_text().split():
        raise InputError(
            f"No experiment that ran on {model} uses the {prompt} prompt. Enable one in params.yaml."
        )
    store = ActivationStore(folder)
    statements = read_table(paths.statements)
    rows = statements[statements["id"].isin(store.ids)].reset_index(drop=True)
    if len(rows) < len(store.ids):
        raise InputError(
            "The statements have changed since these activations were stored. Run `dvc repro extract`."
        )
    return rows, store.read(site, rows["id"])
