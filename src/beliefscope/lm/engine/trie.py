"""Token sequences as a trie, so that each distinct prefix is computed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Tokens = Sequence[int]


@dataclass(frozen=True)
class Trie:
    """Nodes in depth-first order, in which a node's descendants are the run of nodes that follows it."""

    token: Ints  # [node]
    position: Ints  # [node]
    subtree_end: Ints  # [node] one past its last descendant
    order: Ints  # [sequence] the sequences' indices, sorted by their tokens
    last: Ints  # [sequence] the final node of each sequence, listed as in `order`, so it never decreases

    @classmethod
    def of(cls, sequences: Sequence[Tokens]) -> "Trie":
        order = sorted(range(len(sequences)), key=lambda index: list(sequences[index]))
        token: list[int] = []
        position: list[int] = []
        subtree_end: list[int] = []
        last: list[int] = []
        path: list[int] = []  # the nodes of the previous sequence
        for index in order:
            sequence = sequences[index]
            shared, most = 0, min(len(path), len(sequence))
            while shared < most and token[path[shared]] == sequence[shared]:
                shared += 1
            for node in path[shared:]:
                subtree_end[node] = len(token)
            path[shared:] = range(len(token), len(token) + len(sequence) - shared)
            token += sequence[shared:]
            position += range(shared, len(sequence))
            subtree_end += [0] * (len(sequence) - shared)
            last.append(path[-1])
        for node in path:
            subtree_end[node] = len(token)
        return cls(*(np.array(a, dtype=np.int64) for a in (token, position, subtree_end, order, last)))

    def packs(self, size: int) -> Iterator[tuple[Ints, slice]]:
        """Runs of at most `size` nodes, each with the slice of `order` that ends in it.

        A run stops at the end of a sequence, so a sequence longer than `size` gets a longer run.
        """
        node = first = 0
        while first < len(self.last):
            stop = int(np.searchsorted(self.last, max(node + size - 1, self.last[first]), side="right"))
            yield np.arange(node, self.last[stop - 1] + 1), slice(first, stop)
            node, first = self.last[stop - 1] + 1, stop

    def sees(self, queries: Ints, keys: Ints) -> NDArray[np.bool_]:
        """[query, key]: whether the key is the query or one of its ancestors."""
        return (keys <= queries[:, None]) & (queries[:, None] < self.subtree_end[keys])
