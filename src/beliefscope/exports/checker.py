"""Answer questions with the exported checker, and say how far to trust each answer."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.corpus.questions.marking import EMPTY, non_answer
from beliefscope.errors import InputError
from beliefscope.exports.checker_weights import Checker, QuestionGuard
from beliefscope.exports.files import parse_site
from beliefscope.exports.metadata import SPLIT_SUBJECTS, CheckerMetadata
from beliefscope.exports.opening import (
    Source,
    as_stored,
    matching_model,
    read_current,
    require_unchanged,
)
from beliefscope.lm.engine.greedy import end_tokens
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.model import LanguageModel
from beliefscope.lm.runners.answering import LIKELIHOOD, TOKENS, Answer, Questioner
from beliefscope.lm.runners.jobs import collect

UNSURE, NO_THRESHOLD, TOO_LONG = "below the threshold", "no threshold", "longer than any training answer"
FAR = "unlike the training questions"
# By the kind of answer that it is given, for a checker that was trained on none of that kind.
UNTRAINED = {
    "own_answers": "not trained on the model's own answers",
    "supplied_answers": "not trained on written answers",
}
COLUMNS = ["question", "answer", "p_correct", "abstain", "reason", "log_probability"]


@dataclass(frozen=True)
class AnswerChecker:
    """A probe stacked with log-probability, together with the model that it was trained on."""

    about: Mapping[str, Any]  # the export's JSON: model, revision, threshold and held-out figures
    _metadata: CheckerMetadata
    _checker: Checker
    _guard: QuestionGuard | None
    _lm: LanguageModel
    _watches_model: bool = False  # if the user holds the model too, they may change it

    @classmethod
    def load(
        cls, path: Source, model: Source | LanguageModel | None = None, *, force: bool = False
    ) -> "AnswerChecker":
        """`path` is `reports/exports/<model>/checker`. Give `model` if it is loaded already or has moved.

        With `force`, that model may have other weights or another dtype than the checker was trained on.
        """
        export = read_current(path, CheckerMetadata)
        try:
            checker = Checker.from_arrays(export.arrays)
            guard = QuestionGuard.from_arrays(export.arrays) if export.metadata.has_guard else None
        except KeyError as error:
            raise InputError(f"{path} is not an exported checker: it has no {error}.") from None
        lm = matching_model(export.metadata, model, force=force)
        return cls(
            export.about, export.metadata, checker, guard, lm, isinstance(model, LanguageModel) and not force
        )

    def ask(self, questions: Sequence[str]) -> pd.DataFrame:
        """A row for each question: `question`, `answer`, `p_correct`, `abstain`, `reason` and `log_probability`."""
        questions = _texts(questions, "question")
        self._warn("own_answers")
        return self._checked(questions, self._questioner.prompts(questions))

    def score(self, questions: Sequence[str], answers: Sequence[str]) -> pd.DataFrame:
        """As `ask`, for answers that are already written."""
        questions, answers = _texts(questions, "question"), _texts(answers, "answer", may_be_empty=True)
        if len(questions) != len(answers):
            raise InputError(
                f"There are {len(questions)} question(s) and {len(answers)} answer(s); each needs one."
            )
        self._warn("supplied_answers")
        return self._checked(questions, self._questioner.with_answers(questions, answers), answers)

    @cached_property
    def _questioner(self) -> Questioner:
        template = self._metadata.chat_template
        encoder = Encoder(self._lm.tokenizer, template, end_tokens(self._lm.model.generation_config))
        return Questioner(encoder, self._metadata.prompt, bool(template), self._metadata.max_tokens)

    def _checked(
        self, questions: list[str], sequences: Sequence[Tokens], answers: list[str] | None = None
    ) -> pd.DataFrame:
        if not questions:
            return pd.DataFrame(columns=COLUMNS)
        metadata, questioner = self._metadata, self._questioner
        places = {name: (site.kind, site.layer) for name in metadata.sites for site in [parse_site(name)]}
        before = {"before": places[metadata.sites[0]]} if self._guard else {}
        found = collect(Answer(questioner.ending, before, places)(self._lm._engine, sequences, "ask"))
        source = "own_answers" if answers is None else "supplied_answers"
        x = as_stored(np.hstack([found[name] for name in metadata.sites]), metadata)
        (log_probability, tokens), answers = found[LIKELIHOOD].T, answers or questioner.decode(found[TOKENS])
        p_correct = self._checker.p_correct(self._checker.logits(x), log_probability, tokens)
        unanswered = np.array(
            [non_answer(own) or ("" if count else EMPTY) for own, count in zip(answers, tokens, strict=True)]
        )
        longest = max(metadata.max_tokens, metadata.trained_on.longest_answer)
        reasons = np.select(
            [
                unanswered != "",
                not getattr(metadata.trained_on, source),
                self._guard.is_far(as_stored(found["before"], metadata)) if self._guard else False,
                tokens > longest,
                metadata.threshold is None,
                p_correct < (metadata.threshold or 0),
            ],
            [unanswered, UNTRAINED[source], FAR, TOO_LONG, NO_THRESHOLD, UNSURE],
            "",
        )
        p_correct = np.where(unanswered == "", p_correct, np.nan)
        values = (questions, answers, p_correct, reasons != "", reasons.tolist(), log_probability)
        return pd.DataFrame(dict(zip(COLUMNS, values, strict=True)))

    def _warn(self, source: str) -> None:
        metadata, doubts = self._metadata, []
        if self._watches_model:
            require_unchanged(self._lm, metadata)
        if metadata.doubt:
            doubts.append(f"Do not rely on this checker. {metadata.doubt}")
        if metadata.split_subjects:
            doubts.append(SPLIT_SUBJECTS)
        elif metadata.threshold is None:
            doubts.append(
                f"This checker abstains on every question, because no threshold was shown to keep its error rate at "
                f"{metadata.max_error:g} or less. Train it with a higher answers.max_error, or on more questions."
            )
        if not getattr(metadata.trained_on, source):
            seen = (
                "the model's own answers"
                if source == "supplied_answers"
                else "answers that were written for it"
            )
            doubts.append(
                f"This checker was trained only on {seen}. It abstains on all others: p_correct may still rank them, "
                "but it is not calibrated."
            )
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=3)


def _texts(given: Sequence[str], what: str, may_be_empty: bool = False) -> list[str]:
    if isinstance(given, str | Mapping | pd.DataFrame) or not isinstance(given, Iterable):
        raise InputError(f"Pass the {what}s as a list of texts, not as a {type(given).__name__}.")
    texts = list(given)
    for number, text in enumerate(texts, 1):
        if (
            not isinstance(text, str)
            or not (text.strip() or may_be_empty)
            or re.search("[\ud800-\udfff]", text)
        ):
            raise InputError(f"{what.capitalize()} {number} is {text!r}; it must be valid text.")
    return [text.strip() for text in texts]
