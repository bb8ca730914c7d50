"""The `extract` stage: residuals and heads."""

import hashlib
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from operator import attrgetter
from typing import cast

import numpy as np
import pandas as pd

from beliefscope.activations.requests import Requests, requests_of
from beliefscope.activations.session import Session
from beliefscope.activations.shards import Attributes, dataset_name
from beliefscope.activations.speeds import record_speed
from beliefscope.activations.store import ActivationStore
from beliefscope.activations.work import Compute, Work, compute_missing_rows
from beliefscope.errors import InputError
from beliefscope.experiments.needs import ACCURACY_PROMPT, Task
from beliefscope.lm.engine import drift
from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.drift_limit import drift_warning
from beliefscope.lm.engine.trie import Tokens, Trie
from beliefscope.lm.runners.jobs import Capture, Rows
from beliefscope.params.file import Params
from beliefscope.text.context import statements_of
from beliefscope.text.prompts import Position
from beliefscope.workspace.files import read_table
from beliefscope.workspace.layout import Workspace

DRIFT, DRIFT_ARRAY = "precision-drift", "drift/residual"  # no task can have that name
TIMED_SECONDS = 5


def run_stage(workspace: Workspace, params: Params, model: str) -> None:
    with Session.open(workspace, params, model) as session:
        extract(session)


def extract(session: Session) -> None:
    workspace = session.workspace
    works = extraction_work(session, requests_of(session.name, read_table(workspace.sample("extract"))))
    compute_missing_rows(workspace, works, workspace.activations(session.name, "extract"))


def extraction_work(session: Session, requests: Requests) -> list[Work]:
    """The untrained architecture comes first, so that it has left the device when the trained model loads."""
    works: list[Work] = []
    for task, rows in sorted(requests, key=lambda request: not request[0].random_weights):
        if task.random_weights:
            untrained = replace(session, random_seed=0, borrowed=None)
            work = capture_work(untrained, task, rows, places_of(session, task))
            works.append(replace(work, weights=f"random {untrained.random_seed}", release=untrained.close))
            continue
        work = capture_work(session, task, rows, places_of(session, task))
        if task == ACCURACY_PROMPT:
            if not session.params.extract.layers:
                work = replace(work, compute=_timed(session, work.compute))
            if session.identity.dtype != "float32":
                works.append(_drift_work(session))
            work = replace(work, measured=partial(_model_attributes, session))
        works.append(work)
    return works


def _drift_work(session: Session) -> Work:
    """It is kept as a row of a store, so that it is pulled and reused as activations are."""
    prompts = drift.sample_prompts(session.encoder)
    return Work(
        session.workspace,
        DRIFT,
        session.identity,
        session.params.extract.precision,
        {"prompt": drift.PROMPT, "chat": False},
        [DRIFT],
        [[token for prompt in prompts for token in prompt]],
        {DRIFT_ARRAY: 4 * len(session.weightless_model.layers)},
        session.deferred(drift.Drift(DRIFT_ARRAY, prompts), ""),
    )


def _model_attributes(session: Session) -> Attributes:
    """The depth, where the stored layers do not show it, and the drift of a 16-bit model."""
    depth: Attributes = (
        {"depth": len(session.weightless_model.layers)} if session.params.extract.layers else {}
    )
    return depth if session.identity.dtype == "float32" else {**depth, **_stored_drift(session)}


def _stored_drift(session: Session) -> Attributes:
    store = ActivationStore(session.workspace.activations(session.name, f"extract/{DRIFT}"))
    worst, layer = drift.worst_drift(store.array(DRIFT_ARRAY, None)[0])
    worst = round(worst, 4) if worst >= 0 else np.nan
    if warning := drift_warning(session.identity.dtype, worst, layer):
        warnings.warn(warning, stacklevel=2)
    return {"drift": worst, "drift_layer": layer}


def _timed(session: Session, compute: Compute) -> Compute:
    """Notes the speed for `beliefscope plan`, once there is enough work for it to mean something."""

    def timed(sequences: Sequence[Tokens]) -> Iterator[Rows]:
        parts = compute(sequences)  # loads the model
        start = time.perf_counter()
        yield from parts
        if (seconds := time.perf_counter() - start) >= TIMED_SECONDS:
            record_speed(session.identity, session.params.runtime, len(Trie.of(sequences).token) / seconds)

    return timed


def places_of(session: Session, task: Task) -> list[Place]:
    depth = len(session.weightless_model.layers)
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
    return session.weightless_model.places(layers)


def prompt_of(session: Session, task: Task) -> tuple[str, bool]:
    """The task's template, and whether it goes through the chat template."""
    return task.template or getattr(session.params.prompts, task.prompt), session.chats(task.prompt)


def capture_work(
    session: Session, task: Task, rows: pd.DataFrame, places: Iterable[Place], token_ids: Sequence[int] = ()
) -> Work:
    """One forward pass gives the activations at `places` and the probabilities of `token_ids`."""
    anatomy, precision = session.weightless_model, session.params.extract.precision
    named = {dataset_name(*place): place for place in places}
    row_bytes = {
        name: prod(anatomy.shape(place)) * np.dtype(precision).itemsize for name, place in named.items()
    }
    probabilities = "probabilities/" + hashlib.sha256(repr(list(token_ids)).encode()).hexdigest()[:8]
    if token_ids:
        row_bytes[probabilities] = 4 * len(token_ids)
    template, chat = prompt_of(session, task)
    position = cast(Position, task.position or session.params.extract.position if named else "prompt_end")
    return Work(
        session.workspace,
        task.name,
        session.identity,
        precision,
        {"prompt": template, "chat": chat},
        rows["id"].tolist(),
        session.encoder.encode(template, statements_of(rows), chat=chat, position=position),
        row_bytes,
        session.deferred(Capture(named, token_ids, probabilities), task.name),
        position=position,
    )
