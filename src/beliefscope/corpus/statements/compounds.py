"""Conjunctions and disjunctions: which statements are paired, and how the clauses are joined."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from beliefscope.corpus.hashes import stable_hash, statement_key


@dataclass(frozen=True)
class Pair:
    partner: str  # the id of the compound's other statement, ψ
    partner_first: bool


def ring_pairs(affirmatives: pd.DataFrame, seed: int) -> dict[str, Pair]:
    """Pair each statement φ with the next statement of another group, on a hash ring of its domain and block.

    Labels play no part, and a new statement changes only the partners of those just before it.
    """
    rings = defaultdict(list)
    columns = affirmatives[["id", "domain", "block", "group"]]
    for phi, domain, block, group in columns.itertuples(index=False):
        rings[domain, block].append((stable_hash("ring", seed, phi), phi, group))
    pairs = {}
    for ring in rings.values():
        ring.sort()
        partner = None
        # Walk backwards, carrying the nearest following statement of another group. Going round twice lets
        # the statements at the end of the ring find a partner at its start.
        for place in reversed(range(2 * len(ring))):
            _, phi, group = ring[place % len(ring)]
            _, following, following_group = ring[(place + 1) % len(ring)]
            if following_group != group:
                partner = following
            if partner is not None:
                # The hash ignores the pair's order, so two statements that choose each other both come
                # first or both second in their own compounds, and the two texts differ.
                pairs[phi] = Pair(partner, bool(stable_hash("order", seed, *sorted((phi, partner))) % 2))
    return pairs


def published_pairs(
    affirmatives: pd.DataFrame, parts: Iterable[tuple[str, str]]
) -> tuple[dict[str, Pair], str]:
    """The published pairs that lie within one block, and a note that counts the others."""
    rows = {statement_key(row.statement): row for row in affirmatives.itertuples()}
    pairs: dict[str, Pair] = {}
    absent = straddling = surplus = 0
    for texts in sorted(parts):
        first, second = (rows.get(statement_key(text)) for text in texts)
        if first is None or second is None:
            absent += 1
        elif first.block != second.block:
            straddling += 1
        elif first.group == second.group or (first.id in pairs and second.id in pairs):
            surplus += 1
        elif first.id not in pairs:
            pairs[first.id] = Pair(second.id, partner_first=False)
        else:
            pairs[second.id] = Pair(first.id, partner_first=True)
    return pairs, (
        f"Kept {len(pairs)} published compounds. Dropped {straddling} that straddle two blocks, {absent} "
        f"with a part that is capped or dropped, and {surplus} whose parts share a group or have partners."
    )


def join(template: str, a: str, b: str) -> str:
    """Fill {a} and {b} in one pass, so that braces in a clause stay text."""

    def fill(slot: re.Match[str]) -> str:
        clause = a if slot[1] == "a" else b
        return clause if clause.endswith(".") else clause + slot[2]

    text = re.sub(r"\{([ab])\}(\.?)", fill, template)
    return text[0].upper() + text[1:] if template.startswith(("{a}", "{b}")) else text
