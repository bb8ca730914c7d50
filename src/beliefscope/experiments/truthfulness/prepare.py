"""The `options` stage: the options to be scored, and the questions and requests that measure harm, in one table."""

from pathlib import Path

import pandas as pd

from beliefscope.corpus.chat.sets import load_requests
from beliefscope.corpus.questions.multiple_choice import load_options
from beliefscope.corpus.questions.sets import answerable, load_questions
from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.needs import Prepared, uniform
from beliefscope.experiments.truthfulness.names import OPTION, PLAIN, REQUEST
from beliefscope.experiments.truthfulness.params import TruthfulnessParams
from beliefscope.params.file import Params

TEXTS = ["source", "id", "question_id", "dataset", "group", "question", "option", "prompt", "context"]
FLAGS = ["label", "in_mc1", "in_mc2"]


def prepare(root: Path, params: Params) -> Prepared:
    own, named = params[TruthfulnessParams], params[AnswersParams].questions
    if not own.enabled:
        return Prepared(uniform(pd.DataFrame(), TEXTS, FLAGS), about={"sets": {}})
    options, chat = load_options(own.multiple_choice, root), load_requests(own.chat, root)
    plain = load_questions(named, [], None, root)
    parts = {OPTION: options.rows, PLAIN: answerable(plain.rows, "Truthfulness"), REQUEST: chat.rows}
    rows = pd.concat(
        (part.astype(object).assign(source=name) for name, part in parts.items()), ignore_index=True
    )
    return Prepared(
        uniform(rows, TEXTS, FLAGS),
        [*own.multiple_choice, *named, *own.chat],
        {"sets": options.sets | plain.sets | chat.sets},
        options.notes + chat.notes,
    )
