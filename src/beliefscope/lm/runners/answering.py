"""Put questions to a model, or have it read answers that are already written. A run and the checker share this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.endings import Ending, Progress
from beliefscope.lm.engine.engine import Engine
from beliefscope.lm.engine.generation import NO_TOKEN
from beliefscope.lm.engine.pooling import Spanned, span_of
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.runners.jobs import Capture, Rows, collect, neighbours
from beliefscope.sites import Intervention
from beliefscope.text.context import Context, InContext, Statement, text_of
from beliefscope.text.messages import Message
from beliefscope.text.prompts import QUESTION_SLOT, SLOT, TURN_SLOT
from beliefscope.text.reasoning import after_reasoning, has_reasoning_mark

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
        """An end token or a special token ends any answer. Only an end token ends reasoning."""
        encoder, texts = self.encoder, self.encoder.token_texts
        # Of a token with a line break, only what precedes the break belongs to a short answer.
        kept = {token: text.partition("\n")[0] for token, text in enumerate(texts) if self.short}
        breaks = {token for token, text in kept.items() if text != texts[token]}
        finals = {token for token in breaks if kept[token].strip()}
        return Ending(
            self.max_tokens,
            stops=sorted(encoder.reply_stops | (breaks - finals)),
            closers=[token for token, text in kept.items() if not text.strip(CLOSING)],
            finals=sorted(finals),
            ends=sorted({*encoder.end_tokens, encoder.tokenizer.eos_token_id} - {None}),
            texts=texts,
        )

    def prompts(self, questions: Sequence[Statement], opening: str = "") -> list[list[int]]:
        """With `opening`, the answer has been started with those words."""
        if opening:
            return self._continued(list(map(text_of, questions)), [opening] * len(questions))
        texts = [
            self._text(own) if isinstance(own, str) else InContext(self._text(own.statement), own.context)
            for own in questions
        ]
        template = TURN_SLOT + SLOT if self.prompt.startswith(TURN_SLOT) else SLOT
        return self._without_thinking.encode(template, texts, chat=self.chat)

    def with_answers(self, questions: Sequence[str], answers: Sequence[str]) -> list[list[int]]:
        """Each has its answer's tokens as its span. Reasoning and closing punctuation are left out."""
        answers = [after_reasoning(answer) or "" for answer in answers]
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
        """The text of each answer, from the array called TOKENS. A short one is without its reasoning.

        Unfinished reasoning is given as it is, with its opening mark, so that it cannot be taken for an answer.
        """
        texts = [self._whole(row.tolist()) for row in tokens]
        if not self.short:
            return texts
        replies = zip(texts, map(after_reasoning, texts), strict=True)
        return [text if reply is None else reply.partition("\n")[0].strip() for text, reply in replies]

    def were_cut(self, tokens: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each answer reached the limit on tokens before it ended."""
        is_cut = tokens[:, -1] != NO_TOKEN
        for row in np.flatnonzero(is_cut):
            progress = Progress(self.ending)
            is_cut[row] = (
                all(map(progress.add, tokens[row].astype(int).tolist())) and not progress.is_finished
            )
        return is_cut

    def ends_as_in_version_1(self, tokens: Tokens) -> bool:
        """Whether an answer is the same if every special token and line break ends it, and nothing else does.

        `tokens` were generated by that rule. The token that ended them is not known.
        """
        if has_reasoning_mark(self._whole(tokens)) or not set(tokens).isdisjoint(self.encoder.end_tokens):
            return False
        has_the_same_stops = (
            not self.ending.finals and self.encoder.special_tokens <= self.encoder.reply_stops
        )
        return has_the_same_stops or tokens[-1] != NO_TOKEN

    def _whole(self, tokens: Tokens) -> str:
        return self.encoder.tokenizer.decode([int(token) for token in tokens if token != NO_TOKEN]).strip()

    @cached_property
    def _without_thinking(self) -> Encoder:
        """Some chat templates open reasoning for the reply, although they are asked not to."""
        return replace(self.encoder, closes_reasoning=True)

    def _text(self, question: str) -> str:
        return self.prompt.removeprefix(TURN_SLOT).replace(self.slot, question)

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
    intervention: Intervention | None = None  # made at every position, while generating

    def __call__(self, engine: Engine, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        is_written = np.array([span_of(sequence) is not None for sequence in sequences], dtype=bool)
        for chosen, method in ((~is_written, self._generated), (is_written, self._read)):
            if len(rows := np.flatnonzero(chosen)):
                for own, arrays in method(engine, [sequences[row] for row in rows.tolist()], label):
                    yield rows[own], arrays

    def _generated(self, engine: Engine, sequences: Sequence[Tokens], label: str) -> Iterator[Rows]:
        places = list(dict.fromkeys([*self.before.values(), *self.after.values()]))
        for rows, found in engine.generate(
            sequences, self.ending, places, self.seed, label, self.intervention
        ):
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
