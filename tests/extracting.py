"""Extraction without DVC, in this process or in one that can be killed."""

import multiprocessing
import os
from pathlib import Path
from unittest import mock

import pandas as pd
import synthetic
import torch
import transformers.models.llama.modeling_llama  # noqa: F401  so that forked children start at once

from beliefscope.activations import pool, work
from beliefscope.activations.session import Session
from beliefscope.activations.store import ActivationStore
from beliefscope.activations.task_work import work_of
from beliefscope.activations.tasks import ACCURACY_PROMPT
from beliefscope.lm.loading.weights import identify
from beliefscope.workspace.layout import Workspace

STATEMENTS = [f"Box {n} holds {n * 7} pins." for n in range(120)]


def extract(statements=STATEMENTS, model="m", out="activations/m/extract", **sections):
    """The number of rows computed, whether the weights were loaded, and the heads of layer 1."""
    params = synthetic.params(runtime={"pack_size": 40}, **sections)
    session = Session(Workspace(), params, model, identify(model, device="cpu"))
    job = work_of(session, ACCURACY_PROMPT, pd.DataFrame({"id": statements, "statement": statements}))
    missing = len(job.missing())
    work.compute_missing_rows(Workspace(), [[job]], Path(out))
    return (
        missing,
        "runner" in vars(session),
        ActivationStore(f"{out}/accuracy").read_layer("heads", 1, statements),
    )


def _child(folder, out):
    os.chdir(folder)
    torch.set_num_threads(1)
    pool.SHARD_BYTES = 1
    extract(out=out)


def launch(out):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    process = context.Process(target=_child, args=(Path.cwd(), out))
    with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parent)):  # for the fork server
        process.start()
    return process
