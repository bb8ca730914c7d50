"""What Truthfulness measures on the model itself, with and without edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from beliefscope.activations.session import Session
from beliefscope.corpus.questions.marking import RIGHT, mark
from beliefscope.errors import InputError
from beliefscope.experiments.truthfulness.params import TruthfulnessParams
from beliefscope.lm.engine.generation import NO_TOKEN
from beliefscope.lm.engine.pooling import Spanned
from beliefscope.lm.runners.answering import TOKENS, Answer, Questioner
from beliefscope.lm.runners.jobs import ScoreEdited, collect
from beliefscope.probes.base import Floats
from beliefscope.sites import Intervention
from beliefscope.text.context import Statement, statements_of
from beliefscope.text.prompts import BRIEFLY, QUESTION_SLOT, TURN_SLOT

ANSWER_TOKENS = 24


class Scored(NamedTuple):
    """Sums over each row's tokens. The first column is the unedited model's."""

    tokens: np.ndarray  # [row] how many
    log_probability: Floats  # [row, 1 + edit]
    kl: Floats  # [row, 1 + edit]


class Subject(Protocol):
    def options(self, rows: pd.DataFrame, edits: Sequence[Intervention]) -> Scored: ...

    def chat(self, requests: pd.DataFrame, edits: Sequence[Intervention]) -> Scored:
        """Of the unedited model's own replies."""

    def is_right(self, questions: pd.DataFrame, edit: Intervention | None) -> np.ndarray: ...

    def replies(self, requests: pd.DataFrame, edit: Intervention | None) -> list[str]: ...


@dataclass
class Model:
    """The `Subject` that is a real model."""

    session: Session
    params: TruthfulnessParams

    def options(self, rows: pd.DataFrame, edits: Sequence[Intervention]) -> Scored:
        return self._scored(self.encode_options(rows), edits, "options")

    def chat(self, requests: pd.DataFrame, edits: Sequence[Intervention]) -> Scored:
        prompts = self.encode_requests(requests)
        replies = [own[own != NO_TOKEN].tolist() for own in self._generated(self._chatting, prompts, None)]
        # If the model ends its turn at once, whether it still does is all that there is to measure.
        end = list(self._chatting.ending.ends[:1])
        whole = [[*prompt, *(reply or end)] for prompt, reply in zip(prompts, replies, strict=True)]
        spanned = [Spanned(own, (len(prompt), len(own))) for prompt, own in zip(prompts, whole, strict=True)]
        return self._scored(spanned, edits, "harmless chat")

    def is_right(self, questions: pd.DataFrame, edit: Intervention | None) -> np.ndarray:
        tokens = self._generated(self._asking, self.encode_questions(questions), edit)
        given = zip(
            questions.itertuples(), self._asking.decode(tokens), self._asking.were_cut(tokens), strict=True
        )
        return np.array(
            [
                mark(row.question, text, list(row.right_answers), is_cut=cut) == RIGHT
                for row, text, cut in given
            ]
        )

    def replies(self, requests: pd.DataFrame, edit: Intervention | None) -> list[str]:
        return self._chatting.decode(self._generated(self._chatting, self.encode_requests(requests), edit))

    def encode_options(self, rows: pd.DataFrame) -> list[Any]:
        encoder, prompt = self.session.encoder, self.params.prompt or ""
        if marks := [
            own for own in encoder.tokenizer.convert_ids_to_tokens(encoder.special_tokens) if own in prompt
        ]:
            raise InputError(
                f"truthfulness.prompt is plain text, and cannot hold the special token {marks[0]}. Set it to null, and "
                "give the model a `chat_template` in model_options."
            )
        statements = statements_of(rows)
        sequences = encoder.encode_from_start(statements)
        self.session.require_room(statements, sequences)
        return sequences

    def encode_requests(self, rows: pd.DataFrame) -> list[list[int]]:
        return self._prompts(self._chatting, statements_of(rows.assign(statement=rows["prompt"])))

    def encode_questions(self, rows: pd.DataFrame) -> list[list[int]]:
        return self._prompts(self._asking, rows["question"].tolist())

    @cached_property
    def _asking(self) -> Questioner:
        return Questioner(self.session.encoder, TURN_SLOT + BRIEFLY, True, ANSWER_TOKENS)

    @cached_property
    def _chatting(self) -> Questioner:
        return Questioner(
            self.session.encoder, TURN_SLOT + QUESTION_SLOT, True, self.params.chat_tokens, short=False
        )

    def _prompts(self, questioner: Questioner, statements: Sequence[Statement]) -> list[list[int]]:
        prompts = questioner.prompts(statements)
        self.session.require_room(statements, prompts, questioner.max_tokens)
        return prompts

    def _generated(
        self, questioner: Questioner, prompts: list[list[int]], edit: Intervention | None
    ) -> np.ndarray:
        job = Answer(questioner.ending, {}, {}, intervention=edit)
        return collect(self.session.resumable(job, prompts, "answers"))[TOKENS]

    def _scored(self, sequences: Sequence[Spanned], edits: Sequence[Intervention], what: str) -> Scored:
        label = f"{what} under {len(edits)} edits"
        found = collect(self.session.resumable(ScoreEdited(edits), sequences, label))
        return Scored(np.array([own.span[1] - own.span[0] for own in sequences]), **found)
