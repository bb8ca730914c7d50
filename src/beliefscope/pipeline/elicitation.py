"""The `elicit` stage: what the model itself says, as answer probabilities, replies and likelihoods."""

from pathlib import Path

import pandas as pd

from beliefscope.activations.requests import Requests, requests_of
from beliefscope.activations.session import Session
from beliefscope.activations.shards import Attributes
from beliefscope.activations.store import ActivationStore
from beliefscope.activations.work import Work, compute_missing_rows
from beliefscope.experiments.needs import Task
from beliefscope.lm.engine.pooling import span_of
from beliefscope.lm.loading.identity import Identity, resolve_revision
from beliefscope.lm.loading.tokenizer import load_tokenizer
from beliefscope.lm.runners import encoder_baseline
from beliefscope.lm.runners.jobs import Continue, Likelihood
from beliefscope.params.file import Params
from beliefscope.pipeline.extraction import capture_work, places_of, prompt_of
from beliefscope.text.context import full_texts, statements_of
from beliefscope.text.prompts import SLOT
from beliefscope.workspace.files import read_table, write_table
from beliefscope.workspace.layout import Workspace

REPLY_TOKENS = 6  # " 0.95" and the end of its line, if each character is a token
LIKELIHOOD, REPLY = "likelihood/total", f"reply/{REPLY_TOKENS}"  # the names of their arrays in a store
COLUMNS = {"task": str, "id": str, "reply": str} | dict.fromkeys(
    ("p_true", "p_false", "log_probability", "tokens"), float
)


def run_stage(workspace: Workspace, params: Params, model: str) -> None:
    with Session.open(workspace, params, model) as session:
        elicit(session)


def elicit(session: Session) -> None:
    workspace = session.workspace
    folder = workspace.activations(session.name, "elicit")
    works = elicitation_work(session, requests_of(session.name, read_table(workspace.sample("elicit"))))
    compute_missing_rows(workspace, list(works.values()), folder)
    parts = [
        _answers(session, task, work, folder) for task, work in works.items() if task.output != "embedding"
    ]
    empty = pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
    write_table(workspace.elicited(session.name), pd.concat([empty, *parts], ignore_index=True))


def elicitation_work(session: Session, requests: Requests) -> dict[Task, Work]:
    """Tasks that keep activations come first: their passes also give the answers that later tasks need."""
    ordered = sorted(requests, key=lambda request: request[0].output != "activations_and_answer")
    return {task: _work(session, task, rows) for task, rows in ordered}


def _work(session: Session, task: Task, rows: pd.DataFrame) -> Work:
    ids, statements = rows["id"].tolist(), statements_of(rows)
    identity, params = session.identity, session.params
    prompt: Attributes = {"prompt": SLOT, "chat": False}
    if task.output == "reply":
        template, chat = prompt_of(session, task)
        prompt = {"prompt": template, "chat": chat}
        sequences, row_bytes = (
            session.encoder.encode(template, statements, chat=chat),
            {REPLY: 8 * REPLY_TOKENS},
        )
        compute = session.deferred(Continue(REPLY, REPLY_TOKENS), task.name)
    elif task.output == "likelihood":
        sequences, row_bytes = session.encoder.encode_from_start(statements), {LIKELIHOOD: 8}
        compute = session.deferred(Likelihood(LIKELIHOOD), task.name)
    elif task.output == "embedding":
        identity = Identity(encoder_baseline.BERT, resolve_revision(encoder_baseline.BERT), "float32")
        sequences = load_tokenizer(identity)(full_texts(rows), split_special_tokens=True).input_ids
        row_bytes = {"residual/0": 768 * 4}
        compute = encoder_baseline.embed(identity, "residual/0", params.runtime.device)
    else:
        true, false = session.answers
        places = places_of(session, task) if task.output == "activations_and_answer" else []
        return capture_work(session, task, rows, places, true + false)
    precision = params.extract.precision
    return Work(session.workspace, task.name, identity, precision, prompt, ids, sequences, row_bytes, compute)


def _answers(session: Session, task: Task, work: Work, folder: Path) -> pd.DataFrame:
    """A row per statement, which can be read without a tokenizer."""
    values = ActivationStore(folder / task.name).array(list(work.row_bytes)[-1], work.ids)
    rows = pd.DataFrame({"task": task.name, "id": work.ids})
    if task.output == "likelihood":
        spans = [span_of(tokens) or (1, len(tokens)) for tokens in work.sequences]
        return rows.assign(log_probability=values[:, 0], tokens=[end - start for start, end in spans])
    if task.output == "reply":
        return rows.assign(reply=[session.encoder.decode_reply(row) for row in values.astype(int).tolist()])
    true = len(session.answers[0])
    return rows.assign(p_true=values[:, :true].sum(1), p_false=values[:, true:].sum(1))
