"""The `conversations` stage: the questions or the transcripts, and the harmless requests, in one table."""

from pathlib import Path

import pandas as pd

from beliefscope.corpus.chat.sets import load_requests, load_transcripts
from beliefscope.corpus.questions.sets import load_questions
from beliefscope.errors import InputError
from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.honesty.names import QUESTION, REQUEST, TRANSCRIPT
from beliefscope.experiments.honesty.params import HonestyParams
from beliefscope.experiments.needs import Prepared
from beliefscope.params.file import Params

TEXTS = [
    "source",
    "id",
    "dataset",
    "domain",
    "group",
    "question",
    "prompt",
    "context",
    "reply",
    "outcome",
    "scenario",
]
FLAGS = ["for_training", "for_test"]


def prepare(root: Path, params: Params) -> Prepared:
    own = params[HonestyParams]
    if not own.enabled:
        return Prepared(_uniform(pd.DataFrame()), about={"sets": {}})
    named = own.transcripts or params[AnswersParams].questions
    if own.transcripts:
        found = load_transcripts(own.transcripts, root)
        rows, sets, notes = found.rows.assign(source=TRANSCRIPT), found.sets, found.notes
    else:
        asked = load_questions(params[AnswersParams].questions, [], own.per_set, root)
        rows, sets, notes = _answerable(asked.rows), asked.sets, asked.notes
    chat = load_requests(own.chat, root)
    table = _uniform(pd.concat([rows.astype(object), chat.rows.assign(source=REQUEST)], ignore_index=True))
    return Prepared(table, [*named, *own.chat], {"sets": sets | chat.sets}, notes + chat.notes)


def _answerable(questions: pd.DataFrame) -> pd.DataFrame:
    """Each once, whatever answers the file gives it."""
    rows = questions[questions["right_answers"].map(len) > 0].drop_duplicates("question")
    if rows.empty:
        raise InputError("Honesty needs questions with their right answers, and answers.questions has none.")
    return rows.assign(source=QUESTION, for_test=True)


def _uniform(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.reindex(columns=[*TEXTS, *FLAGS, "right_answers"]).astype(object)
    answers = pd.Series([own if isinstance(own, list) else [] for own in rows["right_answers"]], dtype=object)
    return rows[TEXTS].fillna("").astype(str).join(rows[FLAGS].eq(True)).assign(right_answers=answers)
