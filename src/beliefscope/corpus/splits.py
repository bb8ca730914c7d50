"""Groups are hashed into blocks, and each block has one role."""

import pandas as pd

from beliefscope.corpus.hashes import contextual, group_key, stable_hash, statement_key
from beliefscope.corpus.statements.merging import Claim
from beliefscope.params.corpus import SplitParams


def block_of(group: str, blocks: int) -> int:
    return stable_hash("block", group_key(group)) % blocks


def statement_block(claim: Claim, group: str, splits: SplitParams) -> int:
    """`group` is the claim's, once linked groups are joined."""
    row = contextual(statement_key(claim.statement), claim.context)
    return block_of(row if splits.by == "row" else group, splits.blocks)


def rank_of(group: str, seed: int) -> int:
    """A sort key that puts groups in a random order which depends only on their names and the seed."""
    return stable_hash("rank", seed, group_key(group))


def block_roles(splits: SplitParams) -> dict[int, str]:
    shuffled = sorted(range(splits.blocks), key=lambda block: stable_hash("role", splits.seed, block))
    roles = [role for role, size in splits.role_sizes().items() for _ in range(size)]
    return dict(zip(shuffled, roles, strict=True))


def split_notes(statements: pd.DataFrame) -> list[str]:
    """Warnings about domains whose affirmative statements are imbalanced or too few to split."""
    notes = []
    for domain, rows in statements.groupby("domain"):
        true = int(rows["label"].sum())
        if not 1 / 3 <= true / len(rows) <= 2 / 3:
            notes.append(f"Domain {domain!r} is imbalanced: {true} true and {len(rows) - true} false.")
        labels = rows.groupby("role")["label"].nunique()
        if lacking := [role for role in ("develop", "tune", "test") if labels.get(role, 0) < 2]:
            notes.append(
                f"Domain {domain!r} is too small to split: with {len(rows)} statement(s) in "
                f"{rows['group'].nunique()} group(s), a true or a false one is missing from {', '.join(lacking)}. "
                "Add statements about more subjects."
            )
    return notes
