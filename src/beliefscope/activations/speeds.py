"""How fast each model has run on this machine, so that `beliefscope plan` can estimate a time."""

import hashlib
import platform
from contextlib import suppress
from pathlib import Path

from beliefscope.lm.loading.devices import describe, find_device
from beliefscope.lm.loading.folders import cache_folder
from beliefscope.lm.loading.identity import Identity
from beliefscope.params.models import Runtime


def record_speed(identity: Identity, runtime: Runtime, tokens_a_second: float) -> None:
    path = _path(identity, runtime)
    with suppress(OSError):  # the cache may be read-only
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{tokens_a_second}\n")


def known_speed(identity: Identity, runtime: Runtime) -> float | None:
    """Computed tokens a second, where a prefix that prompts share counts once."""
    try:
        return float(_path(identity, runtime).read_text())
    except (OSError, ValueError):
        return None


def _path(identity: Identity, runtime: Runtime) -> Path:
    """The host is in the key, since the nodes of a cluster share their home folders."""
    device = runtime.device if runtime.workers else describe(find_device(runtime.device))
    key = (identity.revision, identity.dtype, platform.node(), device, runtime.device_map, runtime.workers)
    return cache_folder() / "speeds" / hashlib.sha256(repr(key).encode()).hexdigest()[:32]
