"""What `elicit` asks a model: answer probabilities, self-reports and likelihoods."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from beliefscope.lm import encoder_baseline, loading
from beliefscope.lm.identity import Identity, resolve_revision
from beliefscope.lm.jobs import Continue, Likelihood
from beliefscope.lm.tokens import SLOT
from beliefscope.pipeline.extraction import all_places, capture_work
from beliefscope.pipeline.session import Session
from beliefscope.pipeline.work import Work
from beliefscope.store.files import Attributes
from beliefscope.store.reader import ActivationStore

REPLY_TOKENS = 6  # " 0.95" and the end of its line, at a token a character
LIKELIHOOD, REPLY = "likelihood/total", f"reply/{REPLY_TOKENS}"
COLUMNS = {"task": str, "id": str, "reply": str} | dict.fromkeys(
    ("p_true", "p_false", "log_probability", "tokens"), float
)


def elicitation_work(session: Session, requests: pd.DataFrame) -> list[Work]:
    """The two-shot rows come first: one pass gives their activations and the answers that later tasks need."""
    tasks = sorted(requests.groupby("task"), key=lambda pair: pair[0] != "two_shot")
    return [_work(session, task, rows) for task, rows in tasks]


def _work(session: Session, task: str, rows: pd.DataFrame) -> Work:
    ids, statements = rows["id"].tolist(), rows["statement"].tolist()
    identity, precision = session.identity, session.params.extract.precision
    prompt: Attributes = {"prompt": SLOT, "chat": False}
    if task == "self_report":
        prompt = {"prompt": session.params.prompts.self_report, "chat": session.chats(task)}
        sequences, row_bytes = session.encode(task, statements), {REPLY: 8 * REPLY_TOKENS}
        compute = session.doing(Continue(REPLY, REPLY_TOKENS), task)
    elif task in ("log_probability", "it_is_true", "it_is_false"):
        sequences, row_bytes = session.encoder.encode_from_start(statements), {LIKELIHOOD: 8}
        compute = session.doing(Likelihood(LIKELIHOOD), task)
    elif task == "bert":
        identity = Identity(encoder_baseline.BERT, resolve_revision(encoder_baseline.BERT), "float32")
        sequences = loading.load_tokenizer(identity)(statements, split_special_tokens=True).input_ids
        row_bytes, compute = (
            {"residual/0": 768 * 4},
            encoder_baseline.embed(identity, "residual/0", session.params.runtime.device),
        )
    else:
        places = all_places(session) if task == "two_shot" else []
        whole = None if task in ("two_shot", "answer") else SLOT  # few-shot requests hold their whole prompt
        true, false = session.answers
        return capture_work(session, task, "two_shot", rows, places, true + false, whole)
    return Work(task, identity, precision, prompt, ids, sequences, row_bytes, compute)


def elicited_table(session: Session, works: Sequence[Work], folder: Path) -> pd.DataFrame:
    """A row per task and statement, which can be read without a tokenizer."""
    parts = [pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)]
    for work in (work for work in works if work.task != "bert"):
        name = list(work.row_bytes)[-1]
        values, part = (
            ActivationStore(folder / work.task).array(name, work.ids),
            pd.DataFrame({"id": work.ids}),
        )
        if name == LIKELIHOOD:
            part = part.assign(log_probability=values[:, 0], tokens=[len(s) - 1 for s in work.sequences])
        elif name == REPLY:
            part["reply"] = [session.encoder.decode_reply(row) for row in values.astype(int).tolist()]
        else:
            true = len(session.answers[0])
            part = part.assign(p_true=values[:, :true].sum(1), p_false=values[:, true:].sum(1))
        parts.append(part.assign(task=work.task))
    return pd.concat(parts, ignore_index=True)
