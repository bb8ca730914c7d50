"""From the datasets that params.yaml names to one table of statements."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from beliefscope.corpus.augmentation import derive, list_prefixes
from beliefscope.corpus.clauses import as_clause
from beliefscope.corpus.compounds import ring_pairs
from beliefscope.corpus.facts import DOMAINS, read_facts
from beliefscope.corpus.identity import row_id
from beliefscope.corpus.sampling import cap
from beliefscope.corpus.splits import block_of, block_roles, rank_of, split_notes
from beliefscope.errors import InputError
from beliefscope.params.corpus import AugmentParams, Dataset, SplitParams


@dataclass(frozen=True)
class Corpus:
    statements: pd.DataFrame
    notes: list[str]  # warnings for the user
    checksums: dict[str, str]  # dataset name → SHA-256


def build_corpus(
    datasets: Sequence[Dataset],
    augment: AugmentParams,
    splits: SplitParams,
    *,
    percentages: Sequence[int] = (0, 70, 90, 100),
    root: Path = Path(),
) -> Corpus:
    domains = [d for d in DOMAINS if "facts" in datasets or f"facts/{d}" in datasets]
    if unknown := [d for d in datasets if d not in ["facts", *(f"facts/{d}" for d in DOMAINS)]]:
        raise InputError(f"Unknown dataset {unknown[0]!r}.")
    rows = read_facts(root / "data" / "facts", domains).drop_duplicates("statement")
    checksums = {
        f"facts/{d}": hashlib.sha256(part.to_csv(index=False).encode()).hexdigest()
        for d, part in rows.groupby("domain")
    }
    rows = rows.assign(
        id=[row_id("affirmative", text) for text in rows["statement"]],
        datasets=[[f"facts/{domain}"] for domain in rows["domain"]],
        block=[block_of(group, splits.blocks) for group in rows["group"]],
        rank=[rank_of(group, augment.seed) for group in rows["group"]],
        negation=rows["negation"].fillna(""),
        negation_method="supplied",
    )
    rows = cap(rows, augment.per_domain).sort_values(["domain", "rank", "id"])
    rows = rows.assign(role=rows["block"].map(block_roles(splits)), clause=rows["statement"].map(as_clause))
    statements = derive(rows, ring_pairs(rows, augment.seed), list_prefixes(augment, percentages), augment)
    return Corpus(statements, split_notes(rows), checksums)
