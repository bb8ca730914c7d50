"""What `extract` computes: activations under the accuracy and certainty prompts."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from beliefscope.errors import InputError
from beliefscope.lm.anatomy import Place
from beliefscope.lm.jobs import Capture
from beliefscope.pipeline.session import Session
from beliefscope.pipeline.work import Work
from beliefscope.store.files import dataset_name


def extraction_work(session: Session, requests: pd.DataFrame) -> list[Work]:
    depth = len(session.outline.blocks)
    # Paper 2 counts blocks from 1, so block 16 of 32 is depth 0.5 and our layer 15.
    deep = sorted({max(int(share * depth + 0.5), 1) - 1 for share in session.params.certainty.depths})
    works = []
    for task, rows in requests.groupby("task"):
        if task == "certainty":
            works.append(
                capture_work(session, task, "certainty", rows, [("residual", layer) for layer in deep])
            )
        else:
            model = replace(session, random_seed=0, follows=session) if task == "random_weights" else session
            works.append(capture_work(model, task, "accuracy", rows, all_places(session)))
    return works


def all_places(session: Session) -> list[Place]:
    depth = len(session.outline.blocks)
    layers = sorted(set(session.params.extract.layers or range(depth)))
    if layers[-1] >= depth:
        raise InputError(f"extract.layers has {layers[-1]}; allowed: 0 to {depth - 1} for {session.name}.")
    return [(kind, layer) for kind in session.outline.kinds for layer in layers]


def capture_work(
    session: Session,
    task: str,
    prompt: str,
    rows: pd.DataFrame,
    places: Iterable[Place],
    token_ids: Sequence[int] = (),
    template: str | None = None,
) -> Work:
    """Under the prompt of that name, or under `template` in its place."""
    anatomy, precision = session.outline, session.params.extract.precision
    named = {dataset_name(*place): place for place in places}
    width = {"residual": anatomy.d_model, "heads": anatomy.n_heads * anatomy.d_head}
    row_bytes = {name: width[kind] * np.dtype(precision).itemsize for name, (kind, _) in named.items()}
    probabilities = "probabilities/" + hashlib.sha256(repr(list(token_ids)).encode()).hexdigest()[:8]
    row_bytes |= {probabilities: 4 * len(token_ids)} if token_ids else {}
    template, chat = template or getattr(session.params.prompts, prompt), session.chats(prompt)
    return Work(
        task,
        session.identity,
        precision,
        {"prompt": template, "chat": chat},
        rows["id"].tolist(),
        session.encoder.encode(template, rows["statement"].tolist(), chat=chat),
        row_bytes,
        session.doing(Capture(named, token_ids, probabilities), task),
        "trained" if session.random_seed is None else f"random {session.random_seed}",
    )
