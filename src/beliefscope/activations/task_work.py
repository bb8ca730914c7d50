"""From a task and its rows to work for a model: the prompts' tokens, the arrays to keep, and the job that gives them."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import cast

import numpy as np
import pandas as pd

from beliefscope.activations.generated_keys import GeneratingWork
from beliefscope.activations.session import Session
from beliefscope.activations.shards import Attributes, dataset_name
from beliefscope.activations.tasks import Task
from beliefscope.activations.work import Work
from beliefscope.corpus.english.contexts import as_claim
from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.loading.identity import Identity, resolve_revision
from beliefscope.lm.loading.tokenizer import load_tokenizer
from beliefscope.lm.runners import encoder_baseline
from beliefscope.lm.runners.answering import LIKELIHOOD, TOKENS, Answer, Questioner
from beliefscope.lm.runners.jobs import Capture, Continue, Job, Likelihood
from beliefscope.text.context import full_texts, statements_of
from beliefscope.text.prompts import SLOT, Position

REPLY_TOKENS = 6  # " 0.95" and the end of its line, if each character is a token
TOTAL, REPLY = "likelihood/total", f"reply/{REPLY_TOKENS}"  # the names of their arrays in a store


def work_of(session: Session, task: Task, rows: pd.DataFrame) -> Work:
    """The work for a task's rows. This loads no weights, and refuses prompts that the model could not take."""
    task = task.resolved(session.params)
    if task.output == "text":
        return _text_work(session, task, rows)
    if task.output == "embedding":
        return _embedding_work(session, task, rows)
    if task.output == "likelihood":
        sequences = session.encoder.encode_from_start(statements_of(rows))
        return _work(session, task, rows, sequences, {TOTAL: 8}, Likelihood(TOTAL))
    if task.output == "reply":
        sequences = session.encoder.encode(task.template, statements_of(rows), chat=bool(task.chat))
        job = Continue(REPLY, REPLY_TOKENS)
        return _work(session, task, rows, sequences, {REPLY: 8 * REPLY_TOKENS}, job, REPLY_TOKENS - 1)
    if task.random_weights:
        untrained = replace(session, random_seed=0, borrowed=None)
        return replace(_capture_work(untrained, task, rows), weights="random 0", release=untrained.close)
    return _capture_work(session, task, rows)


def places_of(session: Session, task: Task) -> list[Place]:
    depth = len(session.weightless_model.layers)
    if task.depths:
        # Paper 2 counts layers from 1, so its layer 16 of 32 is depth 0.5 and our layer 15.
        layers = sorted({max(int(share * depth + 0.5), 1) - 1 for share in task.depths})
        return [("residual", layer) for layer in layers]
    layers = sorted(set(session.params.extract.layers or range(depth)))
    if layers[-1] >= depth:
        raise InputError(f"extract.layers has {layers[-1]}; allowed: 0 to {depth - 1} for {session.name}.")
    return [place for place in session.weightless_model.places(layers) if place[0] in task.kinds]


def questioner_of(session: Session, task: Task) -> Questioner:
    chat = session.encoder.chats(bool(task.chat))
    return Questioner(session.encoder, task.template, chat, task.max_tokens, task.short, SLOT)


def _capture_work(session: Session, task: Task, rows: pd.DataFrame) -> Work:
    """One forward pass gives the activations and the probabilities of the answer words."""
    places = _named(places_of(session, task) if task.output != "answer" else [])
    token_ids = [token for word in session.answers for token in word] if task.reads_answer else []
    probabilities = "probabilities/" + hashlib.sha256(repr(token_ids).encode()).hexdigest()[:8]
    row_bytes = _row_bytes(session, places) | ({probabilities: 4 * len(token_ids)} if token_ids else {})
    position = cast(Position, task.position if places else "prompt_end")
    statements = [as_claim(own) if task.as_claim else own for own in statements_of(rows)]
    sequences = session.encoder.encode(task.template, statements, chat=bool(task.chat), position=position)
    job = Capture(places, token_ids, probabilities, session.params.extract.precision)
    return replace(_work(session, task, rows, sequences, row_bytes, job), position=position)


def _text_work(session: Session, task: Task, rows: pd.DataFrame) -> Work:
    questioner, sequences = questioner_of(session, task), dict[str, Tokens]()
    is_written = rows["text"] != ""
    if ((rows["context"] != "") & (is_written | (rows["opening"] != ""))).any():
        raise InputError(
            f"A row of the task {task.name} has a `context`, and so can have no `opening` or `text`."
        )
    for opening, own in rows[~is_written].groupby("opening"):
        sequences.update(zip(own["id"], questioner.prompts(statements_of(own), opening), strict=True))
    written = rows[is_written]
    answered = questioner.with_answers(written["statement"].tolist(), written["text"].tolist())
    sequences.update(zip(written["id"], answered, strict=True))

    before, after = (
        _named(places_of(session, task) if moment in task.moments else [], task.prefix(moment))
        for moment in ("before", "after")
    )
    row_bytes = {task.prefix() + TOKENS: 8 * task.max_tokens, task.prefix() + LIKELIHOOD: 16}
    row_bytes |= _row_bytes(session, before | after)
    job = Answer(questioner.ending, before, after, task.prefix(), task.seed)
    room = np.where(is_written, 0, task.max_tokens)
    work = _work(session, task, rows, [sequences[row] for row in rows["id"]], row_bytes, job, room)
    return GeneratingWork(
        **vars(work),
        end_tokens=questioner.ending.ends,
        tokens_name=task.prefix() + TOKENS,
        is_unchanged=questioner.ends_as_in_version_1,
    )


def _embedding_work(session: Session, task: Task, rows: pd.DataFrame) -> Work:
    identity = Identity(encoder_baseline.BERT, resolve_revision(encoder_baseline.BERT), "float32")
    return Work(
        session.workspace,
        task.name,
        identity,
        session.params.extract.precision,
        {"prompt": SLOT, "chat": False},
        rows["id"].tolist(),
        load_tokenizer(identity)(full_texts(rows), split_special_tokens=True).input_ids,
        {"residual/0": 768 * 4},
        encoder_baseline.embed(identity, "residual/0", session.params.runtime.device),
    )


def _work(
    session: Session,
    task: Task,
    rows: pd.DataFrame,
    sequences: Sequence[Tokens],
    row_bytes: Mapping[str, int],
    job: Job,
    room: int | np.ndarray = 0,
) -> Work:
    """`room` is the number of tokens that the job appends to each prompt."""
    session.require_room(statements_of(rows), sequences, room)
    prompt: Attributes = {"prompt": task.template or SLOT, "chat": session.encoder.chats(bool(task.chat))}
    precision, ids = session.params.extract.precision, rows["id"].tolist()
    compute = session.deferred(job, task.name)
    return Work(
        session.workspace, task.name, session.identity, precision, prompt, ids, sequences, row_bytes, compute
    )


def _named(places: Iterable[Place], prefix: str = "") -> dict[str, Place]:
    return {prefix + dataset_name(*place): place for place in places}


def _row_bytes(session: Session, places: Mapping[str, Place]) -> dict[str, int]:
    itemsize = np.dtype(session.params.extract.precision).itemsize
    return {name: prod(session.weightless_model.shape(place)) * itemsize for name, place in places.items()}
