"""Import large libraries faster."""

import gc
from pkgutil import resolve_name
from typing import Any


def imported(name: str) -> Any:
    """A module, or for "module:name" a name in it.

    torch and transformers make a million objects that never die. Searching those for garbage again and again would
    take a sixth of the import's time, so the collector waits until it is over.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return resolve_name(name if ":" in name else f"{name}:")
    finally:
        if was_enabled:
            gc.enable()
