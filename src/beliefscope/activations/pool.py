"""Every shard computed so far for one model. Stores are assembled from it by hard links.

DVC deletes a stage's outputs before it runs, so the pool lives outside them.
"""

import os
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from beliefscope.activations import shards
from beliefscope.errors import InputError
from beliefscope.workspace.files import link_or_copy

SHARD_BYTES = 2**26
WRITERS = min(
    os.cpu_count() or 1, 16
)  # each holds two copies of a shard, which bounds the memory of extraction
SHARD_SECONDS = 20  # bounds the work that a killed run loses

Arrays = Mapping[str, NDArray[np.floating]]
Part = tuple[Sequence[str], Sequence[str], Arrays]  # keys, ids, and a row for each in every dataset


class Pool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._verified: set[Path] = set()

    def locate(
        self, keys: Collection[str], names: Collection[str], *, verify: bool = True
    ) -> dict[str, tuple[str, int]]:
        """The shard and row of each key that has all these datasets. A damaged shard is removed with a warning."""
        wanted, found = set(keys), dict[str, tuple[str, int]]()
        for shard in sorted(self.folder.glob("*.h5")):
            try:
                with shards.opened(shard) as file:
                    has_datasets = all(name in file for name in names)
                    shard_keys = shards.read_strings(file, "keys") if has_datasets else []
                useful = {
                    k: (shard.name, row) for row, k in enumerate(shard_keys) if k in wanted and k not in found
                }
                intact = not (useful and verify) or shard in self._verified or shards.is_intact(shard)
            except InputError:
                if shards.is_intact(shard):
                    continue  # written in another format version
                intact = False
            if not intact:
                warnings.warn(f"The shard {shard} is damaged. Its rows will be computed again.", stacklevel=2)
                shard.with_suffix(".damaged").touch()
                shard.unlink(missing_ok=True)
            elif useful:
                if verify:
                    self._verified.add(shard)
                found.update(useful)
        return found

    def add(self, parts: Iterable[Part], precision: str, attributes: shards.Attributes) -> None:
        """Streams `parts` into shards. What has arrived is kept even if the stream fails."""
        waiting: list[Part] = []
        size, last_write = 0, time.monotonic()
        writer, writes = ThreadPoolExecutor(WRITERS), deque[Future[None]]()

        def start_write() -> None:
            """Writes the waiting rows in the background while more are computed."""
            writes.append(writer.submit(self._write_shards, waiting.copy(), attributes))
            waiting.clear()
            while writes and (len(writes) > WRITERS or writes[0].done()):
                writes.popleft().result()

        try:
            for keys, ids, arrays in parts:
                stored = {
                    name: _to_stored_precision(name, values, precision, ids)
                    for name, values in arrays.items()
                }
                waiting.append((keys, ids, stored))
                size += sum(values.nbytes for values in stored.values())
                if size >= SHARD_BYTES or time.monotonic() - last_write >= SHARD_SECONDS:
                    start_write()
                    size, last_write = 0, time.monotonic()
        finally:
            with writer:
                start_write()
                for write in writes:
                    write.result()

    def assemble(
        self, folder: Path, keys: Mapping[str, str], names: Sequence[str], attributes: shards.Attributes
    ) -> None:
        """Make `folder` a store of the rows in `keys`, which maps each id to its row key."""
        found = self.locate(keys.values(), names)
        if lost := set(keys.values()) - set(found):
            raise InputError(f"{len(lost)} rows vanished from {self.folder} during the run. Run it again.")
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.glob("*.h5"):
            stale.unlink()  # never write through a link: DVC's cache may share the file
        for shard in {shard for shard, _ in found.values()}:
            link_or_copy(self.folder / shard, folder / shard)
        shards.write_index(folder, list(keys), [found[key] for key in keys.values()], names, attributes)

    def adopt(self, source: Path, name: str) -> None:
        """Add a shard that was computed elsewhere, unless the pool has it or has found it damaged."""
        target = self.folder / name
        if source.is_file() and not target.exists() and not target.with_suffix(".damaged").exists():
            link_or_copy(source, target)

    def _write_shards(self, parts: Sequence[Part], attributes: shards.Attributes) -> None:
        """A shard for each set of datasets."""
        by_names = defaultdict(list)
        for keys, ids, arrays in parts:
            by_names[tuple(arrays)].append((keys, ids, arrays))
        for names, alike in by_names.items():
            key_lists, id_lists, pieces = zip(*alike, strict=True)
            keys, ids = list(chain(*key_lists)), list(chain(*id_lists))
            datasets = {name: [piece[name] for piece in pieces] for name in names}
            # Counting the repairs gives a recomputed shard a new hash. With the old hash, DVC would keep
            # using its cached copy, which is a hard link to the damaged file.
            attributes = {**attributes, "repairs": len(list(self.folder.glob("*.damaged")))}
            self._verified.add(shards.write_shard(self.folder, keys, ids, datasets, attributes))


def _to_stored_precision(
    name: str, values: NDArray[np.floating], precision: str, ids: Sequence[str]
) -> NDArray[np.floating]:
    """Cast activations to `precision`, or to float32 if a value would overflow. Other arrays are not cast."""
    if values.dtype == np.float16:  # the device has rounded and checked them
        return values
    largest = np.abs(values).max()
    if not np.isfinite(largest):
        row, *head = np.argwhere(~np.isfinite(values))[0][:-1].tolist()
        site = name + "".join(f", head {index}" for index in head)
        raise InputError(
            f"The activation at {site} is not finite for row {ids[row]}. Use a wider model dtype."
        )
    if not shards.holds_activations(name):
        return values
    return values.astype(np.float32 if largest > np.finfo(precision).max else precision)
