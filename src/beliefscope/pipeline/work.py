"""Compute the rows that the pool lacks, and assemble stores from the pool."""

import hashlib
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from beliefscope.errors import InputError
from beliefscope.lm.identity import Identity
from beliefscope.lm.jobs import Rows
from beliefscope.lm.trie import Tokens
from beliefscope.sites import KINDS
from beliefscope.store.files import Attributes, remove_partial_files, row_key
from beliefscope.store.pool import Pool
from beliefscope.workspace.layout import FINISHED, Workspace
from beliefscope.workspace.pulled import adopt_pulled

# Raise one of these when a change to lm/ alters the values that it covers. Older rows are then never reused.
CAPTURE_VERSION = 1
# This one covers what a 16-bit model's output head computes. In version 1 its logits had 16 bits too.
NARROW_OUTPUT_VERSION = 2

Compute = Callable[[Sequence[Tokens]], Iterator[Rows]]


@dataclass
class Work:
    """The rows of one task for one model, and how to compute those that are missing."""

    workspace: Workspace
    task: str
    identity: Identity
    precision: str
    prompt: Attributes
    ids: Sequence[str]
    sequences: Sequence[Tokens]
    row_bytes: Mapping[str, int]  # by the name of each array
    compute: Compute
    weights: str = "trained"
    release: Callable[[], None] = lambda: None  # frees a model that only this work uses
    # More attributes for its store, which earlier works have computed.
    measured: Callable[[], Attributes] = dict

    @cached_property
    def keys(self) -> list[str]:
        return [row_key(sequence) for sequence in self.sequences]

    @cached_property
    def pool(self) -> Pool:
        """Named by everything that determines a row, other than its tokens. The model's name does not."""
        has_output = any(name.split("/")[0] not in KINDS for name in self.row_bytes)
        version = (
            NARROW_OUTPUT_VERSION if has_output and self.identity.dtype != "float32" else CAPTURE_VERSION
        )
        facts = (self.identity.revision, self.identity.dtype, self.weights, self.precision, version)
        return Pool(self.workspace.pools / hashlib.sha256(repr(facts).encode()).hexdigest()[:16])

    @property
    def attributes(self) -> Attributes:
        own = {"precision": self.precision, "weights": self.weights, "pool": self.pool.folder.name}
        return {**self.identity.fields(), **self.prompt, **own}

    def missing(self) -> list[int]:
        """One row for each distinct sequence that is not in the pool."""
        found = self.pool.locate(self.keys, self.row_bytes)
        return list({key: row for row, key in enumerate(self.keys) if key not in found}.values())

    def size(self, rows: int) -> int:
        return rows * sum(self.row_bytes.values())


def compute_missing_rows(workspace: Workspace, works: Sequence[Work], folder: Path) -> None:
    """Leaves a store for each work in `folder`."""
    remove_partial_files(workspace.pools)
    adopt_pulled(workspace)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FINISHED).unlink(missing_ok=True)
    require_space(workspace, sum(work.size(len(work.missing())) for work in works))
    for work in works:
        rows, measured = work.missing(), work.measured()
        print(f"{work.task}: {len(work.ids)} prompts, {len(rows)} to compute", file=sys.stderr)
        if rows:
            parts = (
                ([work.keys[rows[i]] for i in done], [work.ids[rows[i]] for i in done], arrays)
                for done, arrays in work.compute([work.sequences[row] for row in rows])
            )
            work.pool.add(parts, work.precision, work.attributes)
            work.release()
        keys = dict(zip(work.ids, work.keys, strict=True))
        work.pool.assemble(folder / work.task, keys, list(work.row_bytes), {**work.attributes, **measured})
    (folder / FINISHED).write_text("".join(f"{work.task}\n" for work in works))


def free_bytes(workspace: Workspace) -> int:
    return shutil.disk_usage(next(p for p in (workspace.pools, *workspace.pools.parents) if p.exists())).free


def require_space(workspace: Workspace, size: int) -> None:
    if size * 1.05 > (free := free_bytes(workspace)):
        raise InputError(
            f"The new activations need {size / 1e9:.2f} GB, and the disk has {free / 1e9:.2f} GB free. "
            "Lower `augment.per_domain`, name fewer `extract.layers`, or run `beliefscope store --prune`."
        )
