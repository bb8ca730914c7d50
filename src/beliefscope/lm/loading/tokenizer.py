"""Load a model's tokenizer, and check it against the file that it comes from."""

import warnings
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerFast
from transformers.utils import cached_file

from beliefscope.errors import InputError
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.loading.sources import explained, source

SAMPLES = [
    "The city of Lyon is in France. This sentence is:",
    "Is 1,024 > 7?\nAnswer: True",
    "Zürich isn't 東京.",
]


def load_tokenizer(identity: Identity) -> Any:
    """An adapter's own, if it was saved with one, and else its base's."""
    with explained(identity, "tokenizer"):
        part = next((p for p in identity.parts[:-1] if _file(p, "tokenizer_config.json")), identity.parts[-1])
        # With mistral-common installed, a tekken.json would get a tokenizer that has no offsets and no template.
        tokenizer = AutoTokenizer.from_pretrained(**source(part), mistral_format=False)
        if (path := _file(part, "tokenizer.json")) and not _agrees(tokenizer, path):
            warnings.warn(
                f"{type(tokenizer).__name__} splits text differently from the tokenizer.json of {part.model}. "
                "The file's own rules are used, so token ids differ from those of AutoTokenizer.",
                stacklevel=2,
            )
            specials = {role: token for role, token in tokenizer.special_tokens_map.items() if token}
            tokenizer = PreTrainedTokenizerFast.from_pretrained(**source(part), **specials)
        if not path and tokenizer.bos_token is None and _file(part, "tekken.json"):
            # Converted from that file alone, it lacks the BOS with which Mistral's own tokenizer starts every text.
            tokenizer.add_special_tokens({"bos_token": "<s>", "eos_token": "</s>"})
            tokenizer.add_bos_token = True
    if not set(tokenizer("a b", add_special_tokens=False).input_ids) - set(tokenizer.all_special_ids):
        raise InputError(
            f"The model {identity.model!r} has no usable tokenizer. Save one beside its weights."
        )
    return tokenizer


def _agrees(tokenizer: Any, path: Path) -> bool:
    """A tokenizer's class rebuilds it from the vocabulary alone, with the class's own rules for spaces."""
    stored = Tokenizer.from_file(str(path))
    stored.no_padding()
    stored.no_truncation()
    expected = [stored.encode(text, add_special_tokens=False).ids for text in SAMPLES]
    return tokenizer(SAMPLES, add_special_tokens=False).input_ids == expected


def _file(part: Identity, name: str) -> Path | None:
    revision = source(part)["revision"]
    lenient = {
        "_raise_exceptions_for_missing_entries": False,
        "_raise_exceptions_for_connection_errors": False,
    }
    found = cached_file(part.model, name, revision=revision, **lenient)
    return Path(found) if found else None
