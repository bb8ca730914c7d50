"""Put questions to a model, or have it read answers that are already written. A run and the checker share this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.engine import Engine
from beliefscope.lm.engine.generation import NO_TOKEN, Ending
from beliefscope.lm.engine.pooling import Spanned, span_of
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.runners.jobs import Capture, Rows, collect, neighbours
from beliefscope.text.context import Context, InContext, Message, Statement, text_of
from beliefscope.text.prompts import QUESTION_SLOT, SLOT

CLOSING = " \t\r.,;:!\"'”’。，！"
# The arrays of the job `Answer`, beside the activations. The second has the log-probability and the number of tokens.
TOKENS, LIKELIHOOD = "tokens", "likelihood"


@dataclass(frozen=True)
class Questioner:
    """Turns questions into prompts, and generated tokens into answers."""

    encoder: Encoder
    prompt: str  # holds `slot`
    chat: bool
    max_tokens: int
    short: bool = True  # if so, an answer ends with its line, and its closing punctuation does not count
    slot: str = QUESTION_SLOT

    @cached_property
    def ending(self) -> Ending:
        """A special token ends any answer."""
        tokenizer = self.encoder.tokenizer
        special = {token for token, added in tokenizer.added_tokens_decoder.items() if added.special}
        texts = self.encoder.token_texts if self.short else []
        line_ends = [token for token, text in enumerate(texts) if "\n" in text]
        closers = [token for token, text in enumerate(texts) if not text.strip(CLOSING)]
        return Ending(self.max_tokens, sorted({*special, *tokenizer.all_special_ids, *line_ends}), closers)

    def prompts(self, questions: Sequence[Statement], opening: str = "") -> list[list[int]]:
        """With `opening`, the answer has been started with those words."""
        if opening:
            return self._continued(list(map(text_of, questions)), [opening] * len(questions))
        texts = [
            self._text(own) if isinstance(own, str) else InContext(self._text(own.statement), own.context)
            for own in questions
        ]
        return self.encoder.encode(SLOT, texts, chat=self.chat)

    def with_answers(self, questions: Sequence[str], answers: Sequence[str]) -> list[list[int]]:
        """Each has its answer's tokens as its span. Closing punctuation is left out, as it is for a generated one."""
        answers = [answer.rstrip(CLOSING) if self.short else answer for answer in answers]
        closers, sequences = set(self.ending.closers), list[list[int]]()
        for prompt, whole in zip(self.prompts(questions), self._continued(questions, answers), strict=True):
            # The answer's first token may swallow the end of the prompt.
            start = next(
                (at for at, (a, b) in enumerate(zip(prompt, whole, strict=False)) if a != b), len(prompt)
            )
            end = len(whole)
            while end > start and whole[end - 1] in closers:
                end -= 1
            sequences.append(Spanned(whole[:end], (start, end)))
        return sequences

    def decode(self, tokens: NDArray[Any]) -> list[str]:
        """The text of each answer, from the array called TOKENS."""
        return [
            self.encoder.tokenizer.decode(row[row != NO_TOKEN].astype(int).tolist()).strip() for row in tokens
        ]

    def _text(self, question: str) -> str:
        return self.prompt.replace(self.slot, question)

    def _continued(self, questions: Sequence[str], answers: Sequence[str]) -> list[list[int]]:
        def context(question: str) -> Context:
            return (Message("user", self._text(question)),) if self.chat else self._text(question)

        pairs = zip(questions, answers, strict=True)
        return self.encoder.encode(SLOT, [InContext(answer, context(question)) for question, answer in pairs])


@dataclass(frozen=True)
class Answer:
    """A job that generates an answer to each prompt. A prompt with a span holds its answer already, and is only read."""

    ending: Ending
    before: Mapping[str, Place]  # by the name of the array: what is read just before the answer
    after: Mapping[str, Place]  # and at its last token
    prefix: str = ""  # put before the array names TOKENS and LIKELIHOOD
    seed: int | None = None  # with one, answers are sampled at temperature 1

    def __call__(self, engine: Engine, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        is_written = np.array([span_of(sequence) is not None for sequence in sequences], dtype=bool)
        for chosen, method in ((~is_written, self._generated), (is_written, self._read)):
            if len(rows := np.flatnonzero(chosen)):
                for own, arrays in method(engine, [sequences[row] for row in rows.tolist()], label):
                    yield rows[own], arrays

    def _generated(self, engine: Engine, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        places = list(dict.fromkeys([*self.before.values(), *self.after.values()]))
        for rows, found in engine.generate(sequences, self.ending, places, self.seed, label):
            arrays: dict[str, NDArray[Any]] = {name: found.before[at] for name, at in self.before.items()}
            arrays |= {name: found.after[at] for name, at in self.after.items()}
            likelihood = np.column_stack([found.log_probability, found.length])
            yield rows, arrays | {self.prefix + TOKENS: found.tokens, self.prefix + LIKELIHOOD: likelihood}

    def _read(self, engine: Engine, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        capture = Capture({**self.before, **self.after})
        for rows, chunk in neighbours(sequences, engine.size // 8 + 1):
            starts, ends = np.array([span_of(sequence) for sequence in chunk]).T
            # Each sequence is read twice: up to its answer, and whole. `list` drops the span, which would be pooled.
            prompts = [sequence[:start] for sequence, start in zip(chunk, starts, strict=True)]
            found = collect(capture(engine, [*prompts, *map(list, chunk)], label)) if capture.places else {}
            arrays = {name: found[name][: len(rows)] for name in self.before}
            arrays |= {name: found[name][len(rows) :] for name in self.after}
            likelihood = np.column_stack([engine.log_probabilities(chunk), ends - starts])
            tokens = np.full((len(rows), self.ending.limit), NO_TOKEN)
            yield rows, arrays | {self.prefix + TOKENS: tokens, self.prefix + LIKELIHOOD: likelihood}
