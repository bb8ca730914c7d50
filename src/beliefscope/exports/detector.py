"""Score statements with the exported probe."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.corpus.english.sentences import sentence_spans
from beliefscope.corpus.files.texts import last_reply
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
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.model import LanguageModel
from beliefscope.probes.base import Floats
from beliefscope.sites import Site
from beliefscope.text.context import (
    InContext,
    Statement,
    extended,
    in_context,
    lead_in,
    parse_context,
    statements_of,
    text_of,
)

NO_SKILL = "no better than the base rate"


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

        Distrust a row whose `reason` is not empty. A DataFrame needs the column `statement`, and may have `context`.
        """
        if isinstance(statements, str):
            raise InputError("Pass a list of statements, not one string. `check` takes a paragraph.")
        if isinstance(statements, Mapping):
            raise InputError("Pass a list of statements or a DataFrame, not a dict.")
        if isinstance(statements, pd.DataFrame):
            rows = statements.rename(columns=lambda name: str(name).strip().casefold())
            if list(rows).count("statement") != 1 or list(rows).count("context") > 1:
                raise InputError("The DataFrame needs one column `statement`, and at most one `context`.")
            given = statements_of(rows)
        else:
            given = list(statements)
        for index, statement in enumerate(given):
            text = statement.statement if isinstance(statement, InContext) else statement
            if not isinstance(text, str) or not text.strip():
                raise InputError(f"Statement {index + 1} is {text!r}; it must be text.")
            _require_unicode(statement)
        return self._judged(given)

    def check(self, text_or_messages: str | Sequence[Mapping[str, str]]) -> pd.DataFrame:
        """As `score`, for each sentence of a paragraph, or of the last reply in a list of chat messages.

        A sentence is read after all that precedes it, which is computed once for all sentences.
        """
        try:
            is_prose = isinstance(text_or_messages, str) and isinstance(parse_context(text_or_messages), str)
            whole = str(text_or_messages) if is_prose else last_reply(text_or_messages)
        except InputError as error:
            raise InputError(f"`check` takes one text or one conversation, and {error}.") from None
        return self._judged(self._sentences(whole), were_split=True)

    def _sentences(self, statement: Statement) -> list[Statement]:
        """Its sentences, each in the context of what precedes it."""
        _require_unicode(statement)
        text, language = text_of(statement), next(iter(self._rater.screen.languages), "en")
        context = "" if isinstance(statement, str) else statement.context
        if not (spans := sentence_spans(text, language)):
            raise InputError("There is no sentence to check.")
        return [in_context(text[start:end], extended(context, text[:start].lstrip())) for start, end in spans]

    def _judged(self, statements: Sequence[Statement], were_split: bool = False) -> pd.DataFrame:
        if self._watches_model:
            require_unchanged(self._lm, self._metadata)
        table = self._rater.table(statements, *self._activations(statements))
        if were_split:  # a false sentence would be lost in its neighbour
            table.loc[(table["reason"] == "") & table["statement"].map(has_several_sentences), "reason"] = (
                SEVERAL
            )
        if self._metadata.verdict != "yes":
            warnings.warn(f"Do not rely on this detector. {self._metadata.reason}", stacklevel=3)
        return table if self._metadata.beats_base_rate else table.replace({"reason": {"": NO_SKILL}})

    def _activations(self, statements: Sequence[Statement]) -> tuple[Floats, Floats]:
        """Those of the probe's sites, side by side, and the residuals for the guard. One pass gives both."""
        metadata, count = self._metadata, len(statements)
        sites = list(map(parse_site, metadata.sites))
        guarded, engine = Site(sites[0].layer), self._lm._engine
        encoder = Encoder(self._lm.tokenizer, metadata.conversation_template)
        if metadata.strips_spaces:
            statements = [_with_text(own, text_of(own).strip()) for own in statements]
        if metadata.full_stop:
            statements = list(map(_with_full_stop, statements))
        sequences = [
            tokens
            for position in (metadata.position, metadata.guard_position)
            for tokens in encoder.encode(
                metadata.prompt, statements, chat=bool(metadata.chat_template), position=position
            )
        ]
        places = {site: (site.kind, site.layer) for site in (*sites, guarded)}
        found = {
            site: np.empty((2 * count, engine.anatomy.shape(at)[-1]), np.float32)
            for site, at in places.items()
        }
        for part in engine.capture(sequences, list(places.values()), label="score"):
            for site, at in places.items():
                values = part.activations[at]
                found[site][part.rows] = values if site.head is None else values[:, site.head]
        x = np.hstack([found[site][:count] for site in sites])
        return as_stored(x, metadata), as_stored(found[guarded][count:], metadata)


def _with_full_stop(statement: Statement) -> Statement:
    """A probe that never saw a statement without its full stop is thrown by one."""
    if re.search(ENDING, text := text_of(statement).rstrip()):
        return statement
    return _with_text(statement, f"{text}.")


def _with_text(statement: Statement, text: str) -> Statement:
    return text if isinstance(statement, str) else InContext(text, statement.context)


def _require_unicode(statement: Statement) -> None:
    if half := re.search("[\ud800-\udfff]", lead_in(statement) + text_of(statement)):
        raise InputError(f"The text holds {half[0]!a}, which is half of a character. Remove it.")
