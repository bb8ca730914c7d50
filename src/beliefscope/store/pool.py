"""Every shard computed so far for one model. Stores are assembled from it by hard links.

DVC deletes a stage's outputs before it runs, so the pool lives outside them.
"""

import os
import shutil
import time
import uuid
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from beliefscope.errors import InputError
from beliefscope.sites import KINDS
from beliefscope.store import files

SHARD_BYTES = 2**25  # bounds the memory that extraction holds
SHARD_SECONDS = 20  # bounds the work that a killed run loses

Arrays = Mapping[str, NDArray[np.floating]]
Part = tuple[Sequence[str], Sequence[str], Arrays]  # keys, ids, and a row for each in every dataset


class Pool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._verified: set[Path] = set()

    def locate(self, keys: Collection[str], names: Collection[str]) -> dict[str, tuple[str, int]]:
        """The shard and row of each key that has all these datasets. A damaged shard is named and removed."""
        wanted, found = set(keys), dict[str, tuple[str, int]]()
        for shard in sorted(self.folder.glob("*.h5")):
            try:
                with files.opened(shard) as file:
                    held = files.read_strings(file, "keys") if _holds(file, names) else []
                useful = {
                    k: (shard.name, row) for row, k in enumerate(held) if k in wanted and k not in found
                }
                intact = not useful or shard in self._verified or files.is_intact(shard)
            except InputError:
                if files.is_intact(shard):
                    continue  # written in another format version
                intact = False
            if not intact:
                warnings.warn(f"The shard {shard} is damaged. Its rows will be computed again.", stacklevel=2)
                shard.with_suffix(".damaged").touch()
                shard.unlink(missing_ok=True)
            elif useful:
                self._verified.add(shard)
                found.update(useful)
        return found

    def add(self, parts: Iterable[Part], precision: str, attributes: files.Attributes) -> None:
        """Streams `parts` into shards. What has arrived is kept even if the stream fails."""
        waiting: list[Part] = []
        size, since = 0, time.monotonic()
        writer, writes = ThreadPoolExecutor(1), list[Future[None]]()

        def hand_over() -> None:
            """One shard is written while the next is computed."""
            if writes:
                writes.pop().result()
            writes.append(writer.submit(self._flush, waiting.copy(), attributes))
            waiting.clear()

        try:
            for keys, ids, arrays in parts:
                stored = {name: _narrowed(name, values, precision, ids) for name, values in arrays.items()}
                waiting.append((keys, ids, stored))
                size += sum(values.nbytes for values in stored.values())
                if size >= SHARD_BYTES or time.monotonic() - since >= SHARD_SECONDS:
                    hand_over()
                    size, since = 0, time.monotonic()
        finally:
            with writer:
                hand_over()
                writes.pop().result()

    def assemble(
        self, folder: Path, keys: Mapping[str, str], names: Sequence[str], attributes: files.Attributes
    ) -> None:
        """Make `folder` a store of these ids, given with their keys."""
        found = self.locate(keys.values(), names)
        if lost := set(keys.values()) - set(found):
            raise InputError(f"{len(lost)} rows vanished from {self.folder} during the run. Run it again.")
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.glob("*.h5"):
            stale.unlink()  # never write through a link: DVC's cache may share the file
        for shard in {shard for shard, _ in found.values()}:
            _link(self.folder / shard, folder / shard)
        files.write_index(folder, list(keys), [found[key] for key in keys.values()], names, attributes)

    def adopt(self, source: Path, name: str) -> None:
        """Take in a shard that was computed elsewhere."""
        target = self.folder / name
        if source.is_file() and not target.exists() and not target.with_suffix(".damaged").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            _link(source, target)

    def _flush(self, waiting: list[Part], attributes: files.Attributes) -> None:
        keys: list[str] = []
        ids: list[str] = []
        pieces = defaultdict(list)
        while waiting:
            part_keys, part_ids, arrays = waiting.pop(0)
            keys += part_keys
            ids += part_ids
            for name, values in arrays.items():
                pieces[name].append(values)
        if keys:
            joined = {name: np.concatenate(pieces.pop(name)) for name in list(pieces)}
            # A replacement must differ from the damaged file's original, or DVC would take its own
            # copy, which is the same damaged inode, for good.
            attributes = {**attributes, "repairs": len(list(self.folder.glob("*.damaged")))}
            self._verified.add(files.write_shard(self.folder, keys, ids, joined, attributes))


def _link(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except FileExistsError:
        return  # another run was first
    except OSError:
        partial = target.with_name(f"{uuid.uuid4().hex}.partial")
        try:
            shutil.copyfile(source, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _holds(file: h5py.File, names: Collection[str]) -> bool:
    return all(name in file for name in names)


def _narrowed(
    name: str, values: NDArray[np.floating], precision: str, ids: Sequence[str]
) -> NDArray[np.floating]:
    """Activations in `precision`, unless a value would overflow. Other arrays stay as they are."""
    largest = np.abs(values).max()
    if not np.isfinite(largest):
        row, *head = np.argwhere(~np.isfinite(values))[0][:-1]
        site = name + "".join(f", head {index}" for index in head)
        raise InputError(
            f"The activation at {site} is not finite for row {ids[row]}. Use a wider model dtype."
        )
    if name.split("/")[0] not in KINDS:
        return values
    return values.astype(np.float32 if largest > np.finfo(precision).max else precision)
