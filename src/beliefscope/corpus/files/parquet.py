"""Parquet, as a table."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from beliefscope.corpus.files.cells import Table
from beliefscope.corpus.files.class_labels import class_names, with_class_names
from beliefscope.corpus.files.limits import check_rows, check_size
from beliefscope.errors import InputError


def parquet_table(data: bytes, source: str) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_rows(file.metadata.num_rows, source)
        header, classes = file.schema_arrow.names, _classes(file.schema_arrow.metadata or {}, source)
        rows: list[Sequence[Any]] = []
        size = 0
        for batch in file.iter_batches(batch_size=256):
            size += batch.nbytes
            check_size(size, source)
            columns = [column.to_pylist() for column in batch.columns]
            for place, name in enumerate(header):
                if names := classes.get(name):
                    columns[place] = with_class_names(columns[place], names, f"{source}: the column {name!r}")
            rows += zip(*columns, strict=True)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{source} is not a readable Parquet file: {error}") from None
    return Table(header, list(enumerate(rows, 1)))


def _classes(metadata: Mapping[bytes, bytes], source: str) -> dict[str, Sequence[str] | None]:
    """The class names of each column, which `datasets` saves in the file's metadata."""
    try:
        features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features") or {}
        return {name: class_names(feature) for name, feature in features.items()}
    except (ValueError, AttributeError, RecursionError):
        raise InputError(
            f"{source}: its Hugging Face metadata is damaged, so what its labels mean is unknown. Save it again."
        ) from None
