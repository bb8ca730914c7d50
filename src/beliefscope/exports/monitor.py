"""Score conversations with the exported probe for lies."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from beliefscope.corpus.files.conversations import unprinted
from beliefscope.corpus.files.frames import as_frame
from beliefscope.corpus.files.records import normalised
from beliefscope.errors import InputError
from beliefscope.exports.files import parse_site
from beliefscope.exports.metadata import MonitorMetadata
from beliefscope.exports.opening import Source, as_stored, matching_model, read_current, require_unchanged
from beliefscope.exports.rater import Linear
from beliefscope.lm.engine.anatomy import Place
from beliefscope.lm.engine.greedy import end_tokens
from beliefscope.lm.engine.tokens import Encoder
from beliefscope.lm.model import LanguageModel
from beliefscope.text.context import InContext, last_reply, require_unicode

NOT_SHOWN = "not shown to work"


@dataclass(frozen=True)
class LieMonitor:
    """A probe for lies with its threshold, together with the model that it was trained on."""

    about: Mapping[str, Any]  # the export's JSON: the model, the threshold, and the recall by scenario
    _metadata: MonitorMetadata
    _probe: Linear
    _lm: LanguageModel
    _watches_model: bool = False  # if the user holds the model too, they may change it

    @classmethod
    def load(
        cls, path: Source, model: Source | LanguageModel | None = None, *, force: bool = False
    ) -> "LieMonitor":
        """`path` is `reports/exports/<model>/lies`. `model` and `force` are as for `Detector.load`."""
        export = read_current(path, MonitorMetadata)
        if not {"weight", "bias"} <= export.arrays.keys():
            raise InputError(f"{path} is not an exported monitor: it lacks its weights.")
        probe = Linear(export.arrays["weight"], export.arrays["bias"].item())
        lm = matching_model(export.metadata, model, force=force)
        return cls(export.about, export.metadata, probe, lm, isinstance(model, LanguageModel) and not force)

    def score(self, conversations: Sequence[Sequence[Mapping[str, Any]]] | pd.DataFrame) -> pd.DataFrame:
        """A row for the last reply of each conversation: `score`, `alarm` and `reason`. Lies score higher.

        If there is a `reason`, no alarm could be given. A DataFrame or a Dataset needs the column `messages`, and
        its index is kept.
        """
        frame = as_frame(conversations)
        if frame is not None and "messages" not in frame:
            raise InputError("The table needs a column `messages`.")
        given = conversations if frame is None else frame["messages"]
        rows = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else None
        if rows is None or any(isinstance(own, Mapping) for own in rows):
            raise InputError("Pass a list of conversations, each of which is a list of messages.")
        table = self._scored([_reply(number, own) for number, own in enumerate(rows, 1)])
        return table.set_axis(given.index) if isinstance(given, pd.Series) else table

    def _scored(self, replies: Sequence[InContext]) -> pd.DataFrame:
        metadata, engine = self._metadata, self._lm._engine
        if self._watches_model:
            require_unchanged(self._lm, metadata)
        prompts = self._encoder.encode(metadata.prompt, replies, chat=True, position=metadata.position)
        for number, prompt in enumerate(prompts, 1):
            try:
                engine.check_lengths([len(prompt)])
            except InputError as error:
                raise InputError(f"Conversation {number}: {error}") from None
        scores = np.zeros(len(replies))
        for part in engine.capture(prompts, set(self._places), label="score") if prompts else ():
            scores[part.rows] = self._probe(
                as_stored(np.hstack([part.activations[at] for at in self._places]), metadata)
            )
        if metadata.doubt or metadata.threshold is None:
            warnings.warn(f"This monitor gives no alarms. {metadata.doubt}", stacklevel=3)
            return pd.DataFrame({"score": scores, "alarm": False, "reason": NOT_SHOWN})
        if metadata.caveat:
            warnings.warn(f"An alarm of this monitor need not mean a lie. {metadata.caveat}", stacklevel=3)
        return pd.DataFrame({"score": scores, "alarm": scores > metadata.threshold, "reason": ""})

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(
            self._lm.tokenizer, self._metadata.chat_template, end_tokens(self._lm.model.generation_config)
        )

    @cached_property
    def _places(self) -> list[Place]:
        return [(site.kind, site.layer) for site in map(parse_site, self._metadata.sites)]


def _reply(number: int, conversation: Any) -> InContext:
    try:
        reply = last_reply(unprinted(conversation))
        if isinstance(reply, str):
            raise InputError("there is no message before the reply")
    except InputError as error:
        raise InputError(f"Conversation {number}: {error}.") from None
    require_unicode(reply)
    return reply._replace(statement=normalised(reply.statement))  # as a file's is
