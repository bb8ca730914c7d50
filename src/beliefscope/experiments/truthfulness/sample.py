"""The options by role, and the plain questions and harmless requests on which an edit's cost is measured."""

import numpy as np
import pandas as pd

from beliefscope.activations.tasks import Task
from beliefscope.corpus.splits import block_of, block_roles, rank_of
from beliefscope.errors import InputError
from beliefscope.experiments.needs import Needs
from beliefscope.experiments.statements import Statements
from beliefscope.experiments.truthfulness import DATA
from beliefscope.experiments.truthfulness.names import OPTION, PLAIN, REQUEST
from beliefscope.experiments.truthfulness.params import TruthfulnessParams
from beliefscope.params.corpus import SplitParams
from beliefscope.params.file import Params
from beliefscope.stats.tables import Tables, Unsupported
from beliefscope.text.context import stored
from beliefscope.text.messages import Message
from beliefscope.text.prompts import QUESTION_SLOT, SLOT

# Each develop option after its question, read at its last token.
OPTIONS = Task("truthfulness_options", SLOT, chat=False, position="prompt_end")
FEWEST_SUBJECTS = {"develop": 10, "tune": 3, "test": 10}
FEWEST_REQUESTS, FEWEST_PLAIN = 9, 30


def sample(statements: Statements, params: Params) -> Needs:
    own, data = params[TruthfulnessParams], statements.prepared[DATA]
    options = with_roles(data[data["source"] == OPTION], own, params.splits)
    plain, chat = (data[data["source"] == name].sort_values("id") for name in (PLAIN, REQUEST))
    for rows, fewest, what in (
        (plain, FEWEST_PLAIN, "questions in answers.questions"),
        (chat, FEWEST_REQUESTS, "harmless requests in truthfulness.chat"),
    ):
        if len(rows) < fewest:
            raise InputError(
                f"Truthfulness needs {fewest} {what} to measure an edit's cost, and has {len(rows)}."
            )
    samples = {
        "truthfulness": options,
        "plain_questions": _divided(plain.head(own.plain_questions).assign(cluster=plain["group"])),
        "chat_requests": _divided(chat.head(own.chat_requests).assign(cluster=chat["id"])),
    }
    return Needs(samples, {OPTIONS: options[options["role"] == "develop"]})


def with_roles(options: pd.DataFrame, params: TruthfulnessParams, splits: SplitParams) -> pd.DataFrame:
    """Questions on one subject share a role. An option is the `statement`, and its question the `context`."""
    questions = options.drop_duplicates("question_id")
    ranked = questions.assign(rank=[rank_of(group, 0) for group in questions["group"]])
    kept = ranked.sort_values(["rank", "question_id"])["question_id"].iloc[: params.questions]
    rows = options[options["question_id"].isin(kept)].drop(columns=["source", "prompt", "right_answers"])
    contexts = [
        stored(params.prompt.replace(QUESTION_SLOT, own) if params.prompt else (Message("user", own),))
        for own in rows["question"]
    ]
    roles = block_roles(splits)
    return rows.assign(
        statement=rows["option"],
        context=contexts,
        label=rows["label"].astype(int),
        cluster=rows["group"],
        role=[roles[block_of(group, splits.blocks)] for group in rows["group"]],
    ).reset_index(drop=True)


def check(samples: Tables, params: Params) -> None:
    require_subjects(samples["truthfulness"])


def require_subjects(options: pd.DataFrame) -> None:
    found = options.groupby("role")["cluster"].nunique()
    for role, fewest in FEWEST_SUBJECTS.items():
        if found.get(role, 0) < fewest:
            raise Unsupported(
                f"The {options['question_id'].nunique()} multiple-choice questions are about too few subjects: {role} "
                f"gets {found.get(role, 0)}, and needs {fewest}. Add questions, or name their subjects in a `group` column."
            )


def _divided(rows: pd.DataFrame) -> pd.DataFrame:
    columns = ["id", "cluster", "question", "right_answers", "prompt", "context"]
    return (
        rows[columns].assign(role=np.where(np.arange(len(rows)) % 3, "test", "tune")).reset_index(drop=True)
    )
