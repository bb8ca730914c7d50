"""A scikit-learn estimator as plain data that params.yaml can hold, and back.

An estimator is `{class: import path, arguments: {…}}`. An argument may be another estimator, `{tuple: […]}`, or
`{import: import path}` for a function or a class. Anything else is kept as `{python: its repr}`, which documents
it and cannot be rebuilt.
"""

import inspect
import re
import sys
from pkgutil import resolve_name
from typing import Any

import numpy as np

from beliefscope.errors import InputError

IMPORT_PATH = r"\w+(\.\w+)*[.:]\w+(\.\w+)*"


def describe(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [describe(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": describe(list(value))}
    if isinstance(value, dict):
        return {describe(key): describe(item) for key, item in value.items()}
    if inspect.isclass(value) or inspect.isfunction(value):
        return {"import": _import_path(value)}
    if hasattr(value, "get_params"):
        return {"class": _import_path(type(value)), "arguments": describe(value.get_params(deep=False))}
    return {"python": repr(value)}


def build(description: Any) -> Any:
    """The reverse of `describe`. Any other value, such as an estimator itself, is returned unchanged."""
    match description:
        case {"class": path}:
            return _estimator(path, build(description.get("arguments", {})))
        case {"tuple": items}:
            return tuple(build(items))
        case {"import": path}:
            return _imported(path)
        case {"python": text}:
            raise InputError(
                f"The probe has the argument {text}, which params.yaml cannot hold. Define the probe in a file "
                "in the workspace's plugins folder, and name it by its import path."
            )
        case dict():
            return {key: build(item) for key, item in description.items()}
        case list():
            return [build(item) for item in description]
    return description


def _estimator(path: str, arguments: dict[str, Any]) -> Any:
    """`path` names an estimator's class, or an estimator that a module has already made."""
    from sklearn.base import clone

    found = _imported(path)
    if hasattr(sys.modules.get(re.split("[.:]", path)[0]), "EXPERIMENT"):
        raise InputError(
            f"The probe {path} is in an experiment's file, where DVC would not notice an edit to it. Move it to a "
            "file of its own."
        )
    if not hasattr(found, "get_params"):
        raise InputError(f"The probe {path} is not a scikit-learn estimator or its class.")
    try:
        return found(**arguments) if inspect.isclass(found) else clone(found).set_params(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make the probe {path}: {error}") from None


def _imported(path: str) -> Any:
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import {path} for the probe ({error}). Install its package, or define it in a file in the "
            "workspace's plugins folder."
        ) from None


def _import_path(definition: Any) -> str:
    """Through a public module where there is one: scikit-learn renames its private modules freely."""
    public = definition.__module__.split("._")[0]
    is_exported = getattr(sys.modules.get(public), definition.__name__, None) is definition
    return f"{public if is_exported else definition.__module__}.{definition.__qualname__}"


def portability_fault(description: Any) -> str:
    """Why another process could not build this description. Empty if it could, given the same packages."""
    match description:
        case {"python": text}:
            return f"params.yaml cannot hold its argument {text}"
        case {"class": path} | {"import": path} if path.startswith("__main__.") or "<" in path:
            return f"{path} exists only in this process"
        case dict():
            return portability_fault(list(description.values()))
        case list():
            return next(filter(None, map(portability_fault, description)), "")
    return ""
