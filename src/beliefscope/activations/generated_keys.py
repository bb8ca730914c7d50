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

# Raise this when a change alters which tokens are an answer. Version 1 keyed a row by its prompt alone.
ENDING_VERSION = 2


@dataclass(kw_only=True)
class GeneratingWork(Work):
    """A written answer keeps its key. So does a row of version 1 that would be generated the same today."""

    end_tokens: Tokens
    tokens_name: str  # of the array that holds the generated tokens
    is_unchanged: Callable[[Tokens], bool]  # takes that array's row, as version 1 stored it

    @cached_property
    def keys(self) -> list[str]:
        by_prompt = [shards.row_key(sequence, span_of(sequence)) for sequence in self.sequences]
        written = {key for key, sequence in zip(by_prompt, self.sequences, strict=True) if span_of(sequence)}
        kept = written | set(self._unchanged(set(by_prompt) - written))
        rules = repr((ENDING_VERSION, sorted(self.end_tokens)))
        return [
            key if key in kept else hashlib.sha256(f"{key}{rules}".encode()).hexdigest()[: len(key)]
            for key in by_prompt
        ]

    def _unchanged(self, keys: set[str]) -> Iterator[str]:
        by_shard = defaultdict(list)
        for key, (shard, row) in self.pool.locate(keys, self.row_bytes).items():
            by_shard[shard].append((key, row))
        for shard, rows in by_shard.items():
            with shards.opened(self.pool.folder / shard) as file:
                tokens = file[self.tokens_name][:].astype(int)
            yield from (key for key, row in rows if self.is_unchanged(tokens[row].tolist()))
