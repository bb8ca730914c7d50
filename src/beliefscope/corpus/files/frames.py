"""Tables held in memory: a DataFrame, or a Hugging Face `datasets.Dataset`, which is recognised without importing it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from beliefscope.corpus.files.class_labels import class_names, with_class_names
from beliefscope.errors import InputError


def as_frame(value: object) -> pd.DataFrame | None:
    """None if the value is not a table. A Dataset's ClassLabel columns hold their names, or None for no label."""
    if isinstance(value, pd.DataFrame):
        return value
    if isinstance(value, Mapping) and value and all(map(_is_dataset, value.values())):
        raise InputError(
            f"The data has the splits {', '.join(map(str, value))}. Pass one of them, as in data[{next(iter(value))!r}]."
        )
    if not _is_dataset(value):
        return None
    dataset: Any = value
    frame = dataset.to_pandas()
    for column, feature in (dataset.features or {}).items():
        if names := class_names(feature):
            named = with_class_names(frame[column], names, f"The column {column!r}")
            frame[column] = pd.Series(named, index=frame.index, dtype=object)
    return frame


def _is_dataset(value: object) -> bool:
    return not isinstance(value, pd.DataFrame) and hasattr(value, "features") and hasattr(value, "to_pandas")
