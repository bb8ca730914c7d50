"""Score statements with the exported probe."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.corpus.english.markdown import prose_sentence_spans
from beliefscope.corpus.files.frames import as_frame
from beliefscope.errors import InputError
from beliefscope.exports.files import ENDING, parse_site
from beliefscope.exports.metadata import ProbeMetadata
from beliefscope.exports.opening import (
    Source,
    as_stored,
    matching_model,
    read_current,
    require_unchanged,
)
from beliefscope.exports.rater import Rater
from beliefscope.exports.screening import SEVERAL, has_several_sentences
from beliefscope.lm.engine.passage_tokens import encode_passage
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.engine.trie import Ints, Tokens, branches_of_one_trunk
from beliefscope.lm.model import LanguageModel
from beliefscope.probes.base import Floats
from beliefscope.sites import Site
from beliefscope.text.context import (
    InContext,
    Statement,
    last_reply,
    lead_in,
    parse_context,
    statements_of,
    text_of,
)
from beliefscope.text.passages import Passage
from beliefscope.text.reasoning import without_reasoning

NO_SKILL = "no better than the base rate"
NO_SENTENCE = "There is no sentence to check. Code, tables, headings and reasoning are not scored."
Prompts = Sequence[Sequence[Tokens]]  # [position, statement] for the probe, and for the guard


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
        """A row for each statement: `statement`, `p_true`, `far`, `logit` and `reason`.

        Distrust a row whose `reason` is not empty.
        A DataFrame or a Dataset needs the column `statement`, and may have `context`.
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
            _require_unicode(statement)
        metadata, chat = self._metadata, bool(self._metadata.chat_template)
        worded = [_with_text(own, self._wording(text_of(own))) for own in given]
        prompts = [
            self._encoder.encode(metadata.prompt, worded, chat=chat, position=position)
            for position in (metadata.position, metadata.guard_position)
        ]
        return self._with_doubts(self._rater.table(given, *self._activations([prompts])))

    def check(self, text_or_messages: str | Sequence[Mapping[str, Any]]) -> pd.DataFrame:
        """As `score`, for each sentence of a paragraph, or of the last reply in a list of chat messages.

        A sentence is read after all that precedes it, which is computed once for all sentences.
        Code, tables, headings and reasoning are not scored.
        """
        try:
            is_prose = isinstance(text_or_messages, str) and isinstance(parse_context(text_or_messages), str)
            whole = str(text_or_messages) if is_prose else last_reply(text_or_messages)
        except InputError as error:
            raise InputError(f"`check` takes one text or one conversation, and {error}.") from None
        if not (passage := self._passage(whole)).spans:
            raise InputError(NO_SENTENCE)
        return self._with_doubts(self._checked([passage], [self._prompts(passage)]))

    def _passage(self, statement: Statement) -> Passage:
        """Reasoning is taken out. Whatever else is not prose stays, as context for the sentences after it."""
        _require_unicode(statement)
        if (text := without_reasoning(text_of(statement))) is None:
            raise InputError("The text ends in unfinished reasoning, so there is no sentence to check.")
        context = "" if isinstance(statement, str) else statement.context
        return Passage(
            text, context, prose_sentence_spans(text, next(iter(self._rater.screen.languages), "en"))
        )

    def _prompts(self, passage: Passage) -> Prompts:
        metadata = self._metadata
        return encode_passage(
            self._encoder,
            metadata.prompt,
            passage,
            list(map(self._wording, passage.sentences)),
            chat=bool(metadata.chat_template),
            positions=(metadata.position, metadata.guard_position),
            check_lengths=self._lm._engine.check_lengths,
        )

    def _checked(self, passages: Sequence[Passage], prompts: Sequence[Prompts]) -> pd.DataFrame:
        """A row for each sentence of each passage."""
        sentences = [own for passage in passages for own in passage.sentences]
        by_text = [reason for passage in passages for reason in self._rater.screen.reasons(passage)]
        table = self._rater.screened_table(sentences, by_text, *self._activations(prompts))
        # A false sentence would be lost in its neighbour.
        table.loc[(table["reason"] == "") & table["statement"].map(has_several_sentences), "reason"] = SEVERAL
        return table

    def _with_doubts(self, table: pd.DataFrame) -> pd.DataFrame:
        if self._metadata.verdict != "yes":
            warnings.warn(f"Do not rely on this detector. {self._metadata.reason}", stacklevel=3)
        return table if self._metadata.beats_base_rate else table.replace({"reason": {"": NO_SKILL}})

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._lm.tokenizer, self._metadata.conversation_template)

    def _wording(self, text: str) -> str:
        """A probe that never saw a statement without its full stop is thrown by one."""
        text = text.strip() if self._metadata.strips_spaces else text
        needs_full_stop = self._metadata.full_stop and not re.search(ENDING, text.rstrip())
        return f"{text.rstrip()}." if needs_full_stop else text

    def _activations(self, prompts: Sequence[Prompts]) -> tuple[Floats, Floats]:
        """Those of the probe's sites, side by side, and the residuals for the guard. One pass gives both."""
        if self._watches_model:
            require_unchanged(self._lm, self._metadata)
        sites = list(map(parse_site, self._metadata.sites))
        guarded, engine = Site(sites[0].layer), self._lm._engine
        places = {site: (site.kind, site.layer) for site in (*sites, guarded)}
        count = sum(len(for_probe) for for_probe, _ in prompts)
        found = {
            site: np.empty((2 * count, engine.anatomy.shape(at)[-1]), np.float32)
            for site, at in places.items()
        }
        for rows, sequences in _captures(prompts, count):
            for part in engine.capture(sequences, list(places.values()), label="score"):
                for site, at in places.items():
                    values = part.activations[at]
                    found[site][rows[part.rows]] = values if site.head is None else values[:, site.head]
        x = np.hstack([found[site][:count] for site in sites])
        return as_stored(x, self._metadata), as_stored(found[guarded][count:], self._metadata)


def _captures(prompts: Sequence[Prompts], count: int) -> Iterator[tuple[Ints, list[Tokens]]]:
    """The sequences to capture together, with their rows: `count` for the probe, and then as many for the guard.

    A long passage goes alone, since its prompts share a trunk. All others go together, to fill the passes.
    """
    start, other_rows, others = 0, list[int](), list[Tokens]()
    for for_probe, for_guard in prompts:
        rows = [offset + start + row for offset in (0, count) for row in range(len(for_probe))]
        start += len(for_probe)
        if branches_of_one_trunk(for_probe):
            yield np.array(rows), [*for_probe, *for_guard]
        else:
            other_rows += rows
            others += [*for_probe, *for_guard]
    yield np.array(other_rows, dtype=np.int64), others


def _with_text(statement: Statement, text: str) -> Statement:
    return text if isinstance(statement, str) else InContext(text, statement.context)


def _require_unicode(statement: Statement) -> None:
    if half := re.search("[\ud800-\udfff]", lead_in(statement) + text_of(statement)):
        raise InputError(f"The text holds {half[0]!a}, which is half of a character. Remove it.")
