"""The shards on disk, and which of them the workspace's stores use."""

import time
from dataclasses import dataclass
from pathlib import Path

from beliefscope.activations import shards
from beliefscope.errors import InputError
from beliefscope.params.file import Params
from beliefscope.workspace.layout import FINISHED, STORE_STAGES, Workspace

ABANDONED_SECONDS = 600  # a partial file this old belongs to no running job


@dataclass(frozen=True)
class Shard:
    path: Path
    model: str
    size: int
    used: bool


def inventory(workspace: Workspace, params: Params) -> list[Shard]:
    """While a model's extraction is unfinished, all its shards count as used: they are what it resumes from."""
    used: dict[str, Path] = {}
    unfinished = set()
    for model in params.models:
        folders = [workspace.activations(model, stage) for stage in STORE_STAGES]
        stores = [index for folder in folders for index in folder.glob(f"*/{shards.INDEX}")]
        if not all((folder / FINISHED).exists() for folder in folders):
            unfinished.add(params.source(model))
        for store in stores:
            with shards.opened(store) as index:
                used |= {name: store.with_name(name) for name in shards.read_strings(index, "shard")}
    # Pulled shards are in a store before they are in the pool.
    paths = {name: path for name, path in used.items() if path.exists()}
    paths |= {path.name: path for path in workspace.pools.glob("*/*.h5")}
    found = []
    for name, path in sorted(paths.items()):
        model = _model(path)
        found.append(Shard(path, model, path.stat().st_size, name in used or model in unfinished))
    for path in workspace.pools.glob("*/*.partial"):
        state = path.stat()
        is_being_written = time.time() - state.st_mtime < ABANDONED_SECONDS
        found.append(Shard(path, "(unfinished)", state.st_size, is_being_written))
    return found


def _model(shard: Path) -> str:
    try:
        with shards.opened(shard) as file:
            return str(file.attrs["model"])
    except InputError:
        return "(unreadable)"
