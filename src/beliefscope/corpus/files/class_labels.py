"""Hugging Face's ClassLabel columns, which store each class as its position in a list of names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from beliefscope.errors import InputError

_NO_LABEL = -1


def class_names(feature: Any) -> Sequence[str] | None:
    """Of a column of classes, or of lists of classes. `feature` is an object of `datasets`, or its JSON."""
    fields = feature if isinstance(feature, Mapping) else getattr(feature, "__dict__", {})
    if isinstance(names := fields.get("names"), list | tuple):
        return names
    return class_names(fields["feature"]) if "feature" in fields else None


def with_class_names(values: Iterable[Any], names: Sequence[str], where: str) -> list[Any]:
    """A missing label becomes None. `where` names the column in a message."""

    def named(value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list):
            return [named(item) for item in value]
        if type(value) not in (int, float):
            return value
        if value == _NO_LABEL or value != value:  # pandas holds a missing number as NaN
            return None
        if value not in range(len(names)):
            raise InputError(
                f"{where} holds the class {value}, but only {len(names)} classes have names. "
                "Correct the names, or store the column as text."
            )
        return names[int(value)]

    return [named(value) for value in values]
