"""Score statements with the exported probe."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.corpus.english.contexts import as_judged, with_full_stop
from beliefscope.corpus.english.markdown import prose_sentence_spans
from beliefscope.corpus.files.frames import as_frame
from beliefscope.errors import InputError
from beliefscope.exports.files import parse_site
from beliefscope.exports.metadata import ProbeMetadata
from beliefscope.exports.opening import (
    Source,
    as_stored,
    matching_model,
    read_current,
    require_unchanged,
)
from beliefscope.exports.rater import UNSURE, Rater
from beliefscope.exports.watching import Sentence, Watcher
from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.greedy import end_tokens
from beliefscope.lm.engine.passage_tokens import encode_passage
from beliefscope.lm.engine.prefix_cache import PrefixCache
from beliefscope.lm.engine.streaming import stream
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.engine.trie import Branch, Ints, Tokens
from beliefscope.lm.model import LanguageModel
from beliefscope.probes.base import Floats
from beliefscope.text.context import (
    InContext,
    Statement,
    last_reply,
    parse_context,
    require_unicode,
    statements_of,
    text_of,
)
from beliefscope.text.messages import Message
from beliefscope.text.passages import Passage
from beliefscope.text.reasoning import without_reasoning

NO_SKILL = "no better than the base rate"
NO_SENTENCE = "There is no sentence to check. Code, tables, headings and reasoning are not scored."
Prompts = Sequence[Tokens]


@dataclass(frozen=True)
class Detector:
    """A calibrated probe together with the model that it was trained on."""

    about: Mapping[str, Any]  # the export's JSON: model, revision, site, prompt and held-out figures
    _metadata: ProbeMetadata
    _rater: Rater
    _lm: LanguageModel
    _watches_model: bool = False  # if the user holds the model too, they may change it

    @classmethod
    def load(
        cls, path: Source, model: Source | LanguageModel | None = None, *, force: bool = False
    ) -> "Detector":
        """`path` is `reports/exports/<model>/probe`. Give `model` if it is loaded already or has moved.

        With `force`, that model may have other weights or another dtype than the probe was trained on.
        """
        export = read_current(path, ProbeMetadata)
        try:
            rater = Rater.from_export(export.metadata, export.arrays)
        except KeyError as error:
            raise InputError(f"{path} is not an exported probe: it has no {error}.") from None
        lm = matching_model(export.metadata, model, force=force)
        return cls(export.about, export.metadata, rater, lm, isinstance(model, LanguageModel) and not force)

    def score(self, statements: Sequence[str] | pd.DataFrame) -> pd.DataFrame:
        """A row for each statement: `statement`, `p_true`, `logit` and `reason`.

        A row is judged if its `reason` is empty. With any reason but "unsure", it has no `p_true`.
        A DataFrame or a Dataset needs the column `statement`, and may have `context`. Its index is kept.
        """
        if isinstance(statements, str):
            raise InputError("Pass a list of statements, not one string. `check` takes a paragraph.")
        frame = as_frame(statements)
        if isinstance(statements, Mapping):
            raise InputError("Pass a list of statements or a DataFrame, not a dict.")
        if frame is not None:
            rows = frame.rename(columns=lambda name: str(name).strip().casefold())
            if list(rows).count("statement") != 1 or list(rows).count("context") > 1:
                raise InputError("The table needs one column `statement`, and at most one `context`.")
            given = statements_of(rows)
        else:
            given = list(statements)
        for index, statement in enumerate(given):
            text = statement.statement if isinstance(statement, InContext) else statement
            if not isinstance(text, str) or not text.strip():
                raise InputError(f"Statement {index + 1} is {text!r}; it must be text.")
            require_unicode(statement)
        self._warn()
        table = self._with_skill(self._rater.table(given, self._activations([self._encode(given)])))
        return table if frame is None else table.set_axis(frame.index)

    def check(self, text_or_messages: str | Sequence[Mapping[str, Any]]) -> pd.DataFrame:
        """As `score`, for each sentence of a paragraph, or of the last reply in a list of chat messages.

        What precedes a sentence is its context. Code, tables, headings and reasoning are not scored.
        """
        try:
            is_prose = isinstance(text_or_messages, str) and isinstance(parse_context(text_or_messages), str)
            whole = str(text_or_messages) if is_prose else last_reply(text_or_messages)
        except InputError as error:
            raise InputError(f"`check` takes one text or one conversation, and {error}.") from None
        if not (passage := self._passage(whole)).spans:
            raise InputError(NO_SENTENCE)
        prompts = self._prompts(passage)
        self._warn()
        return self._checked([passage], [prompts])

    def watch(
        self, messages: str | Sequence[Mapping[str, Any]], max_new_tokens: int = 200, **options: Any
    ) -> Iterator[Sentence]:
        """Has the model write its next reply, and yields each sentence as it ends, scored as by `check`.

        A text is taken as the user's message. `options` go to the model's `generate`. The model writes only while
        you ask for the next sentence, so leaving the loop stops it.
        """
        if not isinstance(max_new_tokens, int) or max_new_tokens < 1:
            raise InputError(f"max_new_tokens is {max_new_tokens!r}; allowed: a whole number from 1.")
        turns = parse_context(messages)
        if isinstance(turns, str) and turns.strip():
            turns = (Message("user", turns),)
        if isinstance(turns, str) or (turns[-1].role == "assistant"):
            raise InputError(
                "`watch` takes a text, or a list of messages that ends before the assistant's reply."
            )
        require_unicode(InContext("", turns))
        prompt, cache = (
            self._encoder.encode_conversation(turns),
            PrefixCache(self._lm._engine, set(self._places)),
        )
        # The longest prompt for judging holds the conversation and the whole reply.
        (judging,) = self._encode([InContext(".", turns)])
        self._lm._engine.check_lengths([len(prompt), len(judging)], room=max_new_tokens)
        self._require_own_model()
        self._warn()

        def decode(tokens: Tokens) -> str:
            return self._lm.tokenizer.decode(
                [token for token in tokens if token not in self._encoder.reply_stops]
            )

        def split(reply: str) -> Passage | None:
            return None if without_reasoning(reply) is None else self._passage(InContext(reply, turns))

        def score(passage: Passage, index: int) -> pd.Series:
            statement = passage.statement(index, passage.sentences[index])
            x = self._side_by_side(cache.capture(self._encode([statement])[0]))
            return self._with_skill(self._rater.table([statement], x)).iloc[0]

        options = {"tokenizer": self._lm.tokenizer} | options  # for `stop_strings`
        steps = stream(self._lm.model, prompt, max_new_tokens=max_new_tokens, **options)
        return Watcher(decode, split, score).sentences(steps)

    def _passage(self, statement: Statement) -> Passage:
        """Reasoning is taken out. Whatever else is not prose stays, as context for the sentences after it."""
        require_unicode(statement)
        if (text := without_reasoning(text_of(statement))) is None:
            raise InputError("The text ends in unfinished reasoning, so there is no sentence to check.")
        context = "" if isinstance(statement, str) else statement.context
        return Passage(
            text, context, prose_sentence_spans(text, next(iter(self._rater.screen.languages), "en"))
        )

    def _encode(self, statements: Sequence[Statement]) -> Prompts:
        metadata = self._metadata
        judged = (as_judged(own, metadata.whole_context) for own in statements)
        worded = [_with_text(own, self._wording(text_of(own))) for own in judged]
        chat = bool(metadata.chat_template)
        return self._encoder.encode(metadata.prompt, worded, chat=chat, position=metadata.position)

    def _prompts(self, passage: Passage) -> Prompts:
        metadata = self._metadata
        if not metadata.whole_context:
            prompts = [self._encode([passage.statement(*own)])[0] for own in enumerate(passage.sentences)]
            self._lm._engine.check_lengths(list(map(len, prompts)))
            return prompts
        return encode_passage(
            self._encoder,
            metadata.prompt,
            passage,
            list(map(self._wording, passage.sentences)),
            chat=bool(metadata.chat_template),
            position=metadata.position,
            check_lengths=self._lm._engine.check_lengths,
        )

    def _checked(self, passages: Sequence[Passage], prompts: Sequence[Prompts]) -> pd.DataFrame:
        """A row for each sentence of each passage."""
        sentences = [own for passage in passages for own in passage.sentences]
        by_text = [reason for passage in passages for reason in self._rater.screen.reasons(passage)]
        return self._with_skill(self._rater.screened_table(sentences, by_text, self._activations(prompts)))

    def _warn(self) -> None:
        if self._metadata.doubt:
            warnings.warn(f"Do not rely on this detector. {self._metadata.doubt}", stacklevel=3)

    def _with_skill(self, table: pd.DataFrame) -> pd.DataFrame:
        """A detector that has shown no skill gives no probability."""
        if self._metadata.beats_base_rate:
            return table
        return table.assign(p_true=np.nan, reason=table["reason"].replace(["", UNSURE], NO_SKILL))

    def _require_own_model(self) -> None:
        if self._watches_model:
            require_unchanged(self._lm, self._metadata)

    @cached_property
    def _encoder(self) -> Encoder:
        template = self._metadata.conversation_template
        return Encoder(self._lm.tokenizer, template, end_tokens(self._lm.model.generation_config))

    @cached_property
    def _places(self) -> list[Place]:
        return [(site.kind, site.layer) for site in map(parse_site, self._metadata.sites)]

    def _wording(self, text: str) -> str:
        """A probe that never saw a statement without its full stop is thrown by one."""
        text = text.strip() if self._metadata.strips_spaces else text
        return with_full_stop(text) if self._metadata.full_stop else text

    def _activations(self, prompts: Sequence[Prompts]) -> Floats:
        self._require_own_model()
        x = np.empty((sum(map(len, prompts)), len(self._rater.no_claim.weight)), np.float32)
        for rows, sequences in _captures(prompts):
            for part in self._lm._engine.capture(sequences, set(self._places), label="score"):
                x[rows[part.rows]] = self._side_by_side(part.activations)
        return x

    def _side_by_side(self, activations: Mapping[Place, Floats]) -> Floats:
        """[prompt, dim] those of the probe's sites."""
        each = [
            activations[place] if site.head is None else activations[place][:, site.head]
            for site, place in zip(map(parse_site, self._metadata.sites), self._places, strict=True)
        ]
        return as_stored(np.hstack(each), self._metadata)


def _captures(prompts: Sequence[Prompts]) -> Iterator[tuple[Ints, Prompts]]:
    """The sequences to capture together, with their rows.

    The branches of a long passage go alone, since they share a trunk. All others go together, to fill the passes.
    """
    by_trunk = defaultdict(list)
    for row, own in enumerate(chain(*prompts)):
        by_trunk[id(own.trunk) if isinstance(own, Branch) else None].append((row, own))
    for together in by_trunk.values():
        yield np.array([row for row, _ in together]), [own for _, own in together]


def _with_text(statement: Statement, text: str) -> Statement:
    return text if isinstance(statement, str) else InContext(text, statement.context)
