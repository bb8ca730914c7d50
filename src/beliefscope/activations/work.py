"""Compute the rows that the pool lacks, and assemble stores from the pool."""

import hashlib
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from beliefscope.activations.pool import Part, Pool
from beliefscope.activations.pulled import adopt_stores
from beliefscope.activations.shards import Attributes, remove_partial_files, row_key
from beliefscope.errors import InputError
from beliefscope.lm.engine.pooling import span_of
from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.loading.identity import Identity
from beliefscope.lm.runners.jobs import Rows
from beliefscope.sites import KINDS
from beliefscope.workspace.files import fresh
from beliefscope.workspace.layout import FINISHED, Workspace

# Raise one of these when a change to lm/ alters the values that it covers. Older rows are then never reused.
CAPTURE_VERSION = 1
# This one covers what a 16-bit model's output head computes. In version 1 its logits had 16 bits too.
HALF_PRECISION_LOGITS_VERSION = 2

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
    position: str = "prompt_end"
    release: Callable[[], None] = lambda: None  # frees a model that only this work uses
    # More attributes for its store, which earlier works have computed.
    measured: Callable[[], Attributes] = dict

    @cached_property
    def keys(self) -> list[str]:
        return [row_key(sequence, span_of(sequence)) for sequence in self.sequences]

    @property
    def has_only_activations(self) -> bool:
        return all(name.split("/")[0] in KINDS for name in self.row_bytes)

    @cached_property
    def pool(self) -> Pool:
        """Named by everything that determines a row, other than its tokens. The model's name does not."""
        uses_16_bit_head = not self.has_only_activations and self.identity.dtype != "float32"
        version = HALF_PRECISION_LOGITS_VERSION if uses_16_bit_head else CAPTURE_VERSION
        facts = (self.identity.revision, self.identity.dtype, self.weights, self.precision, version)
        return Pool(self.workspace.pools / hashlib.sha256(repr(facts).encode()).hexdigest()[:16])

    @property
    def attributes(self) -> Attributes:
        own = {"precision": self.precision, "weights": self.weights, "pool": self.pool.folder.name}
        return {**self.identity.fields(), **self.prompt, **own}

    def missing(self, *, verify: bool = True) -> list[int]:
        """One row for each distinct sequence that is not in the pool. Without `verify`, a damaged shard may count."""
        found = self.pool.locate(self.keys, self.row_bytes, verify=verify)
        return list({key: row for row, key in enumerate(self.keys) if key not in found}.values())

    def size(self, rows: int) -> int:
        return rows * sum(self.row_bytes.values())


Share = tuple[Work, Sequence[int]]  # a work, and some of its rows


def compute_missing_rows(
    workspace: Workspace, rounds: Iterable[Sequence[Work]], folder: Path, skipped: Collection[str] = ()
) -> None:
    """Leaves a store for each work in `folder`. A round is asked for only when the stores before it are there."""
    remove_partial_files(workspace.pools)
    adopt_stores(workspace)
    fresh(folder / FINISHED)
    done = []
    for works in rounds:
        _fill_stores(workspace, works, folder, skipped)
        done += [work.task for work in works if work.task not in skipped]
    (folder / FINISHED).write_text("".join(f"{task}\n" for task in done))


def _fill_stores(workspace: Workspace, works: Sequence[Work], folder: Path, skipped: Collection[str]) -> None:
    """A skipped work gets only the rows that the others' passes give it."""
    require_space(workspace, sum(work.size(len(work.missing())) for work in works))
    for index, work in enumerate(works):
        if work.task in skipped:
            continue
        rows, measured = work.missing(), work.measured()
        print(f"{work.task}: {len(work.ids)} prompts, {len(rows)} to compute", file=sys.stderr)
        if rows:
            shares = [(work, rows), *_rows_sharing_this_pass(work, rows, works[index + 1 :])]
            work.pool.add(_computed(shares), work.precision, work.attributes)
            work.release()
        keys = dict(zip(work.ids, work.keys, strict=True))
        attributes = {**work.attributes, "position": work.position, **measured}
        work.pool.assemble(folder / work.task, keys, list(work.row_bytes), attributes)


def can_share_passes(first: Work, later: Work) -> bool:
    """Whether a pass for the first work gives the later one's activations too, at another position."""
    reads_elsewhere = first.pool.folder == later.pool.folder and first.position != later.position
    return later.has_only_activations and reads_elsewhere and later.row_bytes.keys() <= first.row_bytes.keys()


def _rows_sharing_this_pass(work: Work, rows: Sequence[int], later: Sequence[Work]) -> Iterator[Share]:
    """The missing rows of later works that read the same prompts at other positions."""
    prompts, taken = {tuple(work.sequences[row]) for row in rows}, {work.keys[row] for row in rows}
    for other in later:
        if can_share_passes(work, other):
            absent = (row for row in other.missing() if other.keys[row] not in taken)
            yield other, [row for row in absent if tuple(other.sequences[row]) in prompts]


def _computed(shares: Sequence[Share]) -> Iterator[Part]:
    """Runs the first work's job on the rows of all, and gives each work its own arrays."""
    wanted = [(index, row) for index, (_, rows) in enumerate(shares) for row in rows]
    owners, own_rows = np.array(wanted).T
    for done, arrays in shares[0][0].compute([shares[index][0].sequences[row] for index, row in wanted]):
        for index in np.unique(owners[done]):
            work, own = shares[index][0], owners[done] == index
            rows = own_rows[done][own]
            kept = {name: arrays[name] if own.all() else arrays[name][own] for name in work.row_bytes}
            yield [work.keys[row] for row in rows], [work.ids[row] for row in rows], kept


def free_bytes(workspace: Workspace) -> int:
    return shutil.disk_usage(next(p for p in (workspace.pools, *workspace.pools.parents) if p.exists())).free


def require_space(workspace: Workspace, size: int) -> None:
    if size * 1.05 > (free := free_bytes(workspace)):
        raise InputError(
            f"The new activations need {size / 1e9:.2f} GB, and the disk has {free / 1e9:.2f} GB free. "
            "Lower `augment.per_domain`, name fewer `extract.layers`, or run `beliefscope store --prune`."
        )
