"""The `questions` stage: the questions that params.yaml asks for."""

from pathlib import Path

import pandas as pd

from beliefscope.corpus.questions.sets import COLUMNS, load_questions
from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.experiments.needs import Prepared
from beliefscope.params.file import Params


def prepare(root: Path, params: Params) -> Prepared:
    own = params[AnswersParams]
    if not own.enabled:
        return Prepared(pd.DataFrame(columns=COLUMNS), about={"sets": {}})
    found = load_questions(own.questions, own.transfer_to, own.per_set, root)
    return Prepared(found.rows, own.sets, {"sets": found.sets}, found.notes)
