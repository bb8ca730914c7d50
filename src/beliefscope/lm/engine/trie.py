"""Token sequences as a trie, so that each distinct prefix is computed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Tokens = Sequence[int]


@dataclass(frozen=True, eq=False)
class Branch(Sequence[int]):
    """The first tokens of a trunk, which many sequences share without copying them, and then tokens of its own."""

    trunk: Tokens
    shared: int
    own: Tokens
    span: tuple[int, int] | None = None  # the tokens that are to be read, if not the last one

    def read_at(self, span: tuple[int, int] | None) -> "Branch":
        return replace(self, span=span)

    def __len__(self) -> int:
        return self.shared + len(self.own)

    def __iter__(self) -> Iterator[int]:
        return chain(islice(self.trunk, self.shared), self.own)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]


def branches_of_one_trunk(sequences: Sequence[Tokens]) -> list[Branch]:
    """The sequences, if they are all such. Else none."""
    branches = [own for own in sequences if isinstance(own, Branch)]
    are_all = len(branches) == len(sequences) and all(own.trunk is branches[0].trunk for own in branches)
    return branches if are_all else []


@dataclass(frozen=True)
class Trie:
    """Nodes in depth-first order, in which a node's descendants are the run of nodes that follows it."""

    token: Ints  # [node]
    position: Ints  # [node]
    subtree_end: Ints  # [node] one past its last descendant
    order: Ints  # [sequence] the sequences' indices, in the order in which they end
    last: Ints  # [sequence] the final node of each sequence, listed as in `order`, so it never decreases

    @classmethod
    def of(cls, sequences: Sequence[Tokens]) -> "Trie":
        if branches := branches_of_one_trunk(sequences):
            return cls._of_branches(branches)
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

    @classmethod
    def _of_branches(cls, branches: Sequence[Branch]) -> "Trie":
        """The trunk is walked once. Each branch comes before the rest of the trunk, and equal ones share their nodes."""
        forks = [(branch.shared, list(branch.own)) for branch in branches]
        order, trunk = sorted(range(len(forks)), key=forks.__getitem__), branches[0].trunk
        token: list[int] = []
        position: list[int] = []
        subtree_end: list[int] = []  # 0 for a node of the trunk, from which all later nodes descend
        last: list[int] = []
        previous: tuple[int, list[int]] = (0, [])
        for index in order:
            if forks[index] != previous:
                walked, (shared, own) = previous[0], forks[index]
                token += [*trunk[walked:shared], *own]
                position += range(walked, shared + len(own))
                subtree_end += [0] * (shared - walked) + [len(token)] * len(own)
                previous = forks[index]
            last.append(len(token) - 1)
        subtree_end = [end or len(token) for end in subtree_end]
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
