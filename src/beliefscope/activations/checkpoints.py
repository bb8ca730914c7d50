"""Keep each finished batch of a long job on disk, so that a stage that was stopped goes on where it was."""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import joblib
import numpy as np

from beliefscope.lm.engine.trie import Tokens
from beliefscope.lm.runners.jobs import Rows
from beliefscope.workspace.files import write_whole
from beliefscope.workspace.templates import PACKAGE


class Checkpoints:
    """A job's batches have a folder under `root`, named by everything that determines them."""

    def __init__(self, root: Path) -> None:
        self._root, self._folders = root, set[Path]()

    def resumed(
        self,
        compute: Callable[[Sequence[Tokens]], Iterator[Rows]],
        sequences: Sequence[Tokens],
        *inputs: object,
    ) -> Iterator[Rows]:
        """The batches that an earlier run finished, and then the rest. `inputs` are the model's identity and the job."""
        folder = self._root / joblib.hash((_engine_source(), sequences, inputs), "sha1")
        self._folders.add(folder)
        pending = np.ones(len(sequences), dtype=bool)
        for rows, arrays in _saved(folder):
            new = pending[rows]  # two runs of one job may have overlapped
            pending[rows] = False
            yield rows[new], {name: values[new] for name, values in arrays.items()}
        if not pending.all():
            print(
                f"Resuming: {(~pending).sum()} of {len(pending)} prompts were done before.", file=sys.stderr
            )
        if len(rest := np.flatnonzero(pending)):
            for done, arrays in compute([sequences[row] for row in rest.tolist()]):
                write_whole(folder / f"{rest[done[0]]}.npz", partial(_write, arrays | {"rows": rest[done]}))
                yield rest[done], arrays

    def discard(self) -> None:
        """Removes the checkpoints of the jobs that were run here. Call it once their results are no longer needed."""
        while self._folders:
            shutil.rmtree(self._folders.pop(), ignore_errors=True)


@cache
def _engine_source() -> list[bytes]:
    """Part of a checkpoint's key, since an upgrade between two runs may change what a job computes."""
    return [path.read_bytes() for path in sorted((PACKAGE / "lm").rglob("*.py"))]


def _write(arrays: dict[str, Any], path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, **arrays)


def _saved(folder: Path) -> Iterator[Rows]:
    for path in sorted(folder.glob("*.npz")):
        try:
            with path.open("rb") as file:
                arrays = dict(np.load(file))
        except (BadZipFile, EOFError, OSError, ValueError):
            continue  # it is damaged, or another run has discarded it, so its rows are computed again
        yield arrays.pop("rows"), arrays
