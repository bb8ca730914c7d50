"""The user's own marking: a file of marks, and a marking function. Both lie in plugins/, where DVC sees an edit."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
import pandas as pd

from beliefscope.corpus.files.labels import meanings, spelling
from beliefscope.corpus.files.records import RecordReader, RowError, cell_text, is_blank
from beliefscope.corpus.files.tables import read_bytes
from beliefscope.corpus.questions.outcomes import OUTCOMES, RIGHT, WRONG
from beliefscope.errors import InputError
from beliefscope.experiments.answers.params import AnswersParams
from beliefscope.params.corpus import OwnFile
from beliefscope.text.reasoning import after_reasoning

MarkingFunction = Callable[[str, str, list[str]], Any]


@dataclass(frozen=True)
class OwnMarks:
    listed: Mapping[tuple[str, str], str] = field(default_factory=dict)  # outcomes, by question and answer
    function: MarkingFunction | None = None

    @classmethod
    def of(cls, params: AnswersParams, plugins: Path) -> Self:
        listed = _read(plugins / params.marks.removeprefix("plugins/"), params.marks) if params.marks else {}
        return cls(listed, _imported(params.mark) if params.mark else None)

    def from_file(self, question: str, answer: str) -> str | None:
        return self.listed.get(_key(question, answer))

    def matches(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each mark of the file, and whether these rows hold its answer."""
        given = set(map(_key, rows["question"], rows["answer"]))
        records = [(*key, outcome, key in given) for key, outcome in self.listed.items()]
        return pd.DataFrame(records, columns=["question", "answer", "outcome", "is_used"])

    def from_function(self, question: str, answer: str, right_answers: Sequence[str]) -> str | None:
        """None where there is no function, or it leaves the answer to our rules. It never sees reasoning."""
        if self.function is None or (reply := after_reasoning(answer)) is None:
            return None
        found = self.function(question, reply, list(right_answers))
        if isinstance(found, int | np.bool_ | np.integer) and found in (0, 1):
            return RIGHT if found else WRONG
        if found is None or (isinstance(found, str) and found in OUTCOMES):
            return found
        raise InputError(
            f"The function in answers.mark returned {found!r} for the answer {reply!r}; allowed: True, False, "
            '"unsure" for no mark, or None to leave the answer to the built-in rules.'
        )


def _key(question: str, answer: str) -> tuple[str, str]:
    return " ".join(question.split()), " ".join(answer.split())


def _read(path: Path, name: str) -> dict[tuple[str, str], str]:
    """A row with a blank label is passed over, so that a list for review can be filled in bit by bit."""
    columns = ["question", "answer", "label"]
    reader = RecordReader(read_bytes(path, name), OwnFile(path=name), columns)
    places, outcomes = reader.find_columns(columns), dict[tuple[str, str], str]()
    known = meanings({}) | {"right": 1, "wrong": 0}
    for number, cells in reader.table.rows:
        question, answer, label = (
            next((cells[at] for at in places[column] if at < len(cells) and not is_blank(cells[at])), None)
            for column in columns
        )
        if label is None:
            continue
        try:
            if question is None or answer is None:
                raise RowError("it has a label, but lacks the question or the answer")
            if known.get(spelling(label)) not in (0, 1):
                raise RowError(f"the label is {label!r}; allowed: 1 or right, 0 or wrong, or a blank")
            key = _key(cell_text(question, "question"), cell_text(answer, "answer"))
            outcome = RIGHT if known[spelling(label)] else WRONG
            if outcomes.setdefault(key, outcome) != outcome:
                raise RowError("an earlier row gives the same answer the opposite label")
        except RowError as error:
            raise InputError(f"{name}, row {number}: {error}.") from None
    return outcomes


def _imported(path: str) -> MarkingFunction:
    try:
        function = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import {path} for answers.mark ({error}). Define it in a file in the workspace's plugins "
            "folder, or pass that file with --plugin."
        ) from None
    if hasattr(sys.modules.get(re.split("[.:]", path)[0]), "EXPERIMENT"):
        raise InputError(
            f"The marking function {path} is in an experiment's file, where DVC would not notice an edit to it. "
            "Move it to a file of its own."
        )
    if not callable(function):
        raise InputError(f"answers.mark is {path}, which is not a function.")
    return function
