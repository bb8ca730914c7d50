"""The keys of generated rows, which depend on where an answer ends as well as on its prompt."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from beliefscope.activations import shards
from beliefscope.activations.work import Work
from beliefscope.lm.engine.pooling import span_of
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.runners.answering import LIKELIHOOD, TOKENS

# Raise this when a change alters which tokens are an answer. Version 1 keyed a row by its prompt alone.
# Versions 1 and 2 stopped at a line break before any text, so their empty answers are never reused.
ENDING_VERSION = 3


@dataclass(kw_only=True)
class GeneratingWork(Work):
    """A written answer keeps its key. So does a row of an earlier version that would be generated the same today."""

    end_tokens: Tokens
    tokens_name: str  # of the array that holds the generated tokens
    is_unchanged: Callable[[Tokens], bool]  # takes that array's row, as version 1 stored it

    @cached_property
    def keys(self) -> list[str]:
        by_prompt = [shards.row_key(sequence, span_of(sequence)) for sequence in self.sequences]
        written = {key for key, sequence in zip(by_prompt, self.sequences, strict=True) if span_of(sequence)}
        kept = written | set(self._unchanged(set(by_prompt) - written, self.is_unchanged))
        second = {key: self._key(key, 2) for key in by_prompt if key not in kept}
        kept |= set(self._unchanged(set(second.values()), lambda _: True))
        return [
            next((own for own in (key, second.get(key, key)) if own in kept), self._key(key, ENDING_VERSION))
            for key in by_prompt
        ]

    def _key(self, by_prompt: str, version: int) -> str:
        rules = repr((version, sorted(self.end_tokens)))
        return hashlib.sha256(f"{by_prompt}{rules}".encode()).hexdigest()[: len(by_prompt)]

    def _unchanged(self, keys: set[str], is_unchanged: Callable[[Tokens], bool]) -> Iterator[str]:
        by_shard = defaultdict(list)
        for key, (shard, row) in self.pool.locate(keys, self.row_bytes).items():
            by_shard[shard].append((key, row))
        for shard, rows in by_shard.items():
            with shards.opened(self.pool.folder / shard) as file:
                tokens = file[self.tokens_name][:].astype(int)
                lengths = file[self.tokens_name.removesuffix(TOKENS) + LIKELIHOOD][:][:, 1]
            yield from (key for key, row in rows if lengths[row] and is_unchanged(tokens[row].tolist()))
