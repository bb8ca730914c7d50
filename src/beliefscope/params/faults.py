"""Pydantic's errors as lines that name the key, its value and what is allowed."""

import difflib
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from beliefscope.params.section import sections_in


def explain(error: ValidationError, raw: Any, schema: type[BaseModel]) -> Iterator[str]:
    """One line per key. Pydantic gives one error for each branch of a union, so they are joined."""
    allowed: dict[tuple[Any, ...], list[str]] = defaultdict(list)
    values: dict[tuple[Any, ...], Any] = {}
    for fault in error.errors():
        key, value = _follow(fault["loc"], raw)
        if fault["type"] == "missing":
            key, value = (*key, fault["loc"][-1]), None
        values[key] = value
        text = fault["msg"].removeprefix("Input should be ").removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            known = _keys_at(key[:-1], schema)
            close = difflib.get_close_matches(str(key[-1]), known, n=1)
            text = f"the keys {', '.join(known)}" + (f". Did you mean {close[0]}?" if close else "")
        elif fault["type"] == "model_type":
            text = f"a mapping of {', '.join(_keys_at(key, schema))}"
        elif fault["type"] == "missing":
            text = "any valid value, but it must be given"
        allowed[key].append(text.replace("a valid ", "a ").replace("a integer", "an integer"))
    for key, texts in allowed.items():
        if any(other != key and other[: len(key)] == key for other in allowed):
            continue  # a deeper error is the more exact one
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
        shown = json.dumps(values[key], ensure_ascii=False, default=str)
        choices = ", or ".join(dict.fromkeys(texts))
        yield f"{name} is {shown}; allowed: {choices}" if key else choices


def _follow(location: tuple[Any, ...], raw: Any) -> tuple[tuple[Any, ...], Any]:
    """The parts of a pydantic location that are in the file, without the names of union branches."""
    key = []
    for part in location:
        if (isinstance(raw, dict) and part in raw) or (isinstance(raw, list) and isinstance(part, int)):
            key.append(part)
            raw = raw[part]
    return tuple(key), raw


def _keys_at(key: tuple[Any, ...], section: type[BaseModel]) -> list[str]:
    for part in key:
        if part in section.model_fields:
            section = next(sections_in(section.model_fields[part].annotation), section)
    return list(section.model_fields)
