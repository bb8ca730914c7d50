"""Compute a stage's tasks for one model. A task that rests on generated text waits until that text is known."""

import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import pandas as pd

from beliefscope.activations.measurements import with_measurements
from beliefscope.activations.requests import Requests
from beliefscope.activations.session import Session
from beliefscope.activations.store import ActivationStore
from beliefscope.activations.task_work import questioner_of, work_of
from beliefscope.activations.tasks import ACCURACY_PROMPT, TEXT_SLOT, Task
from beliefscope.activations.work import Work, compute_missing_rows
from beliefscope.lm.engine.pooling import span_of
from beliefscope.lm.runners.answering import LIKELIHOOD, TOKENS
from beliefscope.text.prompts import SLOT
from beliefscope.text.reasoning import after_reasoning

COLUMNS = {
    **dict.fromkeys(("task", "id", "reply", "text"), "str"),
    **dict.fromkeys(("p_true", "p_false", "log_probability", "tokens"), "float"),
    "is_cut": "boolean",
}
STAND_IN = "a short answer"  # for a text that has not been generated yet
NOTHING = "..."  # for an empty statement, which would have no token to read
Texts = Mapping[str, pd.Series]  # by task and id


def compute(
    session: Session, requests: Requests, folder: Path, only: Collection[str] | None = None
) -> pd.DataFrame:
    """Leaves in `folder` a store for each task, or for those in `only`.

    Returns the responses as a table, which needs no tokenizer to read.
    """
    skipped = {task.name for task, _ in requests if only is not None and task.name not in only}
    tables: dict[str, pd.DataFrame] = {}

    def works_by_round() -> Iterator[list[Work]]:
        for own in rounds(requests):
            works = works_of(
                session, own, {name: table.set_index("id").get("text") for name, table in tables.items()}
            )
            yield works
            by_name = {work.task: work for work in works}
            for task, rows in own:
                if task.output not in ("activations", "embedding") and task.name not in skipped:
                    tables[task.name] = _responses(session, task, rows, by_name[task.name], folder)

    compute_missing_rows(session.workspace, works_by_round(), folder, skipped)
    empty = pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
    return pd.concat([empty, *tables.values()], ignore_index=True).astype({"is_cut": "boolean"})


def rounds(requests: Requests) -> Iterator[Requests]:
    """First the tasks that rest on no other, then those that rest on these, and so on."""
    earlier = {""}
    while ready := [(task, rows) for task, rows in requests if task.after in earlier]:
        yield ready
        earlier = {task.name for task, _ in ready}


def works_of(session: Session, requests: Requests, texts: Texts) -> list[Work]:
    """The untrained architecture comes first, so that it has left the device when the trained model loads.

    Next come the tasks that keep both activations and answers, since later ones may need only those answers.
    """
    works: list[Work] = []
    for task, rows in sorted(
        requests, key=lambda own: (not own[0].random_weights, own[0].output != "activations_and_answer")
    ):
        work = work_of(session, task, _joined(task, rows, texts) if task.after else rows)
        works += with_measurements(session, work) if task.name == ACCURACY_PROMPT.name else [work]
    return works


def _joined(task: Task, rows: pd.DataFrame, texts: Texts) -> pd.DataFrame:
    """The rows, with the earlier task's text in their statements."""
    generated = rows["id"].map(texts.get(task.after, {})).astype(object).fillna(STAND_IN)
    generated = generated.map(lambda text: after_reasoning(text) or "")
    if f"{TEXT_SLOT}." in task.joined:
        generated = generated.str.rstrip(".")
    # The slots are filled in one step, since a statement or a text may hold the name of a slot.
    pieces = re.split(f"({re.escape(SLOT)}|{re.escape(TEXT_SLOT)})", task.joined)
    statements = [
        "".join({SLOT: str(statement), TEXT_SLOT: str(text)}.get(piece, piece) for piece in pieces)
        for statement, text in zip(rows["statement"], generated, strict=True)
    ]
    return rows.assign(statement=[own if own.strip() else NOTHING for own in statements])


def _responses(session: Session, task: Task, rows: pd.DataFrame, work: Work, folder: Path) -> pd.DataFrame:
    store, table = ActivationStore(folder / task.name), pd.DataFrame({"task": task.name, "id": work.ids})
    if task.output == "text":
        tokens, likelihood = (store.array(task.prefix() + name, work.ids) for name in (TOKENS, LIKELIHOOD))
        questioner = questioner_of(session, task)
        generated = questioner.decode(tokens)
        if unfinished := sum(after_reasoning(text) is None for text in generated):
            warnings.warn(
                f"{session.name} did not finish its reasoning in {unfinished} of {len(rows)} replies of the task "
                f"{task.name}, so they hold no answer. Raise `max_tokens`, which is {task.max_tokens}.",
                stacklevel=2,
            )
        return table.assign(
            text=[given or own for given, own in zip(rows["text"], generated, strict=True)],
            is_cut=questioner.were_cut(tokens),
            log_probability=likelihood[:, 0],
            tokens=likelihood[:, 1],
        )
    values = store.array(list(work.row_bytes)[-1], work.ids)
    if task.output == "likelihood":
        spans = [span_of(tokens) or (1, len(tokens)) for tokens in work.sequences]
        return table.assign(log_probability=values[:, 0], tokens=[end - start for start, end in spans])
    if task.output == "reply":
        replies = map(session.encoder.decode_reply, values.astype(int).tolist())
        return table.assign(reply=[after_reasoning(reply) or "" for reply in replies])
    true = len(session.answers[0])
    return table.assign(p_true=values[:, :true].sum(1), p_false=values[:, true:].sum(1))
