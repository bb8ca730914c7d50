"""One row per distinct statement: duplicates merged, conflicts dropped, and linked groups joined."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from beliefscope.corpus.hashes import contextual, group_key, row_id, statement_key


@dataclass(frozen=True)
class Claim:
    """A labelled statement as a dataset gives it."""

    statement: str
    label: int
    domain: str
    group: str
    negation: str | None
    datasets: tuple[str, ...]
    verbatim: bool = False  # a fragment that is neither tidied nor augmented
    ring: str = ""  # names the built-in subjects that traded objects, and so must share a block
    context: str = ""  # as `context.stored` gives it
    rewrites: tuple[tuple[str, str], ...] = ()  # the user's own, each with the name of its column

    @property
    def id(self) -> str:
        return row_id(
            "verbatim" if self.verbatim else "affirmative", contextual(self.statement, self.context)
        )

    @property
    def key(self) -> str:
        return self.statement if self.verbatim else self.key_of(self.statement)

    def key_of(self, text: str) -> str:
        """The key of any text in this claim's context."""
        return contextual(statement_key(text), self.context)


def examples(statements: Iterable[str]) -> str:
    """The first few in alphabetical order, for a note."""
    return ", ".join(
        repr(text if len(text) <= 80 else text[:79] + "…") for text in sorted(set(statements))[:3]
    )


def merge_duplicates(claims: Sequence[Claim]) -> tuple[list[Claim], list[str]]:
    copies = defaultdict(list)
    for claim in claims:
        copies[claim.key].append(claim)
    merged: list[Claim] = []
    repeated: list[Claim] = []
    shared: list[Claim] = []
    conflicting: list[Claim] = []
    moved: list[Claim] = []
    for same in copies.values():
        if len(same) == 1:
            merged += same
        elif len({claim.label for claim in same}) > 1:
            conflicting += same
        else:
            first, *rest = sorted(same, key=lambda claim: (claim.domain, claim.statement, claim.group))
            seen = {first.datasets}
            for claim in rest:
                (repeated if claim.datasets in seen else shared).append(claim)
                seen.add(claim.datasets)
            moved += [claim for claim in rest if claim.domain != first.domain]
            datasets = tuple(sorted({name for claim in same for name in claim.datasets}))
            negation = min((claim.negation for claim in same if claim.negation), default=None)
            rewrites = tuple(dict(sorted(pair for claim in same for pair in claim.rewrites)).items())
            merged.append(replace(first, datasets=datasets, negation=negation, rewrites=rewrites))
    return merged, [
        *_note("Merged {} duplicate row(s)", repeated),
        *_note("Merged {} row(s) that another dataset holds too", shared),
        *_note("{} merged row(s) named a second domain; the first in alphabetical order was kept", moved),
        *_note("Dropped {} row(s) with conflicting labels", conflicting),
    ]


def drop_contradictions(
    claims: Sequence[Claim], negations: Sequence[Sequence[str]]
) -> tuple[list[Claim], list[str]]:
    """Leave out the claims whose label disagrees with another's by way of a negation."""
    labels = defaultdict(set)
    implied = [
        [(claim.key, claim.label), *((claim.key_of(text), 1 - claim.label) for text in texts)]
        for claim, texts in zip(claims, negations, strict=True)
    ]
    for pairs in implied:
        for key, label in pairs:
            labels[key].add(label)
    keep = [all(len(labels[key]) == 1 for key, _ in pairs) for pairs in implied]
    dropped = [claim for claim, kept in zip(claims, keep, strict=True) if not kept]
    return list(compress(claims, keep)), _note(
        "Dropped {} row(s) with conflicting labels: a statement and its negation agree", dropped
    )


def join_groups(mentions: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From (group, statement key or ring) pairs, one name for all groups that share one, however remotely."""
    leader: dict[str, str] = {}

    def find(key: str) -> str:
        while leader.setdefault(key, key) != key:
            leader[key] = leader[leader[key]]
            key = leader[key]
        return key

    keys: dict[str, str] = {}
    holder: dict[str, str] = {}
    for group, text in mentions:
        if group not in keys:
            keys[group] = group_key(group)
        low, high = sorted((find(keys[group]), find(holder.setdefault(text, keys[group]))))
        leader[high] = low
    spelling = {keys[group]: group for group in sorted(keys, key=lambda group: (-len(group), group))}
    return {group: spelling[find(key)] for group, key in keys.items()}


def _note(template: str, claims: Sequence[Claim]) -> list[str]:
    if not claims:
        return []
    names = ", ".join(sorted({name for claim in claims for name in claim.datasets}))
    return [f"{template.format(len(claims))} ({names}), such as {examples(c.statement for c in claims)}."]
