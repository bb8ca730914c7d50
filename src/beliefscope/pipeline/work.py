"""Compute the rows that the pool lacks, and assemble stores from the pool."""

import hashlib
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from beliefscope.errors import InputError
from beliefscope.lm.identity import Identity
from beliefscope.lm.jobs import Rows
from beliefscope.lm.trie import Tokens
from beliefscope.pipeline import layout
from beliefscope.pipeline.pulled import adopt_pulled
from beliefscope.store.files import Attributes, row_key
from beliefscope.store.pool import Pool

# Raise this when a change to lm/ alters the values that it computes. Older rows are then never reused.
CAPTURE_VERSION = 1


@dataclass
class Work:
    task: str
    identity: Identity
    precision: str
    prompt: Attributes
    ids: Sequence[str]
    sequences: Sequence[Tokens]
    row_bytes: Mapping[str, int]  # by the name of each array
    compute: Callable[[Sequence[Tokens]], Iterator[Rows]]
    weights: str = "trained"

    @cached_property
    def keys(self) -> list[str]:
        return [row_key(sequence) for sequence in self.sequences]

    @cached_property
    def pool(self) -> Pool:
        """Named by all that determines a row but its tokens. The model's name is no part of that."""
        facts = (self.identity.revision, self.identity.dtype, self.weights, self.precision, CAPTURE_VERSION)
        return Pool(layout.pools() / hashlib.sha256(repr(facts).encode()).hexdigest()[:16])

    @property
    def attributes(self) -> Attributes:
        own = {"precision": self.precision, "weights": self.weights, "pool": self.pool.folder.name}
        return {**asdict(self.identity), **self.prompt, **own}

    def missing(self) -> list[int]:
        """One row for each distinct sequence that is not in the pool."""
        found = self.pool.locate(self.keys, self.row_bytes)
        return list({key: row for row, key in enumerate(self.keys) if key not in found}.values())

    def size(self, rows: int) -> int:
        return rows * sum(self.row_bytes.values())


def fulfil(works: Sequence[Work], folder: Path) -> None:
    """Leave a store for each work in `folder`."""
    adopt_pulled()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / layout.FINISHED).unlink(missing_ok=True)
    require_space(sum(work.size(len(work.missing())) for work in works))
    for work in works:
        rows = work.missing()
        print(f"{work.task}: {len(work.ids)} prompts, {len(rows)} to compute", file=sys.stderr)
        if rows:
            parts = (
                ([work.keys[rows[i]] for i in done], [work.ids[rows[i]] for i in done], arrays)
                for done, arrays in work.compute([work.sequences[row] for row in rows])
            )
            work.pool.add(parts, work.precision, work.attributes)
        keys = dict(zip(work.ids, work.keys, strict=True))
        work.pool.assemble(folder / work.task, keys, list(work.row_bytes), work.attributes)
    (folder / layout.FINISHED).write_text("".join(f"{work.task}\n" for work in works))


def free_bytes() -> int:
    return shutil.disk_usage(next(p for p in (layout.pools(), *layout.pools().parents) if p.exists())).free


def require_space(size: int) -> None:
    if size * 1.05 > (free := free_bytes()):
        raise InputError(
            f"The new activations need {size / 1e9:.2f} GB, and the disk has {free / 1e9:.2f} GB free. "
            "Lower `augment.per_domain`, name fewer `extract.layers`, or run `beliefscope store --prune`."
        )
