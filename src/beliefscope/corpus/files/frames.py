"""Tables held in memory: a DataFrame, or a Hugging Face `datasets.Dataset`, which is recognised without importing it."""

from collections.abc import Mapping

import pandas as pd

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
    return value.to_pandas()


def _is_dataset(value: object) -> bool:
    return not isinstance(value, pd.DataFrame) and hasattr(value, "features") and hasattr(value, "to_pandas")
