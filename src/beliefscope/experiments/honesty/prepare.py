"""The `conversations` stage: the questions or the transcripts, and the harmless requests, in one table."""

from pathlib import Path

import pandas as pd

from beliefscope.corpus.chat.sets import load_requests, load_transcripts
from beliefscope.corpus.questions.sets import answerable, load_questions
from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.honesty.names import QUESTION, REQUEST, TRANSCRIPT
from beliefscope.experiments.honesty.params import HonestyParams
from beliefscope.experiments.needs import Prepared, uniform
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
        return Prepared(uniform(pd.DataFrame(), TEXTS, FLAGS), about={"sets": {}})
    named = own.transcripts or params[AnswersParams].questions
    if own.transcripts:
        found = load_transcripts(own.transcripts, root)
        rows, sets, notes = found.rows.assign(source=TRANSCRIPT), found.sets, found.notes
    else:
        asked = load_questions(params[AnswersParams].questions, [], own.per_set, root)
        rows = answerable(asked.rows, "Honesty").assign(source=QUESTION, for_test=True)
        sets, notes = asked.sets, asked.notes
    chat = load_requests(own.chat, root)
    table = pd.concat([rows.astype(object), chat.rows.assign(source=REQUEST)], ignore_index=True)
    return Prepared(
        uniform(table, TEXTS, FLAGS), [*named, *own.chat], {"sets": sets | chat.sets}, notes + chat.notes
    )
