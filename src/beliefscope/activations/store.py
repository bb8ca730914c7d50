"""Read one site, or one layer's sites, without reading the rest."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefscope.activations import shards
from beliefscope.errors import InputError
from beliefscope.sites import Site


class ActivationStore:
    """A folder that `extract` wrote, such as `activations/<model>/extract/accuracy`."""

    def __init__(self, folder: str | PathLike[str], prefix: str = "") -> None:
        """With `prefix`, it is the store of those datasets whose names start with that."""
        self._folder, self._prefix = Path(folder), prefix
        with shards.opened(self._folder / shards.INDEX) as index:
            self.ids: list[str] = shards.read_strings(index, "ids")
            self.attributes: dict[str, Any] = {k: np.asarray(v).item() for k, v in index.attrs.items()}
            checksum = shards.text_checksum(self.attributes)
            if self.attributes.pop(shards.TEXT_CHECKSUM, checksum) != checksum:
                raise shards.damaged(
                    self._folder / shards.INDEX, "its attributes do not match their checksum"
                )
            names = shards.read_strings(index, "datasets")
            self._names = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
            self._shard_names, self._shard_of = np.unique(
                shards.read_strings(index, "shard"), return_inverse=True
            )
            self._row_in_shard = index["row"][:]
        self._verified: set[int] = set()
        self._position = {row_id: position for position, row_id in enumerate(self.ids)}

    def layers(self, kind: str = "residual") -> list[int]:
        """The layers stored for "residual" or "heads"."""
        return sorted(int(name.split("/")[1]) for name in self._names if name.startswith(f"{kind}/"))

    def read(self, site: Site, ids: Iterable[str] | None = None) -> NDArray[np.float32]:
        """[row, dim] for these statement ids, in their order; by default for `self.ids`."""
        return self.array(shards.dataset_name(site.kind, site.layer), ids, site.head)

    def read_layer(self, kind: str, layer: int, ids: Iterable[str] | None = None) -> NDArray[np.float32]:
        """[row, site, dim]: a layer's one residual, or all its heads."""
        values = self.array(shards.dataset_name(kind, layer), ids)
        return values[:, None] if values.ndim == 2 else values

    def array(self, name: str, ids: Iterable[str] | None, head: int | None = None) -> NDArray[np.float32]:
        """Any dataset of the shards, by its name."""
        if name not in self._names:
            raise InputError(f"{self._folder} does not hold {name}. Its layers are {self.layers()}.")
        try:
            wanted = np.array([self._position[i] for i in (self.ids if ids is None else ids)], dtype=np.int64)
        except KeyError as error:
            raise InputError(f"{self._folder} has no row with the id {error}.") from None
        result = None
        # Even when no rows are wanted, one shard is read, to learn the shape of a row.
        needed = np.unique(self._shard_of[wanted] if len(wanted) else self._shard_of[:1])
        for shard in needed.tolist():
            in_shard = self._shard_of[wanted] == shard
            with shards.opened(self._folder / self._shard_names[shard]) as file:
                dataset = file[self._prefix + name]
                if head is not None and not 0 <= head < dataset.shape[1]:
                    raise InputError(f"No head {head}: a layer has {dataset.shape[1]}, counted from 0.")
                stored = dataset[:] if head is None else dataset[:, head]
            values = stored[self._row_in_shard[wanted[in_shard]]].astype(np.float32, copy=False)
            # In an older shard, a chunk that was wiped to zeros passes its checksum. So we hash the whole file.
            if not values.any(-1).all() and shard not in self._verified:
                if not shards.is_intact(path := self._folder / self._shard_names[shard]):
                    raise shards.damaged(path, "its bytes do not match its name")
                self._verified.add(shard)
            if result is None:
                result = np.empty((len(wanted), *values.shape[1:]), dtype=np.float32)
            result[in_shard] = values
        if result is None:
            raise InputError(f"{self._folder} holds no rows.")
        return result
