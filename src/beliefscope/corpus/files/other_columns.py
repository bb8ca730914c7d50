"""The columns of a user's file that we do not read, to be passed on beside our results."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from beliefscope.corpus.files.cells import BrokenCell
from beliefscope.corpus.files.records import Reading, header_key, is_blank


def other_columns(reading: Reading, taken: Iterable[str]) -> pd.DataFrame:
    """By row number. A header that is `taken`, or that comes twice, gets "_input" after it."""
    cells, keys, columns = dict(reading.table.rows), set(map(header_key, taken)), {}
    for place, header in enumerate(reading.table.header):
        values = [
            _plain(own[place]) if place < len(own) else None
            for own in map(cells.__getitem__, reading.row_numbers)
        ]
        if place in reading.places or (is_blank(header) and all(map(is_blank, values))):
            continue
        name = f"column {place + 1}" if is_blank(header) else str(header)
        while header_key(name) in keys:
            name += "_input"
        keys.add(header_key(name))
        columns[name] = values
    return pd.DataFrame(columns, index=reading.row_numbers, dtype=object)


def _plain(cell: Any) -> Any:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return None if isinstance(cell, BrokenCell) else cell
