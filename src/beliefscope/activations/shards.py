"""The two kinds of HDF5 file in a store. docs/formats.md describes them.

A shard holds activations and never changes. The index says which row of which shard belongs to an id.
"""

import hashlib
import math
import os
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from beliefscope.activations.file_in_memory import FileInMemory
from beliefscope.errors import InputError
from beliefscope.sites import KINDS
from beliefscope.workspace.files import write_whole

FORMAT_VERSION = 1
INDEX = "index.h5"
CHUNK_BYTES = 2**20
TEXT_CHECKSUM = "text_crc32"  # an attribute of the index

Attributes = Mapping[str, str | float | bool]


def dataset_name(kind: str, layer: int) -> str:
    return f"{kind}/{layer}"


def holds_activations(name: str) -> bool:
    """Whether the dataset is one that `dataset_name` names, perhaps under a prefix."""
    return any(part in KINDS for part in name.split("/"))


def row_key(tokens: Sequence[int], span: tuple[int, int] | None = None) -> str:
    """The key of a prompt's row. For a given model, the token ids and the span that is read determine the row."""
    values = [*tokens, -1, *span] if span else tokens  # no token has the id -1
    return hashlib.sha256(np.asarray(values, dtype="<i8").tobytes()).hexdigest()[:32]


def write_shard(
    folder: Path,
    keys: Sequence[str],
    ids: Sequence[str],
    datasets: Mapping[str, Sequence[NDArray[np.floating]]],
    attributes: Attributes,
) -> Path:
    """Write a shard atomically. Its name is the hash of its bytes, which lets `is_intact` verify it.

    Each dataset is given as pieces of consecutive rows.
    """
    buffer = FileInMemory(sum(piece.nbytes for pieces in datasets.values() for piece in pieces))
    with _new_file(buffer, attributes, keys=keys, ids=ids) as file:
        for name, pieces in datasets.items():
            _write_rows(file, name, pieces)
    return _save(buffer, folder / f"{hashlib.sha256(buffer.getbuffer()).hexdigest()[:32]}.h5")


def _write_rows(file: h5py.File, name: str, pieces: Sequence[NDArray[np.floating]]) -> None:
    """A chunk spans many rows of one site, so that a head is read without its neighbours.

    Chunks are zlib streams without compression, whose Adler-32 checksum any HDF5 reader verifies. That is several
    times as fast as HDF5's own checksum, and unlike HDF5, zlib lets other threads run.
    """
    dtype, count, (*sites, width) = np.result_type(*pieces), sum(map(len, pieces)), pieces[0].shape[1:]
    chunks = math.ceil(count * width * dtype.itemsize / CHUNK_BYTES)
    rows = math.ceil(count / chunks)
    dataset = file.create_dataset(
        name,
        (count, *sites, width),
        dtype,
        chunks=(rows, *[1] * len(sites), width),
        compression=0,
        track_times=False,
    )
    by_site = np.empty((*sites, rows * math.ceil(count / rows), width), dtype)
    by_site[..., count:, :] = 0  # the last chunk is stored whole
    np.concatenate(pieces, out=np.moveaxis(by_site, -2, 0)[:count])
    for site, start in product(np.ndindex(*sites), range(0, count, rows)):
        dataset.id.write_direct_chunk(
            (start, *site, 0), zlib.compress(by_site[site][start : start + rows].data, 0)
        )


def is_intact(shard: Path) -> bool:
    with shard.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32] == shard.stem


def write_index(
    folder: Path,
    ids: Sequence[str],
    places: Sequence[tuple[str, int]],
    names: Sequence[str],
    attributes: Attributes,
) -> None:
    shards = [shard for shard, _ in places]
    buffer = FileInMemory()
    attributes = {**attributes, TEXT_CHECKSUM: text_checksum(attributes)}
    with _new_file(buffer, attributes, ids=ids, shard=shards, datasets=names) as file:
        rows = np.array([row for _, row in places], dtype=np.int64)
        _write_column(file, "row", rows)
    _save(buffer, folder / INDEX)


def text_checksum(attributes: Attributes) -> int:
    """HDF5 keeps the text of attributes in a heap that it does not check."""
    return zlib.crc32(
        repr(sorted((key, str(own)) for key, own in attributes.items() if isinstance(own, str))).encode()
    )


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """Open a file for reading. It is not locked, because many cluster file systems do not support locks."""
    if not path.is_file():
        raise InputError(f"{path} is missing. Run `dvc pull`, or `dvc repro` to compute it.")
    try:
        with h5py.File(path, "r", locking=False) as file:
            if (version := file.attrs["format_version"]) != FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}. Upgrade beliefscope to read it.")
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        raise damaged(path, error) from None


def read_strings(file: h5py.File, name: str) -> list[str]:
    return [value.decode() for value in file[name][:]]


def damaged(path: Path, symptom: object) -> InputError:
    return InputError(
        f"{path} is damaged ({symptom}). Run `dvc repro --force --single-item extract elicit ask` to compute its rows "
        "again. Without the model, delete .dvc/cache and run `dvc pull --force`."
    )


def remove_partial_files(pools: Path) -> None:
    """Removes what a killed run left. A file that another run is writing may go too: `write_whole` writes it again."""
    for partial in pools.glob("*/*.partial"):
        partial.unlink(missing_ok=True)


def _save(buffer: FileInMemory, path: Path) -> Path:
    """Write the bytes atomically. Files are built in memory first, because HDF5 crashes when a write fails."""

    def write(partial: Path) -> None:
        with partial.open("wb") as file:
            file.write(buffer.getbuffer())
            file.flush()
            os.fsync(file.fileno())
            # The next shard can then reuse these pages of the system's cache, where new ones would cost several
            # times as much and push the model's weights out.
            if sys.platform == "linux":
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    return write_whole(path, write)


@contextmanager
def _new_file(buffer: FileInMemory, attributes: Attributes, **columns: Sequence[str]) -> Iterator[h5py.File]:
    # HDF5 1.10 is the first to checksum metadata.
    with h5py.File(buffer, "w", libver=("v110", "v110")) as file:
        file.attrs.update({"format_version": FORMAT_VERSION, **attributes})
        for name, strings in columns.items():
            _write_column(file, name, np.array([string.encode() for string in strings], dtype="S"))
        yield file


def _write_column(file: h5py.File, name: str, values: NDArray[np.generic]) -> None:
    file.create_dataset(name, data=values, compression="gzip", fletcher32=True, track_times=False)
