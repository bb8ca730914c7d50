"""The sample of paper 1's released Accuracy run: half of the rows of eleven Geometry of Truth files, as they stand."""

from collections.abc import Iterable
from dataclasses import replace

from beliefscope.corpus.files.catalogue import PublicSet, public_sets
from beliefscope.corpus.files.download import fetch
from beliefscope.corpus.hashes import stable_hash
from beliefscope.corpus.statements.merging import Claim
from beliefscope.corpus.statements.public import published_rows
from beliefscope.params.corpus import LIKELY, POOLED

COUNTERFACT_PER_LABEL = 1000


def pooled_files() -> list[PublicSet]:
    return [own for own in public_sets() if own.name.startswith("geometry_of_truth/") and own.name != LIKELY]


def pooled_claims() -> list[Claim]:
    """Each file is a domain. Negations and compounds are statements like any other, and nothing is derived from them."""
    pool: list[Claim] = []
    for public in pooled_files():
        rows = published_rows(public, fetch(public))
        if public.domain == "counterfact":
            shuffled = _shuffled(rows, "counterfact")
            false, true = ([row for row in shuffled if row.label == label] for label in (0, 1))
            rows = false[:COUNTERFACT_PER_LABEL] + true[:COUNTERFACT_PER_LABEL]
        pool += rows
    return [replace(row, datasets=(POOLED,)) for row in _shuffled(pool, "half")[: len(pool) // 2]]


def _shuffled(rows: Iterable[Claim], salt: str) -> list[Claim]:
    return sorted(rows, key=lambda row: stable_hash(salt, row.statement))
