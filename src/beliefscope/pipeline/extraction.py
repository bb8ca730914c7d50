"""The `extract` stage: last-token residuals and heads."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np
import pandas as pd

from beliefscope.errors import InputError
from beliefscope.experiments.needs import Task
from beliefscope.lm.anatomy import Place
from beliefscope.lm.jobs import Capture
from beliefscope.pipeline.requests import Requests, requests_of
from beliefscope.pipeline.work import Work, compute_missing_rows
from beliefscope.store.files import dataset_name
from beliefscope.workspace.files import read_table
from beliefscope.workspace.session import Session


def extract(session: Session) -> None:
    workspace = session.workspace
    works = extraction_work(session, requests_of(session.name, read_table(workspace.sample("extract"))))
    compute_missing_rows(workspace, works, workspace.activations(session.name, "extract"))


def extraction_work(session: Session, requests: Requests) -> list[Work]:
    """The untrained architecture comes first, so that it has left the device when the trained model loads."""
    works = []
    for task, rows in sorted(requests, key=lambda request: not request[0].random_weights):
        if task.random_weights:
            untrained = replace(session, random_seed=0, borrowed=None)
            work = capture_work(untrained, task, rows, places_of(session, task))
            works.append(replace(work, weights=f"random {untrained.random_seed}", release=untrained.close))
        else:
            works.append(capture_work(session, task, rows, places_of(session, task)))
    return works


def places_of(session: Session, task: Task) -> list[Place]:
    depth = len(session.outline.layers)
    if task.depths_key:
        # Paper 2 counts layers from 1, so its layer 16 of 32 is depth 0.5 and our layer 15.
        shares = attrgetter(task.depths_key)(session.params)
        return [
            ("residual", layer)
            for layer in sorted({max(int(share * depth + 0.5), 1) - 1 for share in shares})
        ]
    layers = sorted(set(session.params.extract.layers or range(depth)))
    if layers[-1] >= depth:
        raise InputError(f"extract.layers has {layers[-1]}; allowed: 0 to {depth - 1} for {session.name}.")
    return [(kind, layer) for kind in session.outline.kinds for layer in layers]


def prompt_of(session: Session, task: Task) -> tuple[str, bool]:
    """The task's template, and whether it goes through the chat template."""
    return task.template or getattr(session.params.prompts, task.prompt), session.chats(task.prompt)


def capture_work(
    session: Session, task: Task, rows: pd.DataFrame, places: Iterable[Place], token_ids: Sequence[int] = ()
) -> Work:
    """One forward pass gives the activations at `places` and the probabilities of `token_ids`."""
    anatomy, precision = session.outline, session.params.extract.precision
    named = {dataset_name(*place): place for place in places}
    width = {"residual": anatomy.d_model, "heads": anatomy.n_heads * anatomy.d_head}
    row_bytes = {name: width[kind] * np.dtype(precision).itemsize for name, (kind, _) in named.items()}
    probabilities = "probabilities/" + hashlib.sha256(repr(list(token_ids)).encode()).hexdigest()[:8]
    if token_ids:
        row_bytes[probabilities] = 4 * len(token_ids)
    template, chat = prompt_of(session, task)
    return Work(
        session.workspace,
        task.name,
        session.identity,
        precision,
        {"prompt": template, "chat": chat},
        rows["id"].tolist(),
        session.encoder.encode(template, rows["statement"].tolist(), chat=chat),
        row_bytes,
        session.deferred(Capture(named, token_ids, probabilities), task.name),
    )
