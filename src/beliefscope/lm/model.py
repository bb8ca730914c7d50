"""The public face of a language model."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from beliefscope.errors import InputError
from beliefscope.lm.engine.anatomy import Anatomy
from beliefscope.lm.engine.drift import measure_drift, require_finite, sample_prompts, worst_drift
from beliefscope.lm.engine.drift_limit import drift_warning
from beliefscope.lm.engine.engine import Engine, Floats
from beliefscope.lm.engine.pooling import Span, with_span
from beliefscope.lm.engine.precision import NARROW
from beliefscope.lm.engine.selfcheck import packing_fault
from beliefscope.lm.engine.tokens import Encoder, token_span
from beliefscope.lm.loading import weights
from beliefscope.lm.loading.devices import dtype_name
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.safe_dtype import safe_identity
from beliefscope.lm.loading.snapshot import ModelState
from beliefscope.lm.loading.tokenizer import load_tokenizer
from beliefscope.lm.steering.exported import ExportedIntervention, require_own_weights
from beliefscope.lm.steering.weight_digests import has_weights, weight_digests
from beliefscope.sites import Intervention
from beliefscope.text.context import InContext, Statement, last_reply
from beliefscope.text.prompts import SLOT, Position

Conversation = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Activations:
    """One vector for each prompt and site, in float32."""

    residual: Floats  # [prompt, layer, d_model]
    # [prompt, layer, head, d_head]. A model without attention has no heads. In a hybrid model, whatever a layer
    # lacks, be it all its heads or part of their width, is NaN.
    heads: Floats


def start_engine(model: Any, pack_size: int | None = None) -> Engine:
    """Packed if the model passes the self-check, else padded, with a warning."""
    # On a CPU, larger packs gain nothing. A GPU needs large ones to stay busy.
    anatomy = Anatomy.of(model)
    engine = Engine(anatomy, packed=True, size=pack_size or (1024 if anatomy.device.type == "cpu" else 2048))
    if fault := packing_fault(engine):
        engine.packed = False
        warnings.warn(
            f"This {model.config.model_type} model cannot compute the shared openings of prompts once: {fault}. "
            "Using padded batches, which are exact but slower.",
            stacklevel=2,
        )
    return engine


class LanguageModel:
    """A decoder-only model whose activations can be read and steered. Make one with `load`."""

    def __init__(self, model: Any, tokenizer: Any, identity: Identity | None = None) -> None:
        self.model, self.tokenizer, self.identity = model, tokenizer, identity
        self._engine = start_engine(model)
        if model.dtype in NARROW:
            drift = worst_drift(measure_drift(self._engine, sample_prompts(Encoder(tokenizer))))
            if warning := drift_warning(dtype_name(model), *drift):
                warnings.warn(warning, stacklevel=2)
        # To tell later whether the identity still describes the model.
        self._as_loaded = ModelState.of(model, tokenizer) if identity else None
        self._digests = weight_digests(self._engine.anatomy) if identity else {}

    @classmethod
    def load(
        cls,
        name: str | PathLike[str],
        *,
        revision: str | None = None,
        dtype: str = "auto",
        device: str = "auto",
        device_map: Any = None,
        base: str | PathLike[str] | None = None,
    ) -> "LanguageModel":
        """`name` is a hub id or a folder. It may hold a PEFT adapter, and `base` then says where its base model is.

        By default: CUDA, MPS or the CPU; on CUDA the checkpoint's own dtype if its drift is small, else float32.
        """
        identity = weights.identify(str(name), revision, dtype, device, str(base) if base else None)
        if dtype == "auto":
            identity = safe_identity(identity, device, device_map)
        tokenizer = load_tokenizer(identity)
        return cls(weights.load_weights(identity, device, device_map=device_map), tokenizer, identity)

    def capture(
        self, prompts: Sequence[str | Conversation], spans: Sequence[Span] | None = None, pool: str = "last"
    ) -> Activations:
        """Prompts are tokenised as `tokenizer(prompt)` would.

        `spans` has a (start, end) in characters for each prompt, and is by default the whole prompt. `pool` takes
        the "last" token that overlaps the span, or the "mean" over all that do.

        A list of messages goes through the chat template. Its span is the last reply, without any reasoning.
        """
        if pool not in ("last", "mean"):
            raise InputError(f"pool is {pool!r}; allowed: last, mean.")
        sequences, anatomy = self._encode_for_capture(prompts, spans, pool), self._engine.anatomy
        shape = (len(sequences), len(anatomy.layers))
        widest = np.max([(0, 0), *(anatomy.shape(("heads", layer)) for layer in anatomy.heads)], axis=0)
        found = Activations(
            np.empty((*shape, anatomy.d_model), np.float32), np.full((*shape, *widest), np.nan, np.float32)
        )
        for part in self._engine.capture(sequences, anatomy.places(), label="capture"):
            for (kind, layer), values in part.activations.items():
                require_finite(self._engine, values)
                getattr(found, kind)[part.rows, layer, *map(slice, values.shape[1:])] = values
        return found

    def next_token_probabilities(
        self,
        prompts: Sequence[str],
        token_ids: Sequence[int],
        interventions: Sequence[Intervention] | None = None,
    ) -> Floats:
        """[intervention, prompt, token], from the softmax over the whole vocabulary.

        `Intervention({})` gives the unsteered model, and is the one intervention if none is given.
        """
        vocabulary = self._engine.anatomy.vocabulary
        if outside := [token for token in token_ids if not 0 <= token < vocabulary]:
            raise InputError(f"Token id {outside[0]} is outside the vocabulary of {vocabulary}.")
        edits = [Intervention({})] if interventions is None else interventions
        require_own_weights(self._engine.anatomy, edits)
        sequences = self._encode(prompts)
        for prompt in {
            edit.prompt for edit in edits if isinstance(edit, ExportedIntervention) and edit.prompt
        }:
            prompt.checker(self.tokenizer)(sequences)
        return self._engine.steer(sequences, [int(t) for t in token_ids], edits, "steer").after

    def _has_changed(self) -> bool:
        """Whether a sample of its layers' weights differs from when it was loaded, other than by a new dtype."""
        return not has_weights(self._engine.anatomy, self._digests)

    def _encode_for_capture(
        self, prompts: Sequence[str | Conversation], spans: Sequence[Span] | None, pool: str
    ) -> list[list[int]]:
        if isinstance(prompts, str):
            raise InputError("Pass a list of prompts, not one string.")
        given = list(prompts)
        texts = [own for own in given if isinstance(own, str)]
        if spans is not None and len(texts) < len(given):
            raise InputError("A conversation is read at its last reply, so `spans` can only go with texts.")
        is_plain = spans is None and pool == "last"
        of_texts = iter(self._encode(texts) if is_plain else self._encode_spans(texts, spans, pool))
        replies = [_reply(own, index) for index, own in enumerate(given) if not isinstance(own, str)]
        position: Position = "prompt_end" if pool == "last" else "statement_mean"
        of_replies = iter(Encoder(self.tokenizer).encode(SLOT, replies, position=position))
        return [next(of_texts if isinstance(own, str) else of_replies) for own in given]

    def _encode_spans(self, texts: list[str], spans: Sequence[Span] | None, pool: str) -> list[list[int]]:
        spans = [(0, len(text)) for text in texts] if spans is None else list(spans)
        if len(spans) != len(texts):
            raise InputError(
                f"There are {len(texts)} prompt(s) and {len(spans)} span(s); each prompt needs one."
            )
        sequences = []
        for index, (text, span) in enumerate(zip(texts, spans, strict=True)):
            is_pair = (
                hasattr(span, "__len__")
                and len(span) == 2
                and all(isinstance(edge, Integral) for edge in span)
            )
            if not is_pair or not 0 <= span[0] < span[1] <= len(text):
                raise InputError(
                    f"The span of prompt {index} is {span!r}; allowed: whole numbers (start, end) with "
                    f"0 ≤ start < end ≤ {len(text)}, its number of characters."
                )
            encoded = self.tokenizer(text, return_offsets_mapping=True)
            sequences.append(with_span(encoded.input_ids, token_span(encoded, text, span), pool))
        return sequences

    def _encode(self, prompts: Sequence[str]) -> list[list[int]]:
        if isinstance(prompts, str):
            raise InputError("Pass a list of prompts, not one string.")
        texts = list(prompts)
        if others := [own for own in texts if not isinstance(own, str)]:
            raise InputError(f"A prompt is of type {type(others[0]).__name__}; it must be text.")
        return self.tokenizer(texts).input_ids if texts else []


def _reply(conversation: object, index: int) -> Statement:
    """Without space at its end, which would be the token that is read."""
    if isinstance(conversation, Mapping):
        raise InputError("Pass a list of conversations, each a list of messages. For one, pass `[messages]`.")
    try:
        reply = last_reply(conversation)
    except InputError as error:
        raise InputError(f"Prompt {index} is not text, and {error}.") from None
    return reply.rstrip() if isinstance(reply, str) else InContext(reply.statement.rstrip(), reply.context)
